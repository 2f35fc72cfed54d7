"""One event to the recorder, and its reply. The bytes are those of server/hooks/protocol.py."""

import contextlib
import json
import os
import socket
import subprocess
import threading
import time
from collections.abc import Mapping
from typing import Any

from .client import MISSING
from .link import Link

# Newer Hermes blocks a tool whose hook takes 30 s, so these must add up to less.
WAIT_SECONDS = 6.0
_COMMAND_SECONDS = 15.0

_LATE = "tm's hook ran out of time, so a call may be only partly protected. See `/tm status`."
_SILENT = "tm is not recording: its hook gave no answer. Run `tm doctor` in a terminal."


def send(link: Link, event: Mapping[str, object]) -> dict[str, Any]:
    """The reply may have `to_model` and `to_person`."""
    if not link.hook:
        return {"to_person": MISSING}
    payload = json.dumps(event, default=str).encode()
    try:
        if not link.socket:
            return _parsed(_run(link.hook, payload, _COMMAND_SECONDS))
        since = time.time()
        request = b"hook\0agent=hermes\0since=%f\0wait=%f\0\0%b" % (since, WAIT_SECONDS, payload)
        deadline = time.monotonic() + WAIT_SECONDS
        reply = _through_socket(link.socket, request, deadline)
        return _parsed(reply or _run(link.hook, request, _left(deadline)))
    except (TimeoutError, subprocess.TimeoutExpired):
        if link.socket:
            threading.Thread(target=_end_if_hung, args=(link,), daemon=True).start()
        return {"to_person": _LATE}
    except (OSError, ValueError):
        return {"to_person": _SILENT}


def _through_socket(address: str, request: bytes, deadline: float) -> bytes:
    """Empty if no recorder of the user's own answers there."""
    if os.getenv("TM_RECORDER", "").lower() in ("0", "false", "no", "off"):
        return b""
    reply = b""
    try:
        folder = os.lstat(os.path.dirname(address))
        if folder.st_uid != os.getuid() or folder.st_mode & 0o077:
            return b""
        with socket.socket(socket.AF_UNIX) as recorder:
            recorder.settimeout(_left(deadline))
            recorder.connect(address)
            recorder.sendall(request)
            recorder.shutdown(socket.SHUT_WR)
            recorder.settimeout(_left(deadline))
            while more := recorder.recv(1 << 16):
                reply += more
    except TimeoutError:
        raise
    except OSError:
        return b""
    return reply if reply.endswith(b"}") else b""


def _run(command: tuple[str, ...], given: bytes, seconds: float) -> bytes:
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    try:
        return process.communicate(given, seconds)[0]
    except subprocess.TimeoutExpired:
        # It may be in the middle of saving files, so it is left to finish.
        threading.Thread(target=process.communicate, daemon=True).start()
        raise


def _end_if_hung(link: Link) -> None:
    """So that the next call starts another recorder, and does not wait as long."""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        _run((*link.hook, "--end-if-hung"), b"", _COMMAND_SECONDS)


def _parsed(reply: bytes) -> dict[str, Any]:
    if not isinstance(parsed := json.loads(reply), dict):
        raise ValueError("not a reply")
    return parsed


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0.001)

"""`tm/hook` and `tm/hermes/hook`: a hook's event, from a plugin that speaks only to `tm serve`.

It is answered before the SDK sees it. So it needs no handshake, never waits behind a tool, and
does not pay the second that importing the SDK takes. The event goes on to the recorder in the
bytes of events/protocol.py, so a server that runs for months still records after an upgrade.
"""

import json
import os
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

from agent_time_machine.server.events import protocol
from agent_time_machine.server.mcp.fitting import LONGEST_MESSAGE
from agent_time_machine.server.mcp.hermes import hooks as hermes
from agent_time_machine.server.mcp.hermes.conversations import Conversations
from agent_time_machine.server.runtime import address
from agent_time_machine.server.runtime.environment import recorder_wanted
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.platform import forwarder, processes

# From the request's params. `payload` is the event as JSON text.
_REQUEST = "hook\0agent={agent}\0since={since}\0wait={wait}\0\0{payload}"
# The plugin keeps the last of these, and sends it to the server that replaces this one.
_HANDOVER = "tm/hermes/conversations"


def answer_hooks(
    incoming: BinaryIO, outgoing: BinaryIO, home: Path, conversations: Conversations
) -> BufferedReader:
    """Answers them from now on, and returns a stream of the other messages.

    Only for a client that started the server itself, since an event may name any folder.
    """
    reading, writing = os.pipe()

    def send(**message: object) -> None:
        with suppress(OSError):  # One write, so that no other reply comes inside it.
            outgoing.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            outgoing.flush()

    def answer(id: object, event: dict[str, Any] | None, result: Callable[[str], object]) -> None:
        request = _REQUEST.format_map(event).encode() if event else b""
        wait = protocol.decode(request).wait if event else 0

        def record() -> None:
            send(id=id, result=result(_forward(home, request, wait).decode() if event else "{}"))

        threading.Thread(target=record, daemon=False).start()

    def take(line: bytes) -> bool:
        """False leaves the line to the SDK, which also refuses a broken one."""
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            match json.loads(line):
                case {"method": "tm/hook", "id": id, "params": dict(params)} if params:
                    answer(id, params, lambda reply: {"reply": reply})
                case {"method": "tm/hermes/hook", "id": id, "params": dict(params)}:
                    hook = hermes.follow(conversations, params)
                    if hook.changes_conversations:
                        send(method=_HANDOVER, params=conversations.dump())
                    answer(id, hook.event, partial(hermes.result, hook))
                case {"method": method, "params": dict(params)} if method == _HANDOVER:
                    conversations.load(params)
                case _:
                    return False
            return True
        return False

    def sort() -> None:
        with suppress(OSError), open(writing, "wb") as others:
            while line := incoming.readline(LONGEST_MESSAGE):
                if not take(line):
                    others.write(line)
                    others.flush()

    threading.Thread(target=sort, daemon=True).start()
    return open(reading, "rb")


def _forward(home: Path, request: bytes, wait: float) -> bytes:
    """The hook's reply, or nothing if there is none in time."""
    deadline = time.monotonic() + wait
    try:
        return _ask_recorder(home, request, wait) or _ask_helper(home, request, deadline)
    except (TimeoutError, subprocess.TimeoutExpired):
        # So that the next event starts another recorder, and does not wait as long.
        with suppress(OSError):
            _leave_to_finish(_start_helper(home, "--end-if-hung"))
    except OSError:
        pass
    return b""


def _ask_recorder(home: Path, request: bytes, wait: float) -> bytes:
    with suppress(BadInput):
        if recorder_wanted():
            return forwarder.ask_recorder(os.fsencode(address.socket_path(home)), request, wait)
    return b""


def _ask_helper(home: Path, request: bytes, deadline: float) -> bytes:
    """The helper starts a recorder if it may, and else records the event itself."""
    helper = _start_helper(home)
    try:
        return helper.communicate(request, deadline - time.monotonic())[0]
    except subprocess.TimeoutExpired:
        _leave_to_finish(helper)  # It may be in the middle of saving files.
        raise


def _start_helper(home: Path, *flags: str) -> subprocess.Popen[bytes]:
    command = (*forwarder.HELPER, str(home), *flags)
    return processes.start_detached(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _leave_to_finish(helper: subprocess.Popen[bytes]) -> None:
    threading.Thread(target=helper.communicate, daemon=True).start()

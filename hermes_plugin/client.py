"""MCP with `tm serve`, over its standard input and output.

Hermes pins its own release of the `mcp` package or has none, so the few lines are written here.
The dashboard loads this file alone, so it imports nothing else of the plugin's.
"""

import contextlib
import itertools
import json
import os
import select
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

MISSING = (
    "Time machine is not recording: its `tm` command was not found. In a clone of "
    "agent-time-machine, run `pipx install .` and then `tm setup hermes`."
)
SECONDS = 300.0

_HELLO = {
    "protocolVersion": "2025-06-18",
    # With no way to be asked, the server leaves a model's plan staged.
    "capabilities": {},
    "clientInfo": {"name": "hermes-plugin", "version": "1"},
}


class Refused(Exception):
    """The server said no."""


class Unreachable(Exception):
    """The server gave no answer."""


class Servers:
    """One server for each profile that this process has served. Any thread may use it."""

    def __init__(self, command: Callable[[], tuple[str, ...]]) -> None:
        self._command = command
        self._running: dict[tuple[str, ...], _Server] = {}

    def request(
        self, method: str, params: Mapping[str, Any], *, approved: bool = False
    ) -> dict[str, Any]:
        """`approved` says that a person did this. Nothing in `params` can say so."""
        if not (command := self._command()):
            raise Unreachable(MISSING)
        meta = {**params.get("_meta", {}), "tm/approved": approved}
        server = self._running.setdefault(command, _Server(command))
        return server.request(method, {**params, "_meta": meta}, repeatable=not approved)

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].stop()


class _Server:
    def __init__(self, command: tuple[str, ...]) -> None:
        self._command = command
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        self._ids = itertools.count(1)
        self._unread = bytearray()

    def request(self, method: str, params: object, *, repeatable: bool) -> dict[str, Any]:
        if not self._turn.acquire(timeout=SECONDS):
            raise Unreachable("`tm serve` is busy with another request. Try again later.")
        deadline = time.monotonic() + SECONDS
        try:
            if repeatable:
                with contextlib.suppress(EOFError, ConnectionError):
                    return self._attempt(method, params, deadline)
            return self._attempt(method, params, deadline)
        except (EOFError, OSError) as error:
            raise Unreachable(
                f"`tm serve` gave no answer: {error}. The next request starts it again; "
                "`/tm list` shows what was done, and `tm doctor` what is wrong."
            ) from error
        finally:
            self._turn.release()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.communicate()
            self._log.close()

    def _attempt(self, method: str, params: object, deadline: float) -> dict[str, Any]:
        try:
            if self._process is None or self._process.poll() is not None:
                self._start(deadline)
            return self._exchange(method, params, deadline)
        except Refused:
            raise
        except BaseException:  # Ctrl-C too: half a request may be in the pipe.
            self.stop()
            raise

    def _start(self, deadline: float) -> None:
        self.stop()
        self._unread.clear()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the process
        # It ends with its input, so with Hermes. A Ctrl-C in Hermes' terminal does not reach it.
        self._process = subprocess.Popen(
            self._command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd="/",
            start_new_session=True,
        )
        os.set_blocking(self._pipes[0], False)
        self._exchange("initialize", _HELLO, deadline)
        self._send({"method": "notifications/initialized"}, deadline)

    def _exchange(self, method: str, params: object, deadline: float) -> dict[str, Any]:
        number = next(self._ids)
        self._send({"id": number, "method": method, "params": params}, deadline)
        while True:
            try:
                reply = json.loads(self._line(deadline))
            except ValueError:  # A wrapper around `tm` has printed something.
                continue
            # The server cannot name a request that it could not read.
            if isinstance(reply, dict) and reply.get("id") in (number, None):
                if "error" in reply:
                    raise Refused(reply["error"]["message"])
                if "result" in reply:
                    return dict(reply["result"])

    def _send(self, message: Mapping[str, object], deadline: float) -> None:
        left = memoryview(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        while left:
            _wait(self._pipes[0], select.POLLOUT, deadline)
            left = left[os.write(self._pipes[0], left) :]

    def _line(self, deadline: float) -> bytes:
        while (end := self._unread.find(b"\n")) < 0:
            _wait(self._pipes[1], select.POLLIN, deadline)
            if not (more := os.read(self._pipes[1], 1 << 20)):
                raise EOFError(self._last_words() or "it has ended")
            self._unread += more
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def _last_words(self) -> str:
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 400, 0))
        said = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return "".join(filter(str.isprintable, said)).rstrip(".")

    @property
    def _pipes(self) -> tuple[int, int]:
        process = self._process
        if process is None or process.stdin is None or process.stdout is None:
            raise OSError("it was stopped")
        return process.stdin.fileno(), process.stdout.fileno()


def _wait(descriptor: int, event: int, deadline: float) -> None:
    waiting = select.poll()
    waiting.register(descriptor, event)
    if not waiting.poll(max(deadline - time.monotonic(), 0) * 1000):
        raise TimeoutError("it ran out of time")

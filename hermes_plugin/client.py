"""The plugin's one way to `tm`: MCP with `tm serve`, over its standard input and output.

Hermes pins its own release of the `mcp` package or has none, so the few lines are written here.
"""

import contextlib
import itertools
import json
import os
import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from typing import IO, Any

_MISSING = "`tm` was not found. In its clone, run `pipx install .` and then `tm setup hermes`."
# A server is taken to hang after this long on a request, or this long past a hook's deadline.
TIMEOUT_SECONDS, GRACE_SECONDS = 300.0, 10.0
_HUNG = "it ran out of time"
# This revision needs no handshake. With no capability to ask, the server stages a model's plan.
_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Failed(Exception):
    """The server answered with an error."""


class Unreachable(Failed):
    """The server gave no answer."""


class Servers:
    """One server for each profile that this process has served. Any thread may use it."""

    def __init__(self, command: Callable[[], tuple[str, ...]], host: Callable[[], Any]) -> None:
        self._command, self._host = command, host
        self._running: dict[tuple[str, ...], _Server] = {}  # by Hermes' home, then the command
        self._starting = threading.Lock()

    def request(
        self, kind: str, params: Mapping[str, Any], *, approved: bool = False, deadline: float = 0
    ) -> dict[str, Any]:
        """`approved` says that a person did this. Nothing in `params` can say so.

        At the monotonic `deadline` it raises TimeoutError, and leaves the server to finish.
        """
        if not (command := self._command()):
            raise Unreachable(_MISSING)
        key = ((host := self._host()).get("home", ""), *command)
        host |= {"many_profiles": bool(self._running.keys() - {key})}
        params = {**params, "host": host, "_meta": _META | {"tm/approved": approved}}
        # A request that the server died on is sent again, unless it may have changed files.
        for _ in range(1 if approved else 2):
            server = self._server_for(key)
            if reply := server.ask(f"tm/hermes/{kind}", params, deadline):
                if "error" in reply:
                    raise Failed(reply["error"]["message"])
                return dict(reply["result"])
            if server.ended == _HUNG:
                break
        raise Unreachable(
            f"`tm serve` gave no answer: {server.ended}. The next request starts it again; "
            "`/tm list` shows what was done, and `tm doctor` what is wrong."
        )

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].stop()

    def _server_for(self, key: tuple[str, ...]) -> "_Server":
        with self._starting:
            server = self._running.get(key)
            if server is None or server.ended or server.process.poll() is not None:
                try:
                    server = self._running[key] = _Server(key[1:], server)
                except OSError as error:
                    raise Unreachable(f"`tm serve` cannot start: {error}.") from error
            return server


class _Server:
    """One process. Threads read and write its pipes, so a hook never waits for a tool call."""

    def __init__(self, command: tuple[str, ...], previous: "_Server | None") -> None:
        self.ended = ""  # Why, once it has.
        self._ids = itertools.count(1)
        self._unsent: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._replies: dict[object, dict[str, Any]] = {}
        self._changed = threading.Condition()
        # A server's last report of the conversations is the first thing that its successor reads.
        self._handover: dict[str, Any] = previous._handover if previous else {}
        if self._handover:
            self._send(**self._handover)
        log, pipe = tempfile.TemporaryFile(), subprocess.PIPE  # noqa: SIM115 - `_read` closes it
        # It ends with its input, so with Hermes. A Ctrl-C in Hermes' terminal does not reach it.
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=log, cwd="/", start_new_session=True
        )
        threading.Thread(target=self._write, args=(self.process.stdin,), daemon=True).start()
        threading.Thread(target=self._read, args=(self.process.stdout, log), daemon=True).start()

    def ask(self, method: str, params: object, deadline: float) -> dict[str, Any] | None:
        """The reply, or None if the server has ended."""
        self._send(id=(number := next(self._ids)), method=method, params=params)
        if deadline and not self._wait(number, deadline - time.monotonic()):
            threading.Thread(target=self._take, args=(number, GRACE_SECONDS), daemon=True).start()
            raise TimeoutError
        try:
            return self._take(number, TIMEOUT_SECONDS)
        except KeyboardInterrupt:  # Or else the next request would wait for this one.
            self.stop()
            raise

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def _send(self, **message: object) -> None:
        self._unsent.put(json.dumps({"jsonrpc": "2.0", **message}, default=str))

    def _wait(self, number: int, seconds: float) -> bool | str:
        with self._changed:
            return self._changed.wait_for(lambda: number in self._replies or self.ended, seconds)

    def _take(self, number: int, seconds: float) -> dict[str, Any] | None:
        if not self._wait(number, seconds):
            self.ended = _HUNG
            self.stop()
        return self._replies.pop(number, None)

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            while line := self._unsent.get():
                pipe.write(line.encode() + b"\n")
                pipe.flush()

    def _read(self, pipe: IO[bytes], log: IO[bytes]) -> None:
        with pipe, log:
            for line in pipe:
                # A wrapper around `tm` may print lines that are no replies.
                with contextlib.suppress(ValueError), self._changed:
                    match message := json.loads(line):
                        case {"method": "tm/hermes/conversations"}:
                            self._handover = message
                        case {"id": int(number) | str(number)}:
                            self._replies[number] = message
                    self._changed.notify_all()
            log.seek(max(log.seek(0, os.SEEK_END) - 400, 0))
            last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        self._unsent.put("")
        with self._changed:
            said = "".join(filter(str.isprintable, last_line)).rstrip(".")
            self.ended = self.ended or said or "it has ended"
            self._changed.notify_all()
        self.stop()

"""The way to a workspace's writer: the recorder where one can be had, else this process."""

from __future__ import annotations

import contextlib
import json
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent_time_machine.server.recorder import address, starting, wire
from agent_time_machine.server.version import VERSION
from agent_time_machine.store.errors import Busy, TimeMachineError
from agent_time_machine.store.home import Home

if TYPE_CHECKING:
    from agent_time_machine.resources.models import RecorderResult
    from agent_time_machine.server.recorder.stations import Pool
    from agent_time_machine.store.scanning.scan import Progress

# A recorder says that it has heard before it does any work. One that takes longer is hung.
_ANSWER_SECONDS = 8.0
_STOP_SECONDS = 60.0
_RETRY_SECONDS = 30.0


class _Unheard(Exception):
    """The request was not taken up, so it can be made again."""

    def __init__(self, *, hung: bool = False, version: str = "") -> None:
        self.hung = hung
        self.version = version


class Link:
    def __init__(self, home: Home, *, use_recorder: bool, pool: Pool | None = None) -> None:
        self._home = home
        self._use_recorder = use_recorder
        self._pool = pool
        self._lock = threading.Lock()
        self._retry_at = 0.0

    def ask(
        self,
        operation: str,
        root: Path,
        arguments: Mapping[str, Any],
        progress: Progress | None = None,
    ) -> Any:
        wanted = self._use_recorder and self._home.config().shared.recorder
        if wanted and time.monotonic() >= self._retry_at:
            for _ in range(3):
                try:
                    return self._request(operation, root, arguments, progress)[1]
                except _Unheard as unheard:
                    if not self._replace(unheard):
                        break
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        from agent_time_machine.server.recorder import operations

        return operations.run(operation, operations.Job(self.pool, root, progress), arguments)

    @property
    def pool(self) -> Pool:
        """This process's own writers."""
        from agent_time_machine.server.recorder.stations import Pool

        with self._lock:
            if self._pool is None:
                self._pool = Pool(self._home)
            return self._pool

    def describe(self, root: Path) -> RecorderResult:
        """Never starts a recorder."""
        try:
            pid, why = self._request("recording.describe", root, {}, None)
        except (_Unheard, TimeMachineError):
            return {"running": False, "pid": None, "mode": "scanning", "fallback_reason": None}
        if why is None:
            return {"running": True, "pid": pid, "mode": "watching", "fallback_reason": None}
        return {"running": True, "pid": pid, "mode": "scanning", "fallback_reason": why or None}

    def condition(self) -> str:
        """Whether the recorder answers. Never starts one."""
        try:
            with self._exchange("recording.describe", Path("/"), {}):
                return "running"
        except _Unheard as unheard:
            return "hung" if unheard.hung else "not running"

    def stop(self) -> bool:
        """End the recorder once it has finished what it is doing. Says whether there was one."""
        try:
            with self._exchange(wire.STOP, Path(), {}):
                pass
        except _Unheard as unheard:
            return unheard.hung and starting.kill(self._home)
        return starting.has_ended(self._home, _STOP_SECONDS) or starting.kill(self._home)

    def end_if_hung(self) -> None:
        """Never starts a recorder: whoever next needs one does."""
        try:
            with self._exchange("recording.describe", Path(), {}):
                pass
        except _Unheard as unheard:
            if unheard.hung:
                starting.kill(self._home)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()

    def _replace(self, unheard: _Unheard) -> bool:
        """Put a recorder of our version in place of a missing, hung or older one."""
        if unheard.version:
            if _ordered(unheard.version) > _ordered(VERSION):
                return False
            self.stop()
        elif unheard.hung:
            starting.kill(self._home)
        return starting.start(self._home)

    def _request(
        self, operation: str, root: Path, arguments: Mapping[str, Any], progress: Progress | None
    ) -> tuple[int, Any]:
        with self._exchange(operation, root, arguments) as (heard, replies):
            if heard["version"] != VERSION:
                raise _Unheard(version=heard["version"])
            for reply in replies:
                if "result" in reply:
                    return heard["pid"], reply["result"]
                if "error" in reply:
                    raise wire.error_from(reply)
                if progress is not None:
                    progress(*reply["progress"])
        raise Busy(
            "The recorder ended before it had answered.",
            hint="Try again; `tm status` says if a restore was cut short.",
        )

    @contextlib.contextmanager
    def _exchange(
        self, operation: str, root: Path, arguments: Mapping[str, Any]
    ) -> Iterator[tuple[dict[str, Any], Iterator[dict[str, Any]]]]:
        path = address.socket_path(self._home.path)
        if not address.is_private(path.parent):
            raise _Unheard
        request = {"operation": operation, "root": str(root), "arguments": arguments}
        with contextlib.ExitStack() as stack:
            try:
                connection = stack.enter_context(socket.socket(socket.AF_UNIX))
                connection.settimeout(_ANSWER_SECONDS)
                connection.connect(str(path))
                connection.sendall(wire.line({"version": VERSION, **request}))
                lines = stack.enter_context(connection.makefile("rb"))
                heard = json.loads(lines.readline())
            except (OSError, ValueError) as error:
                raise _Unheard(hung=isinstance(error, TimeoutError | BlockingIOError)) from error
            connection.settimeout(None)
            yield heard, _messages(lines)


def _messages(lines: Iterator[bytes]) -> Iterator[dict[str, Any]]:
    with contextlib.suppress(ConnectionError):
        yield from (json.loads(line) for line in lines if line.endswith(b"\n"))


def _ordered(version: str) -> list[int]:
    return [int(part) if part.isdigit() else 0 for part in version.split(".")]

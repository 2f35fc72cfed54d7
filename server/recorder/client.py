"""The way to a workspace's writer: the recorder where one can be had, else this process."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent_time_machine.server import operations
from agent_time_machine.server.operations.requests import Answer, Describe, Request
from agent_time_machine.server.recorder import starting, wire
from agent_time_machine.server.recorder.connections import (
    Connection,
    Connections,
    RecorderUnavailable,
)
from agent_time_machine.server.runtime.upgrading import version_key
from agent_time_machine.server.version import VERSION
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.codec import decode, encode
from agent_time_machine.store.model.errors import Busy, TimeMachineError
from agent_time_machine.store.model.kinds import Hint

if TYPE_CHECKING:
    from agent_time_machine.resources.models import RecorderResult
    from agent_time_machine.server.handles import HandlePool
    from agent_time_machine.store.model.progress import Progress

_STOP_SECONDS = 60.0
_RETRY_SECONDS = 30.0


class RecorderClient:
    def __init__(self, home: Home, *, use_recorder: bool, pool: HandlePool | None = None) -> None:
        self._home = home
        self._use_recorder = use_recorder
        self._pool = pool
        self._connections = Connections(home.path)
        self._lock = threading.Lock()
        self._retry_at = 0.0

    def ask(self, request: Request[Answer], root: Path, progress: Progress | None = None) -> Answer:
        wanted = self._use_recorder and self._home.config().shared.recorder
        if wanted and time.monotonic() >= self._retry_at:
            for _ in range(3):
                try:
                    return self._request(request, root, progress)[1]
                except RecorderUnavailable as unavailable:
                    if not self._replace(unavailable):
                        break
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        return operations.run(request, operations.Job(self.pool, root, progress))

    @property
    def pool(self) -> HandlePool:
        """This process's own writers."""
        from agent_time_machine.server.handles import HandlePool

        with self._lock:
            if self._pool is None:
                self._pool = HandlePool(self._home)
            return self._pool

    def describe(self, root: Path) -> RecorderResult:
        """Never starts a recorder."""
        try:
            pid, why = self._request(Describe(), root, None)
        except (RecorderUnavailable, TimeMachineError):
            return {"running": False, "pid": None, "mode": "scanning", "fallback_reason": None}
        if why is None:
            return {"running": True, "pid": pid, "mode": "watching", "fallback_reason": None}
        return {"running": True, "pid": pid, "mode": "scanning", "fallback_reason": why or None}

    def condition(self) -> str:
        """Whether the recorder answers. Never starts one."""
        try:
            with self._exchange(Describe.__name__, Path("/"), {}):
                return "running"
        except RecorderUnavailable as unavailable:
            return "hung" if unavailable.hung else "not running"

    def stop(self) -> bool:
        """End the recorder once it has finished what it is doing. Says whether there was one."""
        try:
            with self._exchange(wire.STOP, Path(), {}):
                pass
        except RecorderUnavailable as unavailable:
            return unavailable.hung and starting.kill(self._home)
        return starting.has_ended(self._home, _STOP_SECONDS) or starting.kill(self._home)

    def end_if_hung(self) -> None:
        """Starts no new recorder. The next request does that."""
        if self.condition() == "hung":
            starting.kill(self._home)

    def close(self) -> None:
        self._connections.close()
        if self._pool is not None:
            self._pool.close()

    def _replace(self, unavailable: RecorderUnavailable) -> bool:
        """Put a recorder of our version in place of a missing, hung or older one."""
        if unavailable.version:
            if version_key(unavailable.version) > version_key(VERSION):
                return False
            self.stop()
        elif unavailable.hung:
            starting.kill(self._home)
        return starting.start(self._home)

    def _request(
        self, request: Request[Answer], root: Path, progress: Progress | None
    ) -> tuple[int, Answer]:
        with self._exchange(type(request).__name__, root, encode(vars(request))) as connection:
            if connection.handshake["version"] != VERSION:
                raise RecorderUnavailable(version=connection.handshake["version"])
            for reply in connection.replies():
                if "result" in reply:
                    return connection.handshake["pid"], decode(reply["result"])
                if "error" in reply:
                    raise wire.error_from(reply)
                if progress is not None:
                    progress(*reply["progress"])
        raise Busy(
            "The recorder ended before it had answered.",
            hint=Hint.RECORDER_ENDED(),
        )

    def _exchange(
        self, operation: str, root: Path, arguments: Mapping[str, Any]
    ) -> AbstractContextManager[Connection]:
        request = {"operation": operation, "root": str(root), "arguments": arguments}
        return self._connections.exchange({"version": VERSION, **request})

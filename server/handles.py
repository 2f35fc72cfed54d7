"""Each workspace's writer, and the turns that threads take with it."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.errors import Busy, TimeMachineError
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.plans.applying import recover_interrupted
from agent_time_machine.store.privacy import scrubbing
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.workspace import Workspace, register

if TYPE_CHECKING:
    from agent_time_machine.server.recorder.background import Background

PATIENCE_SECONDS = 60.0


class Station:
    def __init__(self, workspace: Workspace, *, watching: bool) -> None:
        self.workspace = workspace
        self.watching = watching
        self.tracker = Tracker(workspace)
        if watching and sys.platform == "linux":
            from agent_time_machine.store.scanning.watcher import Watcher

            self.tracker.watcher = Watcher(os.fsencode(workspace.root))
        self.background: Background | None = None
        # On the monotonic clock.
        self.last_wanted = time.monotonic()
        # Until then, a caller that polls should not scan again.
        self.next_poll = 0.0
        self._turn = threading.Lock()
        self._queue: list[object] = []
        self._closed = False
        self._scrubbed = False

    @contextlib.contextmanager
    def use(self, timeout: float = PATIENCE_SECONDS) -> Iterator[Tracker]:
        """The writer, with the workspace locked against other threads and processes."""
        deadline = time.monotonic() + timeout
        self._queue.append(ticket := object())
        try:
            mine = self._turn.acquire(timeout=max(timeout, 0))
        finally:
            self._queue.remove(ticket)
        try:
            if not mine or self._closed:
                raise Busy(
                    f"The recorder is still busy with {self.workspace.root}.",
                    hint="Try again in a moment.",
                )
            with self.tracker.locked(max(deadline - time.monotonic(), 0)) as tracker:
                recover_interrupted(tracker)
                if not self._scrubbed and not scrubbing.was_ever_scrubbed(self.workspace):
                    scrubbing.scrub(self.workspace)
                self._scrubbed = True
                yield tracker
                if self.background is not None:
                    self.background.after_use()
        finally:
            if mine:
                self._turn.release()

    def publish(self) -> None:
        """Do what was put off until the reply was sent. Whoever is in the way does it instead."""
        if self.tracker.writer.has_unpublished:
            with contextlib.suppress(TimeMachineError), self.use(0) as tracker:
                tracker.writer.publish(self.is_wanted)

    def is_wanted(self) -> bool:
        """Whether a thread is waiting for its turn. Work that nobody asked for then gives way."""
        return bool(self._queue)

    def wait_until_whole(self, progress: Progress | None = None) -> None:
        """Wait for the first reading of a large tree, if that is under way."""
        if self.background is not None:
            self.background.wait_for_survey(progress)

    def close(self) -> None:
        if self.background is not None:
            self.background.close()
        with self._turn:
            if not self._closed:
                self._closed = True
                self.tracker.close()


class Pool:
    """The stations of one home. The recorder has one; so has a caller that does its own work."""

    def __init__(
        self,
        home: Home,
        *,
        watching: bool = False,
        attend: Callable[[Station], Background] | None = None,
    ) -> None:
        """`attend` gives a new station the thread that records with nobody asking."""
        self.home = home
        self._watching = watching
        self._attend = attend
        self._stations: dict[str, Station] = {}
        self._opening: dict[str, threading.Lock] = {}

    def station(self, root: Path) -> Station:
        """The folder's station. Its timeline begins here, if it has none."""
        registration = register(self.home, root)
        watching = (
            self._watching
            and not registration.origin
            and self.home.config().of(root).watch
            and not self.home.registry.never_scanned(root)
        )
        with self._opening.setdefault(registration.id, threading.Lock()):
            station = self._stations.get(registration.id)
            if station is not None:
                same = station.workspace.root == root and station.watching == watching
                if same and not station.workspace.sql.replaced():
                    station.last_wanted = time.monotonic()
                    return station
                self._stations.pop(registration.id).close()
            station = Station(Workspace(self.home, registration), watching=watching)
            if self._attend is not None and not registration.origin:
                station.tracker.writer.publishes_later = True
                station.background = self._attend(station)
            self._stations[registration.id] = station
            return station

    def use(self, root: Path, timeout: float = PATIENCE_SECONDS) -> AbstractContextManager[Tracker]:
        return self.station(root).use(timeout)

    def stations(self) -> list[Station]:
        return [*self._stations.values()]

    def retire(self, station: Station) -> None:
        with self._opening[station.workspace.id]:
            if self._stations.get(station.workspace.id) is station:
                del self._stations[station.workspace.id]
            station.close()

    def close(self) -> None:
        for station in self.stations():
            self.retire(station)

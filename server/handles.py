"""Each workspace's writer, behind a lock that lets one thread use it at a time."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.errors import Busy, TimeMachineError
from agent_time_machine.store.model.plans import Status
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.platform.watching import exact_watcher
from agent_time_machine.store.privacy import scrubbing
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.workspace import Workspace, register

PATIENCE_SECONDS = 60.0


class Background(Protocol):
    """The thread that records a workspace's changes without a request. Only in the recorder."""

    def after_use(self) -> None: ...
    def finish(self, held: AbstractContextManager[object], work: Callable[[], None]) -> None: ...
    def has_looked(self) -> bool: ...
    def wait_for_survey(self, progress: Progress | None) -> None: ...
    def close(self) -> None: ...


class WorkspaceHandle:
    def __init__(self, workspace: Workspace, *, watching: bool) -> None:
        self.workspace = workspace
        self.watching = watching
        self.tracker = Tracker(workspace)
        if watching:
            self.tracker.watcher = exact_watcher(workspace.root)
        self.background: Background | None = None
        # On the monotonic clock.
        self.last_used = time.monotonic()
        # Until then, a caller that polls should not scan again.
        self.next_poll = 0.0
        # Until then, a reader of large files is still starting.
        self.next_large_reader = 0.0
        self._lock = threading.Lock()
        self._queue: list[object] = []
        self._closed = False
        self._scrubbed = False

    @contextlib.contextmanager
    def use(self, timeout: float = PATIENCE_SECONDS) -> Iterator[Tracker]:
        """The writer, with the workspace locked against other threads and processes."""
        deadline = time.monotonic() + timeout
        self._queue.append(ticket := object())
        try:
            mine = self._lock.acquire(timeout=max(timeout, 0))
        finally:
            self._queue.remove(ticket)
        try:
            if not mine or self._closed:
                raise Busy(
                    f"The recorder is still busy with {self.workspace.root}.",
                    hint="Try again in a moment.",
                )
            with self.tracker.locked(max(deadline - time.monotonic(), 0)) as tracker:
                if self.workspace.plans.with_status(Status.APPLYING):
                    from agent_time_machine.store.plans.applying import recover_interrupted

                    recover_interrupted(tracker)
                if not self._scrubbed and not scrubbing.was_ever_scrubbed(self.workspace):
                    scrubbing.scrub(self.workspace)
                self._scrubbed = True
                yield tracker
                if self.background is not None:
                    self.background.after_use()
        finally:
            if mine:
                self._lock.release()

    def publish(self) -> None:
        """Write the git files that were deferred until after the reply, unless the lock is busy.

        In that case, the thread that holds the lock writes them when it is done.
        """
        if self.tracker.writer.has_unpublished:
            with contextlib.suppress(TimeMachineError), self.use(0) as tracker:
                tracker.writer.publish(self.has_waiters)

    def has_waiters(self) -> bool:
        """Whether a thread is waiting for the lock. Background work stops early if so."""
        return bool(self._queue)

    def wait_for_survey(self, progress: Progress | None = None) -> None:
        """Wait for the first scan of a large tree, if that is under way."""
        if self.background is not None:
            self.background.wait_for_survey(progress)

    def close(self) -> None:
        if self.background is not None:
            self.background.close()
        with self._lock:
            if not self._closed:
                self._closed = True
                self.tracker.close()


class HandlePool:
    """The handles of one home. The recorder has one; so has a caller that does its own work."""

    def __init__(
        self,
        home: Home,
        *,
        watching: bool = False,
        start_background: Callable[[WorkspaceHandle], Background] | None = None,
    ) -> None:
        """`start_background` is called for each new handle, to start its background thread."""
        self.home = home
        self._watching = watching
        self._start_background = start_background
        self._handles: dict[str, WorkspaceHandle] = {}
        self._opening: dict[str, threading.Lock] = {}
        # Called once a new handle is among `handles()`.
        self.on_opened: Callable[[], None] = lambda: None

    def handle(self, root: Path) -> WorkspaceHandle:
        """The folder's handle. A folder with no timeline is registered first."""
        registration = register(self.home, root)
        watching = (
            self._watching
            and not registration.origin
            and self.home.settings_of(registration).watch
            and not self.home.registry.never_scanned(root)
        )
        with self._opening.setdefault(registration.id, threading.Lock()):
            handle = self._handles.get(registration.id)
            if handle is not None:
                same = handle.workspace.root == root and handle.watching == watching
                if same and not handle.workspace.sql.replaced():
                    handle.last_used = time.monotonic()
                    return handle
                self._handles.pop(registration.id).close()
            handle = WorkspaceHandle(Workspace(self.home, registration), watching=watching)
            if self._start_background is not None and not registration.origin:
                handle.tracker.writer.publishes_later = True
                handle.background = self._start_background(handle)
            self._handles[registration.id] = handle
            self.on_opened()
            return handle

    def use(self, root: Path, timeout: float = PATIENCE_SECONDS) -> AbstractContextManager[Tracker]:
        return self.handle(root).use(timeout)

    def handles(self) -> list[WorkspaceHandle]:
        return [*self._handles.values()]

    def retire(self, handle: WorkspaceHandle) -> None:
        with self._opening[handle.workspace.id]:
            if self._handles.get(handle.workspace.id) is handle:
                del self._handles[handle.workspace.id]
            handle.close()

    def close(self) -> None:
        for handle in self.handles():
            self.retire(handle)

"""The work that the recorder does for one workspace without a request.

It records each burst of file events as a snapshot, runs the survey (the first scan of a large
tree), and starts maintenance when the workspace is idle.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial

from agent_time_machine.server import large_files
from agent_time_machine.server.handles import PATIENCE_SECONDS, WorkspaceHandle
from agent_time_machine.server.operations.recording import POLL_SHARE
from agent_time_machine.server.recorder.children import run_niced
from agent_time_machine.server.runtime import log
from agent_time_machine.store.home.notices import Topic
from agent_time_machine.store.kept.pool import has_stopped_copies
from agent_time_machine.store.model.errors import Busy, TimeMachineError
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.platform.waiting import Waker
from agent_time_machine.store.platform.watching import PortableWatcher
from agent_time_machine.store.recording import survey
from agent_time_machine.store.recording.taking import record_burst

# Events are recorded together once none has come for this long, or the first is this old.
_QUIET_SECONDS = 0.5
_LONGEST_BURST_SECONDS = 10.0
_POLL_SECONDS = 2.0
_RETRY_SECONDS = 1.0
_FAILURE_SECONDS = 10.0
# Maintenance starts after this long without activity, or after this long with it.
_IDLE_SECONDS = 65.0
_LONGEST_DELAY_SECONDS = 300.0
# Events gather for this long between two drains, which leaves the interpreter to the hooks.
_GATHER_SECONDS = 0.02
_LONG_LOG = 1000


class _Closing(Exception):
    pass


class Background:
    def __init__(self, handle: WorkspaceHandle) -> None:
        self._handle = handle
        self._watcher = handle.tracker.watcher
        self._waker = Waker()
        self._closing = threading.Event()
        self._surveyed = threading.Event()
        self._survey_progress: tuple[str, int, int | None] = ("reading files", 0, None)
        self._portable_watcher = None
        if handle.watching and self._watcher is None:
            self._portable_watcher = PortableWatcher(
                handle.workspace.root, handle.workspace.home.path, self._waker.wake, log.note
            )
        # All on the monotonic clock. The request that opened the handle scans before we do.
        self._retry_at = time.monotonic() + _QUIET_SECONDS
        self._not_before = 0.0
        self._urgent_not_before = 0.0
        self._poll_at = 0.0
        self._active_since: float | None = time.monotonic()
        self._last_active = time.monotonic()
        self._worker: threading.Thread | None = None
        handle.tracker.surveying = survey.is_needed(handle.tracker)
        if handle.tracker.surveying:
            self._start_worker(self._survey)
        else:
            self._surveyed.set()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def wait_for_survey(self, progress: Progress | None) -> None:
        while not self._surveyed.wait(0.1):
            if progress is not None:
                progress(*self._survey_progress)

    def has_looked(self) -> bool:
        """Whether its first reading of the tree is over, however that went."""
        return self._surveyed.is_set() and self._poll_at > 0

    def after_use(self) -> None:
        """Start what cannot wait for a quiet time. A busy agent may never leave one."""
        large_files.save_later(self._handle)
        if self._urgent_work():
            self._start_worker(self._do_urgent_work)

    def finish(self, held: AbstractContextManager[object], work: Callable[[], None]) -> None:
        """Take over the writer that a request holds, and do its last work after the reply."""

        def work_and_let_go() -> None:
            with held:
                work()

        threading.Thread(target=self._attempt, args=(work_and_let_go,), daemon=True).start()

    def close(self) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        self._waker.wake()
        self._thread.join()
        if self._portable_watcher is not None:
            self._portable_watcher.close()
        if self._worker is not None:
            self._worker.join(_FAILURE_SECONDS)
        self._waker.close()
        with contextlib.suppress(TimeMachineError), self._handle.use(_RETRY_SECONDS) as tracker:
            tracker.rest()

    def _run(self) -> None:
        events = None if self._watcher is None else self._watcher.fileno()
        while not self._closing.is_set():
            now = time.monotonic()
            if now >= self._burst_due():
                self._record_burst()
            elif now >= self._maintenance_due():
                self._active_since = None
                if not self._start_worker(self._maintain):
                    self._note_activity()
            elif ready := self._waker.wait(
                events, min(self._burst_due(), self._maintenance_due()) - now
            ):
                if self._waker.source in ready:
                    self._waker.clear()
                if self._watcher is not None:
                    self._watcher.drain()
                self._note_activity()
                self._closing.wait(_GATHER_SECONDS)

    def _note_activity(self) -> None:
        self._last_active = time.monotonic()
        self._active_since = self._active_since or self._last_active

    def _burst_due(self) -> float:
        if self._handle.tracker.rules.never_scanned:
            return math.inf
        due = self._retry_at
        source = self._watcher or self._portable_watcher
        if source is not None and (first := source.first_event):
            due = min(due, source.last_event + _QUIET_SECONDS, first + _LONGEST_BURST_SECONDS)
        if self._watcher is not None:
            reliable = not self._watcher.failure and self._watcher.has_root
        else:
            reliable = self._portable_watcher is not None and self._portable_watcher.works
        if not reliable and self._poll_at:
            due = min(due, self._poll_at)
        return max(due, self._not_before)

    def _maintenance_due(self) -> float:
        if self._active_since is None:
            return math.inf
        return min(self._last_active + _IDLE_SECONDS, self._active_since + _LONGEST_DELAY_SECONDS)

    def _record_burst(self) -> None:
        handle, started = self._handle, time.monotonic()
        source = self._watcher or self._portable_watcher
        young = source is not None and started - source.first_event < _LONGEST_BURST_SECONDS
        done = False

        def record() -> None:
            nonlocal done
            with handle.use() as tracker:
                repository = tracker.rules.repository()
                if tracker.surveying or (young and repository and repository.busy()):
                    return
                if self._portable_watcher is not None:
                    self._portable_watcher.first_event = 0.0
                before = tracker.head
                done = record_burst(tracker, lambda: handle.has_waiters() or self._closing.is_set())
                if (head := tracker.head) != before:
                    self._note_activity()
                    if head and not head.ignored_only:
                        handle.last_used = time.monotonic()
                tracker.workspace.home.notices.end(tracker.workspace.id, Topic.FAILURE)

        failed = not self._attempt(record)
        now = time.monotonic()
        self._retry_at = math.inf if done else now
        # Events that were left in the queue, as in a pause, must not make this thread spin.
        pending = source is not None and 0 < source.first_event < started
        delay = _FAILURE_SECONDS if failed else _RETRY_SECONDS if pending or not done else 0
        self._not_before = now + delay
        self._poll_at = now + max(_POLL_SECONDS, POLL_SHARE * min(now - started, 3))

    def _start_worker(self, work: Callable[[], None]) -> bool:
        """Long work has a thread of its own, so that events are still drained."""
        if self._worker is not None and self._worker.is_alive():
            return False
        worker = threading.Thread(target=work, daemon=True)
        worker.start()
        self._worker = worker
        return True

    def _survey(self) -> None:
        def progress(what: str, done: int, total: int | None) -> None:
            self._survey_progress = what, done, total
            if self._closing.is_set():
                raise _Closing

        def work() -> None:
            shared = self._handle.workspace.objects.find_shared()
            with shared.in_use(PATIENCE_SECONDS) if shared else contextlib.nullcontext():
                reading = survey.survey_borrowing if shared else survey.survey
                run_niced(reading, self._handle.workspace, progress)
                with self._handle.use() as tracker:
                    survey.adopt(tracker)

        self._attempt(work)
        self._handle.tracker.surveying = False
        self._surveyed.set()

    def _maintain(self) -> None:
        # Imported late, so that a new recorder's first hook does not wait for pruning and search.
        from agent_time_machine.server.recorder import maintenance

        for task in maintenance.TASKS:
            if not self._closing.is_set():
                self._attempt(partial(task, self._handle))

    def _urgent_work(self) -> Callable[[], None] | None:
        handle = self._handle
        if self._closing.is_set() or time.monotonic() < self._urgent_not_before:
            return None
        if handle.tracker.wants_upkeep():
            return self._prune
        if has_stopped_copies(handle.workspace.home):
            return self._finish_copying
        return self._settle_log if handle.workspace.log.length() > _LONG_LOG else None

    def _do_urgent_work(self) -> None:
        while work := self._urgent_work():
            if not self._attempt(work):
                self._urgent_not_before = time.monotonic() + _FAILURE_SECONDS

    def _prune(self) -> None:
        from agent_time_machine.server.recorder import maintenance

        maintenance.prune(self._handle)

    def _finish_copying(self) -> None:
        from agent_time_machine.store.upkeep.pools import finish_copying

        run_niced(finish_copying, self._handle.workspace)

    def _settle_log(self) -> None:
        workspace = self._handle.workspace
        synced = workspace.log.sync_objects(workspace.objects)
        with self._handle.use():
            workspace.log.settle(workspace.objects, synced)

    def _attempt(self, work: Callable[[], None]) -> bool:
        """Says whether it succeeded. No caller would see a failure, so it becomes a notice."""
        try:
            work()
            self._handle.publish()
        except (Busy, _Closing):
            return False
        except Exception as error:
            known = error if isinstance(error, TimeMachineError) else TimeMachineError(repr(error))
            workspace = self._handle.workspace
            log.note(f"{workspace.root}: {error}", with_traceback=known != error)
            failure = {"message": known.message, "hint": known.hint}
            workspace.home.notices.post(workspace.id, Topic.FAILURE, failure)
            return False
        return True

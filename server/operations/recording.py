"""Taking snapshots, and keeping a workspace recorded."""

import contextlib
import time
from collections.abc import Sequence

from agent_time_machine.resources import results
from agent_time_machine.server.handles import WorkspaceHandle
from agent_time_machine.server.operations import Job
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.model.paths import encode_path
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Label, Snapshot
from agent_time_machine.store.recording import taking
from agent_time_machine.store.recording.capture import CaptureRequest, capture
from agent_time_machine.store.recording.pausing import is_paused

_READER_PATIENCE_SECONDS = 5.0
# Polling may use one part in so many of a processor.
POLL_SHARE = 20


def snapshot(job: Job, label: str | None, pinned: bool) -> tuple[str, bool, Sequence[object], int]:
    """Its id, whether it is new, and its gaps, which the writer has at hand."""

    def take() -> tuple[Snapshot, bool]:
        with handle.use() as tracker:
            batch.refused = False
            return taking.take(tracker, Label(label, pinned) if label else None, job.progress)

    handle = job.handle
    handle.wait_until_whole(job.progress)
    batch = handle.tracker.writer.batch
    taken, created = take()
    if _make_room(handle, job.progress, now=batch.refused) and batch.refused:
        taken, again = take()
        created |= again
    return taken.id, created, *results.state_gaps(handle.workspace, taken.after)


def catch_up(job: Job, paths: list[str], flush: bool = True) -> list[str]:
    with job.handle.use(_READER_PATIENCE_SECONDS) as tracker:
        if is_paused(tracker):
            return ["Recording is paused, so newer changes are not shown. Run `tm resume`."]
        request = CaptureRequest(
            named=[*map(encode_path, paths)], flush=flush, background=not flush
        )
        if capture(tracker, request).present is None:
            return [results.root_gone(tracker.workspace)]
    return []


def keep(job: Job) -> bool:
    """For whoever wants a timeline without hooks. Says whether a recorder sees to it."""
    handle = job.handle
    polled = handle.background is None and time.monotonic() >= handle.next_poll
    if polled or handle.workspace.snapshots.latest() is None:
        started = time.monotonic()
        with handle.use() as tracker:
            taking.record_burst(tracker)
        handle.next_poll = started + POLL_SHARE * min(time.monotonic() - started, 3)
        _make_room(handle, job.progress)
    return handle.background is not None


def release(job: Job) -> None:
    """Stop watching a workspace whose timeline is about to be erased."""
    for handle in job.pool.handles():
        if handle.workspace.root == job.root:
            job.pool.retire(handle)


def describe(job: Job) -> str | None:
    """Why changes here are found by scanning: None if they are not, "" if that is as set."""
    for handle in job.pool.handles():
        if handle.workspace.root == job.root:
            watcher = handle.tracker.watcher
            if watcher is None:
                return ""
            return watcher.failure or None
    return results.NOT_IN_USE if job.pool.home.config().of(job.root).watch else ""


def _make_room(handle: WorkspaceHandle, progress: Progress | None, *, now: bool = False) -> bool:
    """Prune here, if there is no recorder to do it while idle or it is needed `now`."""
    overdue = handle.background is None and handle.tracker.wants_upkeep()
    if not (overdue or (now and handle.workspace.home.meter.read().grown)):
        return False
    from agent_time_machine.store.upkeep.pruning import keep_up

    with contextlib.suppress(TimeMachineError):  # `tm prune` and `tm doctor` would say why.
        keep_up(handle.workspace, progress, patience=_READER_PATIENCE_SECONDS)
    handle.tracker.doubt_everything()
    return True

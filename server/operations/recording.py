"""Taking snapshots, and keeping a workspace recorded."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from agent_time_machine.resources import results
from agent_time_machine.server import large_files
from agent_time_machine.server.handles import WorkspaceHandle
from agent_time_machine.server.operations import Job
from agent_time_machine.server.operations.requests import (
    CatchUp,
    CatchUpForPush,
    Describe,
    KeepRecording,
    Release,
    TakeSnapshot,
)
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Label, Snapshot
from agent_time_machine.store.recording import backlog, taking
from agent_time_machine.store.recording.capture import CaptureRequest, capture
from agent_time_machine.store.recording.pausing import is_paused

if TYPE_CHECKING:
    from agent_time_machine.resources.models import GapResult

_READER_PATIENCE_SECONDS = 5.0
# Polling may use one part in so many of a processor.
POLL_SHARE = 20


@TakeSnapshot.handler
def snapshot(job: Job, request: TakeSnapshot) -> tuple[str, bool, Sequence[GapResult], int, int]:
    label = Label(request.label, request.pinned) if request.label else None

    def take() -> tuple[Snapshot, bool]:
        with handle.use() as tracker:
            batch.refused = False
            taken, created = taking.take(tracker, job.progress)
            if not backlog.unread(handle.workspace):
                return taking.label_newest(tracker, label), created
        large_files.save_all(handle, job.progress)
        with handle.use() as tracker:
            newest = taking.label_newest(tracker, label)
            batch.refused |= tracker.writer.has_refused(tracker.recorded())
        return newest, newest.seq > taken.seq or (created and newest.id == taken.id)

    handle = job.handle
    handle.wait_for_survey(job.progress)
    batch = handle.tracker.writer.batch
    taken, created = take()
    if _make_room(handle, job.progress, now=batch.refused) and batch.refused:
        taken, again = take()
        created |= again
    gaps, count, unsaved = results.state_gaps(handle.workspace, taken.after)
    return taken.id, created, results.with_git_saved(handle.workspace, gaps), count, unsaved


@CatchUp.handler
def catch_up(job: Job, request: CatchUp) -> list[Text]:
    with job.handle.use(_READER_PATIENCE_SECONDS) as tracker:
        if is_paused(tracker):
            return [Warn.PAUSED_NOT_SHOWN()]
        wanted = CaptureRequest(
            named=request.paths, flush=request.flush, background=not request.flush
        )
        if capture(tracker, wanted).present is None:
            return [results.root_gone(tracker.workspace)]
    large_files.save_named(job.handle, request.paths, time.time() + _READER_PATIENCE_SECONDS)
    return []


@CatchUpForPush.handler
def catch_up_for_push(job: Job, request: CatchUpForPush) -> None:
    with job.writer() as tracker:
        if not is_paused(tracker):
            capture(tracker, CaptureRequest(flush=True, progress=job.progress))
    large_files.save_all(job.handle, job.progress)


@KeepRecording.handler
def keep(job: Job, request: KeepRecording) -> bool:
    handle = job.handle
    polled = handle.background is None and time.monotonic() >= handle.next_poll
    if polled or handle.workspace.snapshots.latest() is None:
        started = time.monotonic()
        with handle.use() as tracker:
            taking.record_burst(tracker)
        handle.next_poll = started + POLL_SHARE * min(time.monotonic() - started, 3)
        _make_room(handle, job.progress)
        large_files.save_later(handle)
    return handle.background is not None


@Release.handler
def release(job: Job, request: Release) -> None:
    for handle in job.pool.handles():
        if handle.workspace.root == job.root:
            job.pool.retire(handle)


@Describe.handler
def describe(job: Job, request: Describe) -> str | None:
    for handle in job.pool.handles():
        if handle.workspace.root == job.root:
            watcher = handle.tracker.watcher
            if watcher is None:
                return ""
            return watcher.failure or None
    return results.NOT_IN_USE if job.pool.home.settings_at(job.root).watch else ""


def _make_room(handle: WorkspaceHandle, progress: Progress | None, *, now: bool = False) -> bool:
    """Prune here, if there is no recorder to do it while idle or it is needed `now`."""
    overdue = handle.background is None and handle.tracker.wants_upkeep()
    if not (overdue or (now and handle.workspace.home.meter.read().grown)):
        return False
    from agent_time_machine.store.upkeep.pruning import auto_prune

    with contextlib.suppress(TimeMachineError):  # `tm prune` and `tm doctor` would say why.
        auto_prune(handle.workspace, progress, patience=_READER_PATIENCE_SECONDS)
    handle.tracker.doubt_everything()
    return True

"""Taking snapshots, and keeping a workspace recorded."""

import contextlib
import time
from collections.abc import Sequence

from agent_time_machine.resources import results
from agent_time_machine.server.handles import Station
from agent_time_machine.server.operations import Job
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.model.paths import unstored
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Label, Snapshot
from agent_time_machine.store.recording import taking
from agent_time_machine.store.recording.capture import Occasion, capture
from agent_time_machine.store.recording.pausing import is_paused

_READER_PATIENCE_SECONDS = 5.0
# Polling may use one part in so many of a processor.
POLL_SHARE = 20


def snapshot(job: Job, label: str | None, pinned: bool) -> tuple[str, bool, Sequence[object], int]:
    """Its id, whether it is new, and its gaps, which the writer has at hand."""

    def take() -> tuple[Snapshot, bool]:
        with station.use() as tracker:
            batch.refused = False
            return taking.take(tracker, Label(label, pinned) if label else None, job.progress)

    station = job.station
    station.wait_until_whole(job.progress)
    batch = station.tracker.writer.batch
    taken, created = take()
    if _make_room(station, job.progress, now=batch.refused) and batch.refused:
        taken, again = take()
        created |= again
    return taken.id, created, *results.state_gaps(station.workspace, taken.after)


def catch_up(job: Job, paths: list[str], flush: bool = True) -> list[str]:
    with job.station.use(_READER_PATIENCE_SECONDS) as tracker:
        if is_paused(tracker):
            return ["Recording is paused, so newer changes are not shown. Run `tm resume`."]
        occasion = Occasion(named=[*map(unstored, paths)], flush=flush, background=not flush)
        if capture(tracker, occasion).present is None:
            return [results.root_gone(tracker.workspace)]
    return []


def keep(job: Job) -> bool:
    """For whoever wants a timeline without hooks. Says whether a recorder sees to it."""
    station = job.station
    polled = station.background is None and time.monotonic() >= station.next_poll
    if polled or station.workspace.snapshots.latest() is None:
        started = time.monotonic()
        with station.use() as tracker:
            taking.record_burst(tracker)
        station.next_poll = started + POLL_SHARE * min(time.monotonic() - started, 3)
        _make_room(station, job.progress)
    return station.background is not None


def release(job: Job) -> None:
    """Stop watching a workspace whose timeline is about to be erased."""
    for station in job.pool.stations():
        if station.workspace.root == job.root:
            job.pool.retire(station)


def describe(job: Job) -> str | None:
    """Why changes here are found by scanning: None if they are not, "" if that is as set."""
    for station in job.pool.stations():
        if station.workspace.root == job.root:
            watcher = station.tracker.watcher
            if watcher is None:
                return ""
            return watcher.failure or None
    return results.NOT_IN_USE if job.pool.home.config().of(job.root).watch else ""


def _make_room(station: Station, progress: Progress | None, *, now: bool = False) -> bool:
    """Prune here, if there is no recorder to do it while idle or it is needed `now`."""
    overdue = station.background is None and station.tracker.wants_upkeep()
    if not (overdue or (now and station.workspace.home.meter.read().grown)):
        return False
    from agent_time_machine.store.upkeep.pruning import keep_up

    with contextlib.suppress(TimeMachineError):  # `tm prune` and `tm doctor` would say why.
        keep_up(station.workspace, progress, patience=_READER_PATIENCE_SECONDS)
    station.tracker.doubt_everything()
    return True

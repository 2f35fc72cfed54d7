"""Taking snapshots, and keeping a workspace recorded."""

import time

from agent_time_machine.resources.results import root_gone
from agent_time_machine.server.recorder.operations import Job
from agent_time_machine.store.model import Label
from agent_time_machine.store.paths import unstored
from agent_time_machine.store.recording import taking
from agent_time_machine.store.recording.capture import Occasion, capture
from agent_time_machine.store.recording.pausing import is_paused

_READER_PATIENCE_SECONDS = 5.0
# Polling may use one part in so many of a processor.
POLL_SHARE = 20


def snapshot(job: Job, label: str | None, pinned: bool) -> tuple[str, bool]:
    with job.writer() as tracker:
        taken, created = taking.take(tracker, Label(label, pinned) if label else None, job.progress)
    return taken.id, created


def catch_up(job: Job, paths: list[str], flush: bool = True) -> list[str]:
    with job.station.use(_READER_PATIENCE_SECONDS) as tracker:
        if is_paused(tracker):
            return ["Recording is paused, so newer changes are not shown. Run `tm resume`."]
        occasion = Occasion(named=[*map(unstored, paths)], flush=flush, background=not flush)
        if capture(tracker, occasion).present is None:
            return [root_gone(tracker.workspace)]
    return []


def keep(job: Job) -> None:
    """Called every few seconds by whoever wants a timeline without hooks."""
    station = job.station
    polled = station.background is None and time.monotonic() >= station.next_poll
    if polled or station.workspace.snapshots.latest() is None:
        started = time.monotonic()
        with station.use() as tracker:
            taking.record_burst(tracker)
        station.next_poll = started + POLL_SHARE * min(time.monotonic() - started, 3)


def describe(job: Job) -> str | None:
    """Why changes here are found by scanning: None if they are not, "" if that is as set."""
    for station in job.pool.stations():
        if station.workspace.root == job.root:
            watcher = station.tracker.watcher
            if watcher is None:
                return ""
            return watcher.failure or None
    return None if job.pool.home.config().of(job.root).watch else ""

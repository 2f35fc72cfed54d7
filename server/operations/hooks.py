"""Hooks that come by way of another process, and pauses."""

from agent_time_machine.server.operations import Job
from agent_time_machine.store.recording import pausing


def answer(job: Job, request: str) -> str:
    from agent_time_machine.server.events import answering

    return answering.answer(job.pool, request.encode("latin-1")).decode()


def pause(job: Job, until: float | None) -> bool:
    """Like `resume`, it says whether recording was paused before."""
    with job.writer() as tracker:
        paused = pausing.is_paused(tracker)
        pausing.pause(tracker, until)
    return paused


def resume(job: Job) -> bool:
    with job.writer() as tracker:
        return pausing.resume(tracker)

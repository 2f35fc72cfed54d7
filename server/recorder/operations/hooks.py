"""Hooks that come by way of another process, and pauses."""

from agent_time_machine.server.recorder.operations import Job
from agent_time_machine.store.recording import pausing


def answer(job: Job, request: str) -> str:
    from agent_time_machine.server.hooks import answering

    return answering.answer(job.pool, request.encode("latin-1")).decode()


def pause(job: Job, until: float | None) -> None:
    with job.writer() as tracker:
        pausing.pause(tracker, until)


def resume(job: Job) -> bool:
    with job.writer() as tracker:
        return pausing.resume(tracker)

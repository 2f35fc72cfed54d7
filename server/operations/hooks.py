"""Hooks that come by way of another process, and pauses."""

from agent_time_machine.server.operations import Job
from agent_time_machine.server.operations.requests import AnswerHook, Pause, Resume
from agent_time_machine.store.recording import pausing


@AnswerHook.handler
def answer(job: Job, request: AnswerHook) -> bytes:
    from agent_time_machine.server.events import answering

    return answering.answer(job.pool, request.event)


@Pause.handler
def pause(job: Job, request: Pause) -> bool:
    with job.writer() as tracker:
        paused = pausing.is_paused(tracker)
        pausing.pause(tracker, request.until)
    return paused


@Resume.handler
def resume(job: Job, request: Resume) -> bool:
    with job.writer() as tracker:
        return pausing.resume(tracker)

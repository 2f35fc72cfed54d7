"""What a push needs from the writer."""

from agent_time_machine.server.operations import Job
from agent_time_machine.server.operations.requests import CatchUpForPush
from agent_time_machine.store.recording.capture import CaptureRequest, capture
from agent_time_machine.store.recording.pausing import is_paused


@CatchUpForPush.handler
def catch_up(job: Job, request: CatchUpForPush) -> None:
    with job.writer() as tracker:
        if not is_paused(tracker):
            capture(tracker, CaptureRequest(flush=True, progress=job.progress))

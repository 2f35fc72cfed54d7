"""What a push needs from the writer."""

from agent_time_machine.server.recorder.operations import Job
from agent_time_machine.store.objects.layout import encode_state
from agent_time_machine.store.recording.capture import Occasion, capture
from agent_time_machine.store.recording.pausing import is_paused


def present(job: Job) -> str:
    """Catch up, and give the state of this moment. A path's being ignored makes no snapshot."""
    with job.writer() as tracker:
        if is_paused(tracker):
            return ""
        seen = capture(tracker, Occasion(flush=True, progress=job.progress)).present
        if seen is None:
            return ""
        state = encode_state(seen, tracker.writer.add)
        tracker.writer.commit()
        return state.hex()

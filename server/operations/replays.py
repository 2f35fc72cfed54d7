"""Making the plan of a replay."""

from agent_time_machine.server.operations import Job
from agent_time_machine.server.operations.plans import keep
from agent_time_machine.server.operations.requests import Replay
from agent_time_machine.store.changes import OnConflict
from agent_time_machine.store.history.relatives import Relatives
from agent_time_machine.store.plans.replay.choosing import choose
from agent_time_machine.store.plans.replay.planning import plan_replay
from agent_time_machine.store.recording.capture import CaptureRequest, capture


@Replay.handler
def replay(job: Job, request: Replay) -> str:
    conflicts = OnConflict(request.conflicts) if request.conflicts else None
    conflicts = OnConflict.OVERRIDE if request.force else conflicts
    with (
        job.writer() as tracker,
        Relatives(tracker.workspace, tracker.writer.batch.read) as relatives,
    ):
        chosen = choose(relatives, request.id, request.scope, request.session)
        present = capture(tracker, CaptureRequest(flush=True, progress=job.progress)).present
        return keep(tracker, plan_replay(tracker, present, relatives, chosen, conflicts))

"""Staging the plan that takes back a suspect, or a culprit."""

from agent_time_machine.server.operations import Job
from agent_time_machine.server.operations.plans import keep
from agent_time_machine.server.operations.requests import StageReversal
from agent_time_machine.store.finding.planning import plan_reversal
from agent_time_machine.store.history.points import resolve
from agent_time_machine.store.model.plans import Status
from agent_time_machine.store.plans.lookup import find_plan
from agent_time_machine.store.recording.capture import CaptureRequest, capture

_STAGED = "staged by finding"


@StageReversal.handler
def stage(job: Job, request: StageReversal) -> str:
    """Only the newest of these waits for the person. An older one can still be named."""
    with job.writer() as tracker:
        workspace = tracker.workspace
        present = capture(tracker, CaptureRequest(flush=True, progress=job.progress)).present
        snapshot = resolve(workspace, request.id).snapshot
        paths, kept = request.paths, request.kept
        plan = plan_reversal(tracker, present, snapshot, paths, kept, override=request.override)
        plan_id = keep(tracker, plan)
        earlier = workspace.plans.get(workspace.facts.get(_STAGED) or "")
        if earlier is not None and earlier.status is Status.STAGED:
            workspace.plans.update(earlier._replace(status=Status.PREVIEWED))
        stored = find_plan(workspace, plan_id)
        if stored.plan.steps:
            workspace.plans.update(stored._replace(status=Status.STAGED))
        workspace.facts.put(_STAGED, plan_id)
        return plan_id

"""Staging the plan that takes back a suspect, or a culprit."""

from agent_time_machine.server.operations import Job
from agent_time_machine.server.operations.plans import keep, undo_of
from agent_time_machine.server.operations.requests import StageReversal
from agent_time_machine.store.finding.planning import plan_reversal
from agent_time_machine.store.history.points import resolve
from agent_time_machine.store.model.plans import Status
from agent_time_machine.store.plans.askers import find_asker
from agent_time_machine.store.plans.lookup import find_plan, stop_waiting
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
        # It may have joined edits to one line, and a part of it has to do the same.
        joined = [(hunk.path, hunk.id, "override") for hunk in plan.hunks]
        hunks = [hunk.id for hunk in plan.hunks] if kept else ()
        again = undo_of(snapshot.id).but(paths=paths, hunks=hunks, decisions=joined)
        plan_id = keep(tracker, plan, again)
        if not request.stages:
            return plan_id
        stop_waiting(workspace, workspace.facts.get(_STAGED) or "")
        stored = find_plan(workspace, plan_id)
        if stored.plan.steps:
            asker = find_asker(workspace, request.client)
            workspace.plans.update(stored._replace(status=Status.STAGED, asker=asker), revised=True)
        workspace.facts.put(_STAGED, plan_id)
        return plan_id

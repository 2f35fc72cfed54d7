"""Staging the plan that takes back a suspect, or bisect's culprits."""

from collections.abc import Sequence

from agent_time_machine.server.operations import Job
from agent_time_machine.server.operations.plans import keep, undo_of
from agent_time_machine.server.operations.requests import StageProven, StageReversal, Undo
from agent_time_machine.store.finding.asked import remember_failure
from agent_time_machine.store.finding.planning import plan_proven, plan_reversal, selection_of
from agent_time_machine.store.finding.taking_out import Removal, Remover
from agent_time_machine.store.history.points import resolve
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.plans import Plan, Status
from agent_time_machine.store.plans.askers import find_asker
from agent_time_machine.store.plans.lookup import find_plan, stop_waiting
from agent_time_machine.store.recording.capture import CaptureRequest, capture
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.workspace import Workspace

_STAGED = "staged by finding"


@StageReversal.handler
def stage(job: Job, request: StageReversal) -> str:
    with job.writer() as tracker:
        present = _present(job, tracker)
        snapshot = resolve(tracker.workspace, request.id).snapshot
        paths, kept = request.paths, request.kept
        plan = plan_reversal(tracker, present, [snapshot], paths, kept)
        plan_id = keep(tracker, plan, _as_an_undo(plan, [snapshot.id], paths, kept))
        remember_failure(tracker.workspace, request.failure)
        if request.stages:
            _wait_for_approval(tracker.workspace, plan_id, request.client)
        return plan_id


@StageProven.handler
def stage_proven(job: Job, request: StageProven) -> str:
    with job.writer() as tracker:
        workspace, present = tracker.workspace, _present(job, tracker)
        assert tracker.head is not None
        remover, culprits = Remover(workspace, tracker.head.after), []
        for id, numbers, override in request.culprits:
            snapshot, pieces, _ = remover.whole(resolve(workspace, id).snapshot)
            culprits.append(Removal(snapshot, [pieces[number] for number in numbers], override))
        plan = plan_proven(tracker, present, culprits)
        ids = [one.snapshot.id for one in culprits]
        # One with no hunks is no ordinary undo, and cannot be asked for again as one.
        again = _as_an_undo(plan, ids, *selection_of(remover, culprits)) if plan.hunks else None
        plan_id = keep(tracker, plan, again)
        _wait_for_approval(workspace, plan_id, request.client)
        return plan_id


def _present(job: Job, tracker: Tracker) -> Entry | None:
    return capture(tracker, CaptureRequest(flush=True, progress=job.progress)).present


def _as_an_undo(plan: Plan, ids: list[str], paths: Sequence[bytes], kept: Sequence[str]) -> Undo:
    # It may have joined edits to one line, and a part of it has to do the same.
    joined = [(hunk.path, hunk.id, "override") for hunk in plan.hunks]
    hunks = [hunk.id for hunk in plan.hunks] if kept else ()
    return undo_of(ids[0]).but(ids=ids, paths=paths, hunks=hunks, decisions=joined)


def _wait_for_approval(workspace: Workspace, plan_id: str, client: str) -> None:
    """Only the newest of these waits for the person. An older one can still be named."""
    stop_waiting(workspace, workspace.facts.get(_STAGED) or "")
    stored = find_plan(workspace, plan_id)
    if stored.plan.steps:
        asker = find_asker(workspace, client)
        workspace.plans.update(stored._replace(status=Status.STAGED, asker=asker), revised=True)
    workspace.facts.put(_STAGED, plan_id)

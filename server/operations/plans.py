"""Making plans and applying them. Each function returns the plan's id."""

import time
from collections.abc import Mapping, Sequence

from agent_time_machine.resources.results import iso
from agent_time_machine.resources.wording import ago
from agent_time_machine.server.operations import Job
from agent_time_machine.server.operations.requests import (
    Apply,
    Check,
    Dismiss,
    Narrow,
    Redo,
    Restore,
    RestorePulled,
    Stage,
    Undo,
)
from agent_time_machine.store.history import selection
from agent_time_machine.store.history.choosing import plan_chosen
from agent_time_machine.store.history.newest import Asked
from agent_time_machine.store.history.points import Point, resolve
from agent_time_machine.store.history.selection import Selection
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.plans import Plan, Status
from agent_time_machine.store.plans import applying, narrowing, sealed
from agent_time_machine.store.plans.lookup import find_plan
from agent_time_machine.store.plans.restoring import plan_copy, plan_restore
from agent_time_machine.store.plans.undoing import plan_undo
from agent_time_machine.store.recording.capture import CaptureRequest, capture
from agent_time_machine.store.recording.tracker import Tracker

# Whoever asks for a redo may not have an older restore than this in mind.
_RECENT_SECONDS = 3600


@Restore.handler
def restore(job: Job, request: Restore) -> str:
    id, chosen, to, ignored = request.id, request.paths, request.to, request.ignored
    with job.writer() as tracker:
        head = tracker.head
        present = None
        if to is None or not tracker.workspace.origin:
            present = capture(tracker, CaptureRequest(flush=True, progress=job.progress)).present
        # Whoever says "last" cannot mean a snapshot that this very request has just made.
        point = Point(head, False) if head and id == "last" else resolve(tracker.workspace, id)
        if to is not None:
            plan = plan_copy(tracker, point, chosen, to, ignored=ignored)
        else:
            plan = plan_restore(
                tracker, present, point, chosen, ignored=ignored, force=request.force
            )
        return keep(tracker, plan, request.by_person)


@RestorePulled.handler
def restore_pulled(job: Job, request: RestorePulled) -> str:
    from agent_time_machine.store.sharing.restoring import plan_from_pulled

    with job.writer() as tracker:
        present = capture(tracker, CaptureRequest(flush=True, progress=job.progress)).present
        plan = plan_from_pulled(tracker, present, request.id, request.paths, force=request.force)
        return keep(tracker, plan, by_person=True)


@Undo.handler
def undo(job: Job, request: Undo) -> str:
    chosen, force, by_person = request.paths, request.force, request.by_person
    with job.writer() as tracker:
        workspace, present = tracker.workspace, _present(job, tracker)
        again = selection.left_over(workspace) if force else {}
        asked = Asked(request.ids, request.scope, request.session, chosen, force, by_person, again)
        plan = plan_chosen(
            workspace, asked, lambda work: _undo(tracker, present, work, chosen, force, again)
        )
        return keep(tracker, plan, by_person)


@Redo.handler
def redo(job: Job, request: Redo) -> str:
    force, by_person = request.force, request.by_person
    with job.writer() as tracker:
        present = _present(job, tracker)
        again = selection.left_over(tracker.workspace) if force else {}
        selected = selection.last_restore(tracker.workspace, again)
        newest = selected.snapshots[0]
        if time.time() - newest.time > _RECENT_SECONDS:
            selected = selected._replace(warnings=(Warn.OLD_RESTORE(ago(iso(newest.time))),))
        return keep(tracker, _undo(tracker, present, selected, [], force, again), by_person)


@Narrow.handler
def narrow(job: Job, request: Narrow) -> str:
    with job.handle.use() as tracker:
        whole = find_plan(tracker.workspace, request.plan_id).plan
        return keep(tracker, narrowing.narrow(whole, request.paths), by_person=True)


@Stage.handler
def stage(job: Job, request: Stage) -> str:
    with job.handle.use() as tracker:
        stored = find_plan(tracker.workspace, request.plan_id)
        if stored.status is Status.PREVIEWED and stored.plan.steps:
            tracker.workspace.plans.update(stored._replace(status=Status.STAGED))
        return stored.id


@Dismiss.handler
def dismiss(job: Job, request: Dismiss) -> str:
    with job.handle.use() as tracker:
        stored = find_plan(tracker.workspace, request.plan_id)
        if stored.status is Status.STAGED:
            tracker.workspace.plans.update(stored._replace(status=Status.PREVIEWED))
        elif stored.status is not Status.PREVIEWED:
            raise BadInput(
                f"Plan {stored.id} has already written files, so it cannot be dismissed.",
                hint=Hint.CANNOT_DISMISS(),
            )
        return stored.id


@Check.handler
def check(job: Job, request: Check) -> str:
    with job.writer() as tracker:
        stored = find_plan(tracker.workspace, request.plan_id)
        applying.check(tracker, stored)
        return stored.id


@Apply.handler
def apply(job: Job, request: Apply) -> str:
    with job.writer() as tracker:
        stored = find_plan(tracker.workspace, request.plan_id)
        applying.apply(tracker, stored, job.progress)
        return stored.id


def keep(tracker: Tracker, plan: Plan, by_person: bool = False) -> str:
    plan = plan if by_person else sealed.withheld(plan)
    if tracker.workspace.facts.get("paused"):
        plan = plan._replace(
            warnings=(*dict.fromkeys([*plan.warnings, Warn.SAVED_WHILE_PAUSED()]),)
        )
    if any(step.merged for step in plan.steps):
        tracker.writer.commit()  # A merged file is in no snapshot yet.
    return tracker.workspace.plans.add(plan)


def _present(job: Job, tracker: Tracker) -> Entry | None:
    return capture(
        tracker, CaptureRequest(flush=True, missing_root=True, progress=job.progress)
    ).present


def _undo(
    tracker: Tracker,
    present: Entry | None,
    selected: Selection,
    chosen: Sequence[bytes],
    force: bool,
    again: Mapping[str, Sequence[bytes]],
) -> Plan:
    title, snapshots, _, ignored = selected
    plan = plan_undo(
        tracker, present, title, snapshots, chosen, force=force, left_over=again, ignored=ignored
    )
    warnings = (*selected.warnings, *plan.warnings)
    if plan.is_empty:
        warnings += (Warn.NOTHING_LEFT(bool(chosen)),)
    return plan._replace(warnings=warnings)

"""Making plans and applying them. Each function returns the plan's id."""

import itertools
import time
from collections.abc import Mapping, Sequence

from agent_time_machine.resources.results import iso
from agent_time_machine.resources.wording import ago
from agent_time_machine.server.operations import Job
from agent_time_machine.store.history import selection
from agent_time_machine.store.history.points import Point, resolve
from agent_time_machine.store.history.selection import Scope, Selection
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.paths import encode_path
from agent_time_machine.store.model.plans import Plan, Status
from agent_time_machine.store.plans import applying, narrowing, sealed
from agent_time_machine.store.plans.lookup import find_plan
from agent_time_machine.store.plans.restoring import plan_copy, plan_restore
from agent_time_machine.store.plans.undoing import plan_undo
from agent_time_machine.store.recording.capture import CaptureRequest, capture
from agent_time_machine.store.recording.tracker import Tracker

# A bare undo passes over this many calls whose changes are already gone.
_MOST_PASSED_OVER = 50
# Whoever asks for a redo may not have an older restore than this in mind.
_RECENT_SECONDS = 3600
_PAUSED = "Recording is paused, but making this plan has saved the files as they are."


def restore(
    job: Job, id: str, paths: list[str], ignored: bool, to: str | None, force: bool, by_person: bool
) -> str:
    chosen = [*map(encode_path, paths)]
    with job.writer() as tracker:
        head = tracker.head
        present = None
        if to is None or not tracker.workspace.origin:
            present = capture(tracker, CaptureRequest(flush=True, progress=job.progress)).present
        # Whoever says "last" cannot mean a snapshot that this very request has just made.
        point = Point(head, False) if head and id == "last" else resolve(tracker.workspace, id)
        if to is not None:
            plan = plan_copy(tracker, point, chosen, encode_path(to), ignored=ignored)
        else:
            plan = plan_restore(tracker, present, point, chosen, ignored=ignored, force=force)
        return keep(tracker, plan, by_person)


def restore_pulled(job: Job, id: str, paths: list[str], force: bool) -> str:
    from agent_time_machine.store.sharing.borrowing import plan_from_pulled

    chosen = [*map(encode_path, paths)]
    with job.writer() as tracker:
        present = capture(tracker, CaptureRequest(flush=True, progress=job.progress)).present
        plan = plan_from_pulled(tracker, present, id, chosen, force=force)
        return keep(tracker, plan, by_person=True)


def undo(
    job: Job,
    id: str | None,
    scope: Scope,
    session: str | None,
    paths: list[str],
    force: bool,
    by_person: bool,
) -> str:
    chosen = [*map(encode_path, paths)]
    with job.writer() as tracker:
        workspace, present = tracker.workspace, _present(job, tracker)
        again = selection.left_over(workspace) if force else {}
        if id is not None:
            selected = selection.around(workspace, resolve(workspace, id), scope, again)
            return keep(tracker, _undo(tracker, present, selected, chosen, force, again), by_person)
        candidates = selection.candidates(workspace, scope, session, chosen, again)
        for selected in itertools.islice(candidates, _MOST_PASSED_OVER):
            plan = _undo(tracker, present, selected, chosen, force, again)
            if not plan.is_empty or scope != "call":
                return keep(tracker, plan, by_person)
        moves = selection.moved_since(workspace, 0, chosen)
    advice = "`tm list` shows every change, and `tm undo ID` takes back any one of them."
    raise BadInput(
        f"There is no call left to undo{' in those paths' if paths else ''}.",
        hint=moves[0] if moves else advice,
    )


def redo(job: Job, force: bool, by_person: bool) -> str:
    with job.writer() as tracker:
        present = _present(job, tracker)
        again = selection.left_over(tracker.workspace) if force else {}
        selected = selection.last_restore(tracker.workspace, again)
        newest = selected.snapshots[0]
        if time.time() - newest.time > _RECENT_SECONDS:
            age = ago(iso(newest.time))
            selected = selected._replace(warnings=(f"This restore is from {age}.",))
        return keep(tracker, _undo(tracker, present, selected, [], force, again), by_person)


def narrow(job: Job, plan_id: str, paths: list[str]) -> str:
    with job.handle.use() as tracker:
        whole = find_plan(tracker.workspace, plan_id).plan
        return keep(tracker, narrowing.narrow(whole, map(encode_path, paths)), by_person=True)


def stage(job: Job, plan_id: str) -> str:
    with job.handle.use() as tracker:
        stored = find_plan(tracker.workspace, plan_id)
        if stored.status is Status.PREVIEWED and stored.plan.steps:
            tracker.workspace.plans.update(stored._replace(status=Status.STAGED))
        return stored.id


def dismiss(job: Job, plan_id: str) -> str:
    with job.handle.use() as tracker:
        stored = find_plan(tracker.workspace, plan_id)
        if stored.status is Status.STAGED:
            tracker.workspace.plans.update(stored._replace(status=Status.PREVIEWED))
        elif stored.status is not Status.PREVIEWED:
            raise BadInput(
                f"Plan {stored.id} has already written files, so it cannot be dismissed.",
                hint="Take it back with `tm redo`.",
            )
        return stored.id


def check(job: Job, plan_id: str) -> str:
    with job.writer() as tracker:
        stored = find_plan(tracker.workspace, plan_id)
        applying.check(tracker, stored)
        return stored.id


def apply(job: Job, plan_id: str) -> str:
    with job.writer() as tracker:
        stored = find_plan(tracker.workspace, plan_id)
        applying.apply(tracker, stored, job.progress)
        return stored.id


def keep(tracker: Tracker, plan: Plan, by_person: bool = False) -> str:
    plan = plan if by_person else sealed.withheld(plan)
    if tracker.workspace.facts.get("paused"):
        plan = plan._replace(warnings=(*dict.fromkeys([*plan.warnings, _PAUSED]),))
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
    chosen: list[bytes],
    force: bool,
    again: Mapping[str, Sequence[bytes]],
) -> Plan:
    title, snapshots, _ = selected
    plan = plan_undo(tracker, present, title, snapshots, chosen, force=force, left_over=again)
    warnings = (*selected.warnings, *plan.warnings)
    if plan.is_empty:
        where = " in those paths" if chosen else ""
        warnings += (f"Nothing of this change is left to take back{where}.",)
    return plan._replace(warnings=warnings)

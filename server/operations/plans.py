"""Making plans and applying them. Each function returns the plan's id."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from agent_time_machine.resources.wording import ago, iso
from agent_time_machine.server.operations import Job
from agent_time_machine.server.operations.locking import with_writers
from agent_time_machine.server.operations.requests import (
    Apply,
    Check,
    Dismiss,
    Narrow,
    Redo,
    Request,
    Restore,
    RestorePulled,
    Stage,
    Undo,
)
from agent_time_machine.store.changes import OnConflict
from agent_time_machine.store.history import ownership, selection
from agent_time_machine.store.history.branches import refuse_redo_elsewhere
from agent_time_machine.store.history.choosing import plan_chosen
from agent_time_machine.store.history.lines import hunk_of_line
from agent_time_machine.store.history.newest import Asked
from agent_time_machine.store.history.points import Point, resolve
from agent_time_machine.store.history.selection import Selection
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.places import Place
from agent_time_machine.store.model.plans import Plan, Status, StoredPlan
from agent_time_machine.store.plans import applying_together
from agent_time_machine.store.plans.askers import find_asker
from agent_time_machine.store.plans.hard_links import with_links
from agent_time_machine.store.plans.lookup import find_plan, stop_waiting
from agent_time_machine.store.plans.restoring import plan_copy, plan_restore
from agent_time_machine.store.plans.spanning import NeedsLocks, Options, SpanningUndo, narrow_all
from agent_time_machine.store.plans.undoing import plan_undo
from agent_time_machine.store.plans.work import Choice, Decision
from agent_time_machine.store.recording import jobs
from agent_time_machine.store.recording.capture import CaptureRequest, capture
from agent_time_machine.store.recording.tracker import Tracker

# Whoever asks for a redo may not have an older restore than this in mind.
_RECENT_SECONDS = 3600
_HUNK_ID_LENGTH = 8
_VERB = re.compile("^(undo |redo |take back )(?!part of )")


@Restore.handler
def restore(job: Job, request: Restore) -> str:
    id, chosen, to, ignored = request.id, request.paths, request.to, request.ignored
    with job.writer() as tracker:
        head = tracker.head
        present = None
        if to is None:
            present = _present(job, tracker)
        elif not tracker.workspace.origin:
            capture(tracker, CaptureRequest(flush=True, progress=job.progress))
        # Whoever says "last" cannot mean a snapshot that this very request has just made.
        point = Point(head, False) if head and id == "last" else resolve(tracker.workspace, id)
        if to is not None:
            plan = plan_copy(tracker, point, chosen, to, ignored=ignored)
        else:
            plan = plan_restore(
                tracker, present, point, chosen, ignored=ignored, force=request.force
            )
        return keep(tracker, plan, request.but(id=point.id))


@RestorePulled.handler
def restore_pulled(job: Job, request: RestorePulled) -> str:
    from agent_time_machine.store.sharing.restoring import plan_from_pulled

    with job.writer() as tracker:
        present = capture(tracker, CaptureRequest(flush=True, progress=job.progress)).present
        plan = plan_from_pulled(tracker, present, request.id, request.paths, force=request.force)
        return keep(tracker, plan, request)


@Undo.handler
def undo(job: Job, request: Undo) -> str:
    chosen, force, by_person = request.paths, request.force, request.by_person

    def plan(tracker: Tracker, locked: Mapping[str, Tracker]) -> str:
        workspace = tracker.workspace
        options = Options(request.reach, force, skips_git_moves=request.scope != "call")
        take_back = _planner(job, tracker, locked, options)
        choice = Choice(chosen, request.hunks, _on_conflict(request), git=request.git)
        choice = choice._replace(decisions=_decisions(request))
        if request.line:
            snapshot, hunk = hunk_of_line(workspace, *request.line)
            work = Selection(f"undo part of {selection.described(workspace, snapshot)}", [snapshot])
            work = ownership.with_ignored_files(workspace, work)
            choice = choice._replace(hunks=[hunk], ignored=[request.line[0]])
            exact = request.but(ids=[snapshot.id], hunks=[hunk], line=None)
            return _keep_all(tracker, locked, take_back(work, choice), exact)
        asked = Asked(
            request.ids, request.scope, request.session, chosen, force, by_person, request.git
        )
        tried: list[Selection] = []

        def try_out(work: Selection) -> Plan:
            tried.append(work)
            return take_back(work, choice)

        planned = plan_chosen(workspace, asked, try_out)
        ids = [resolve(workspace, id).snapshot.id for id in request.ids] or _newest_of(tried[-1])
        return _keep_all(tracker, locked, planned, request.but(ids=ids) if ids else None)

    return with_writers(job, plan)


@Redo.handler
def redo(job: Job, request: Redo) -> str:
    def plan(tracker: Tracker, locked: Mapping[str, Tracker]) -> str:
        workspace = tracker.workspace
        take_back = _planner(job, tracker, locked, Options(request.reach, force=True))
        choice = Choice(conflicts=_on_conflict(request), again=request.id is not None)
        choice = choice._replace(hunks=request.hunks, decisions=_decisions(request))
        exact: Undo | Redo
        if request.id is not None:
            point = resolve(workspace, request.id)
            exact = request.but(id=point.snapshot.id)
            selected = selection.undone_call(workspace, point)
            selected = ownership.with_ignored_files(workspace, selected)
        else:
            selected = selection.last_restore(workspace)
            newest = selected.snapshots[0]
            exact = undo_of(newest.id).but(
                force=request.force, conflicts=request.conflicts, reach=request.reach
            )
            if time.time() - newest.time > _RECENT_SECONDS:
                selected = selected._replace(warnings=(Warn.OLD_RESTORE(ago(iso(newest.time))),))
        if not request.force:
            refuse_redo_elsewhere(workspace, selected.snapshots)
        return _keep_all(tracker, locked, take_back(selected, choice), exact)

    return with_writers(job, plan)


@Narrow.handler
def narrow(job: Job, request: Narrow) -> str:
    with job.handle.use() as tracker:
        whole = find_plan(tracker.workspace, request.plan_id)
        part = narrow_all(whole.plan, str(job.root), request.paths)
        return succeed(tracker, whole, keep(tracker, part))


@Stage.handler
def stage(job: Job, request: Stage) -> str:
    with job.handle.use() as tracker:
        stored = find_plan(tracker.workspace, request.plan_id)
        if stored.status is Status.PREVIEWED and stored.plan.writes:
            asker = find_asker(tracker.workspace, request.client, request.session)
            staged = stored._replace(status=Status.STAGED, asker=asker)
            tracker.workspace.plans.update(staged, revised=True)
            stop_waiting(tracker.workspace, stored.replaces)
        return stored.id


@Dismiss.handler
def dismiss(job: Job, request: Dismiss) -> str:
    """A plan that was cut short is forgotten. What it wrote stays, and is on the timeline."""
    with job.handle.use() as tracker:
        stored = find_plan(tracker.workspace, request.plan_id)
        if stored.status is Status.APPLIED:
            raise BadInput(
                f"Plan {stored.id} has already written files, so it cannot be dismissed.",
                hint=Hint.CANNOT_DISMISS(),
            )
        if stored.status is not Status.INTERRUPTED:
            stop_waiting(tracker.workspace, stored.id)
            return stored.id
        tracker.workspace.plans.remove(stored.id)
        registry = tracker.workspace.home.registry
    for root in filter(registry.find, map(Path, stored.plan.applied_in)):
        with job.pool.handle(root).use() as other:
            part = other.workspace.plans.get(stored.id)
            if part is not None and part.status is Status.INTERRUPTED:
                other.workspace.plans.remove(part.id)
    return stored.id


@Check.handler
def check(job: Job, request: Check) -> str:
    def work(tracker: Tracker, locked: Mapping[str, Tracker]) -> str:
        stored = _with_its_locks(tracker, locked, request.plan_id)
        applying_together.check(tracker, locked, stored)
        return stored.id

    return with_writers(job, work)


@Apply.handler
def apply(job: Job, request: Apply) -> str:
    def work(tracker: Tracker, locked: Mapping[str, Tracker]) -> str:
        stored = _with_its_locks(tracker, locked, request.plan_id)
        applying_together.apply(tracker, locked, stored, job.progress)
        stop_waiting(tracker.workspace, stored.replaces)
        return stored.id

    return with_writers(job, work)


def _with_its_locks(tracker: Tracker, locked: Mapping[str, Tracker], plan_id: str) -> StoredPlan:
    stored = find_plan(tracker.workspace, plan_id)
    if missing := {*applying_together.roots_to_lock(stored)} - locked.keys():
        raise NeedsLocks(missing)
    return stored


def _keep_all(
    tracker: Tracker, locked: Mapping[str, Tracker], plan: Plan, request: Undo | Redo | None
) -> str:
    parts = tuple(
        (root, with_links(locked[root], part) if part.steps else part)
        for root, part in plan.elsewhere
    )
    for root, part in parts:
        if part.writes:  # Its own workspace keeps only the objects that it knows to be needed.
            keep(locked[root], part)
    plan = plan._replace(elsewhere=parts)
    return keep(tracker, plan, request)


def keep(tracker: Tracker, plan: Plan, request: Request[str] | None = None) -> str:
    """`request` has to mean the same work whenever it is made again."""
    plan = with_links(tracker, plan)
    if tracker.workspace.facts.get("paused"):
        plan = plan._replace(
            warnings=(*dict.fromkeys([*plan.warnings, Warn.SAVED_WHILE_PAUSED()]),)
        )
    if plan.git or plan.hunks or plan.clashes or any(step.merged for step in plan.steps):
        tracker.writer.commit()  # What merging made is in no snapshot yet.
    asked = {"operation": type(request).__name__, "arguments": vars(request)} if request else None
    return tracker.workspace.plans.add(plan, asked)


def succeed(tracker: Tracker, earlier: StoredPlan, plan_id: str) -> str:
    """Once a plan that was made from a waiting one is applied, that one waits no longer."""
    plans = tracker.workspace.plans
    stored = find_plan(tracker.workspace, plan_id)
    waits = earlier.status in (Status.STAGED, Status.STALE)
    if stored.id == earlier.id:
        news = stored._replace(request=earlier.request, replaces=earlier.replaces)
    else:
        replaces = earlier.id if waits else earlier.replaces
        news = stored._replace(request=stored.request or earlier.request, replaces=replaces)
    if news != stored:
        plans.update(news, revised=True)
    return plan_id


def undo_of(snapshot_id: str) -> Undo:
    return Undo(
        ids=[snapshot_id], scope="call", session=None, paths=(), force=False, by_person=False
    )


def _newest_of(work: Selection) -> list[str]:
    """An id that stands for the work. Changes in doubt may have been added to its calls."""
    return [one.id for one in sorted(work.snapshots, key=lambda one: one.call is None)[:1]]


def _decisions(request: Undo | Redo) -> list[Decision]:
    return [Decision(path, hunk, OnConflict(how)) for path, hunk, how in request.decisions]


def _present(job: Job, tracker: Tracker) -> Entry | None:
    return capture(
        tracker, CaptureRequest(flush=True, missing_root=True, progress=job.progress)
    ).present


def _on_conflict(request: Undo | Redo) -> OnConflict:
    return OnConflict.OVERRIDE if request.force else OnConflict(request.conflicts)


def _planner(
    job: Job, tracker: Tracker, locked: Mapping[str, Tracker], options: Options
) -> Callable[[Selection, Choice], Plan]:
    """First records what is new, here and wherever a background job of a call may have written."""
    workspace = tracker.workspace
    at_work = {
        root
        for one in jobs.running(workspace)
        for root in one.call.elsewhere
        if Place(root, str(job.root)).is_within(options.reach)
        and workspace.home.registry.find(Path(root))
    }
    if missing := at_work - locked.keys():
        raise NeedsLocks(missing)
    present = {one: _present(job, one) for one in locked.values()}

    def plan_part(own: Tracker, selected: Selection, choice: Choice) -> Plan:
        place = Place(str(own.workspace.root), str(job.root))
        decisions = [d._replace(path=p) for d in choice.decisions for p in place.inner([d.path])]
        choice = choice._replace(ignored=(*choice.ignored, *selected.ignored), decisions=decisions)
        plan = plan_undo(own, present[own], selected.title, selected.snapshots, choice)
        return plan._replace(warnings=(*selected.warnings, *plan.warnings))

    def take_back(selected: Selection, choice: Choice) -> Plan:
        spanning = SpanningUndo(tracker, locked, options, plan_part)
        if any(0 < len(id) < _HUNK_ID_LENGTH for id in choice.hunks):
            whole = spanning.plan(selected, choice._replace(hunks=()))
            choice = choice._replace(hunks=_in_full(choice.hunks, whole, str(job.root)))
        plan = spanning.plan(selected, choice)
        is_explained = plan.warnings and any(one.changes_git for one in selected.snapshots)
        is_explained = is_explained or any(part.warnings for _, part in plan.elsewhere)
        is_over = plan.is_empty and not is_explained
        nothing = (Warn.NOTHING_LEFT(bool(choice.paths)),) if is_over else ()
        title = _VERB.sub(r"\1part of ", plan.title) if choice.hunks else plan.title
        return plan._replace(title=title, warnings=(*plan.warnings, *nothing))

    return take_back


def _in_full(typed: Sequence[str], whole: Plan, root: str) -> list[str]:
    """The first few letters of a hunk's id are enough, as they are of a snapshot's."""
    parts = [(root, whole), *whole.elsewhere]
    offered = {Place(at, root).hunk_id(hunk.id) for at, part in parts for hunk in part.hunks}
    full = []
    for start in typed:
        found = sorted(id for id in offered if start and id.startswith(start))
        if len(found) > 1:
            raise BadInput(
                f"{start} could be hunk {' or '.join(found)}. Nothing was written.",
                hint="Give more of the id.",
            )
        full += found or [start]
    return [*dict.fromkeys(full)]

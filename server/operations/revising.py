"""Making one plan from another: again, with other choices, or with some of it left out."""

from collections.abc import Iterable, Iterator

from agent_time_machine.server.operations import Job, run
from agent_time_machine.server.operations.plans import keep, succeed
from agent_time_machine.server.operations.requests import (
    REQUESTS,
    Check,
    LeaveOut,
    PlanAgain,
    Redo,
    Request,
    Restore,
    Undo,
)
from agent_time_machine.store.changes import OnConflict
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import is_folder
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.places import Place
from agent_time_machine.store.model.plans import Plan, Status, Step, StoredPlan
from agent_time_machine.store.plans.lookup import find_plan, spent
from agent_time_machine.store.plans.spanning import narrow_all
from agent_time_machine.store.plans.splitting import can_split, without_hunks


@PlanAgain.handler
def plan_again(job: Job, wish: PlanAgain) -> str:
    earlier = _stored(job, wish.plan_id)
    if (request := _request_of(earlier)) is None:
        raise BadInput(
            f"What plan {earlier.id} was asked for is not kept.",
            hint="Ask for it again where it was made.",
        )
    request = request.but(force=wish.force)
    if isinstance(request, Restore) and wish.ignored is not None:
        request = request.but(ignored=wish.ignored)
    if isinstance(request, Undo) and wish.git is not None:
        request = request.but(git=wish.git and not request.hunks)
    if isinstance(request, Undo | Redo):
        decisions = [
            *_decisions(job, earlier.plan, wish.kept, OnConflict.MINE),
            *_decisions(job, earlier.plan, wish.overridden, OnConflict.OVERRIDE),
        ]
        request = request.but(reach=wish.reach, decisions=decisions)
        if wish.hunks:
            request = request.but(hunks=wish.hunks, conflicts="leave")
    plan_id = run(request, job)
    with job.handle.use() as tracker:
        return succeed(tracker, earlier, plan_id)


@LeaveOut.handler
def leave_out(job: Job, wish: LeaveOut) -> str:
    earlier = _stored(job, wish.plan_id)
    if earlier.status is Status.APPLIED:
        raise spent(earlier.id)
    # Otherwise the part could hold what the whole did not show.
    run(Check(plan_id=earlier.id), job)
    plan, left_paths = earlier.plan, set(wish.paths)
    request = _request_of(earlier)
    if isinstance(request, Undo | Redo):
        plan = _with_fewer_hunks(job, plan, request, wish)
        left_paths -= {place.outer(h.path) for place, part in _parts(job, plan) for h in part.hunks}
    picked = [path for path in _choosable(job, plan) if path not in left_paths]
    if not left_paths.isdisjoint(_choosable(job, plan)):
        plan = narrow_all(plan, str(job.root), picked)
    with job.handle.use() as tracker:
        tracker.workspace.plans.renew(earlier.id)
        if can_split(earlier.plan):
            left_hunks: dict[bytes, set[str]] = {}
            for path, id in wish.hunks:
                left_hunks.setdefault(path, set()).add(id)
            plan = without_hunks(tracker, plan, left_hunks)
        return succeed(tracker, earlier, keep(tracker, plan))


def _with_fewer_hunks(job: Job, whole: Plan, request: Undo | Redo, wish: LeaveOut) -> Plan:
    """The planner knows which hunks need each other, and what is left to undo afterwards."""
    left_paths, left_ids = set(wish.paths), {id for _, id in wish.hunks}
    offered = {
        place.hunk_id(hunk.id): place.outer(hunk.path)
        for place, part in _parts(job, whole)
        for hunk in part.hunks
    }
    chosen = [id for id, path in offered.items() if id not in left_ids and path not in left_paths]
    if len(chosen) == len(offered):
        return whole
    part = Plan(whole.title)
    if chosen:
        # A conflict that is not chosen would not be reported, or get its markers.
        chosen += [id for c in whole.clashes if c.path not in left_paths for id in c.hunks]
        part = _stored(job, run(request.but(hunks=chosen, git=False), job)).plan
    of_git = {
        place.outer(c.path) for place, one in _parts(job, whole) if one.git for c in one.git.changes
    }
    steps = _steps(job, part)
    # Hunks go without git's own state, so that has to be picked from the whole, with whole files.
    if of_git - left_paths and steps.items() <= _steps(job, whole).items():
        return narrow_all(whole, str(job.root), [*steps, *of_git])
    return part


def _stored(job: Job, plan_id: str) -> StoredPlan:
    with job.handle.use() as tracker:
        return find_plan(tracker.workspace, plan_id)


def _request_of(stored: StoredPlan) -> Request[str] | None:
    if stored.request is None:
        return None
    return REQUESTS[stored.request["operation"]](**stored.request["arguments"])


def _parts(job: Job, plan: Plan) -> list[tuple[Place, Plan]]:
    here = str(job.root)
    return [(Place(root, here), part) for root, part in [(here, plan), *plan.elsewhere]]


def _steps(job: Job, plan: Plan) -> dict[bytes, Step]:
    return {place.outer(s.path): s for place, part in _parts(job, plan) for s in part.steps}


def _choosable(job: Job, plan: Plan) -> Iterator[bytes]:
    """A new folder comes only with what is chosen in it."""
    for place, part in _parts(job, plan):
        filled = {paths.split(step.path)[0] for step in part.steps if step.path}
        new = {s.path for s in part.steps if is_folder(s.wanted) and s.expected is None}
        carried = new & filled
        yield from (place.outer(path) for path in part.paths if path not in carried)


def _decisions(
    job: Job, plan: Plan, conflicts: Iterable[tuple[bytes, int]], how: OnConflict
) -> Iterator[tuple[bytes, str, str]]:
    """By hunk where there is one, since a line's number does not outlast an edit above it."""
    hunks: dict[tuple[bytes, int], list[str]] = {}
    for place, part in _parts(job, plan):
        for clash in part.clashes:
            hunks.setdefault((place.outer(clash.path), clash.line), []).extend(clash.hunks)
    for path, line in conflicts:
        yield from ((path, id, how.value) for id in hunks.get((path, line), ()))
        if not line:
            yield path, "", how.value

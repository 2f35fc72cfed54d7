"""From a request for an undo to the work that it means, and the plan for exactly that work."""

from collections.abc import Callable, Sequence

from agent_time_machine.store.history import elsewhere, ownership, selection
from agent_time_machine.store.history.branches import refuse_other_branch
from agent_time_machine.store.history.newest import Asked, NewestWork
from agent_time_machine.store.history.points import Point, resolve
from agent_time_machine.store.history.selection import Selection
from agent_time_machine.store.ledger.queries import Changed, RunQuery, SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.places import Place, is_outside
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.model.timeline import Call, Cause, Snapshot, Standing
from agent_time_machine.store.scanning.sqlite_files import with_logs
from agent_time_machine.store.workspace import Workspace

Planner = Callable[[Selection], Plan]


def plan_chosen(workspace: Workspace, asked: Asked, planner: Planner) -> Plan:
    if asked.ids:
        return _plan(workspace, asked, [resolve(workspace, id) for id in asked.ids], planner)
    newest = NewestWork(workspace, asked)
    for snapshot in newest.snapshots():
        plan = _plan(workspace, asked, [Point(snapshot, False)], planner)
        if not plan.is_empty or asked.scope != "call":
            since = selection.moved_since(workspace, snapshot.seq, asked.paths)
            own = {call.id for call in _calls(workspace, snapshot, asked)}
            since += ownership.in_doubt_since(workspace, snapshot.seq, asked.paths, own)
            parts = [plan, *(part for _, part in plan.elsewhere)]
            if plan.falls_short and not (plan.writes or any(one.conflicts for one in parts)):
                # What was never saved cannot come back, so asking again would end here for ever.
                since += (newest.hint_before(snapshot),)
            return plan._replace(warnings=tuple(dict.fromkeys([*since, *plan.warnings])))
        told = (*plan.warnings, *(one for _, part in plan.elsewhere for one in part.warnings))
        if any(getattr(one, "kind", "") == Warn.GIT_ADDITIONS_STAY.name for one in told):
            raise newest.only_added_to_git(snapshot)
        if not _was_taken_back(workspace, snapshot, asked.paths):
            raise BadInput(
                f"Nothing of the newest call, {selection.described(workspace, snapshot)}, is left "
                f"to take back{' in those paths' if asked.paths else ''}.",
                hint=newest.hint_before(snapshot),
            )
    _refuse_outside(workspace, asked.paths, "no call that is left to undo changed it")
    passed_over = selection.moved_since(workspace, 0, asked.paths)
    passed_over += ownership.in_doubt_since(workspace, 0, asked.paths)
    raise BadInput(
        f"There is no call left to undo{' in those paths' if asked.paths else ''}.",
        hint=passed_over[0] if passed_over else Hint.NOTHING_TO_UNDO(),
    )


def _plan(workspace: Workspace, asked: Asked, points: Sequence[Point], planner: Planner) -> Plan:
    selected = selection.together(
        [selection.around(workspace, point, asked.scope, git=asked.git) for point in points]
    )
    if not asked.force:
        refuse_other_branch(workspace, selected.snapshots)
    calls = [call for point in points for call in _calls(workspace, point.snapshot, asked)]
    selected = ownership.with_ignored_files(workspace, selected)
    plan = planner(ownership.with_changes_in_doubt(workspace, selected, calls, asked.paths))
    _refuse_untouched_paths(workspace, asked, points, calls, selected, plan)
    return plan


def _calls(workspace: Workspace, snapshot: Snapshot, asked: Asked) -> list[Call]:
    """All the calls of the work, with those that have no snapshot."""
    call = snapshot.call
    if call is None or asked.scope == "call":
        return [call] if call else []
    runs = workspace.runs.where(RunQuery(agent=call.agent, session=call.session))
    if asked.scope == "subagent":
        return [run.call for run in runs if run.call.subagent == call.subagent]
    return [run.call for run in runs if asked.scope == "session" or run.call.turn == call.turn]


def _refuse_untouched_paths(
    workspace: Workspace,
    asked: Asked,
    points: Sequence[Point],
    calls: Sequence[Call],
    selected: Selection,
    plan: Plan,
) -> None:
    """A path counts if the work changed it, or if the plan has followed the work there."""
    planned = plan.paths
    planned += [change.path for one in selected.snapshots for change in one.git_changes]
    for root, part in plan.elsewhere if asked.paths else ():
        planned += map(Place(root, str(workspace.root)).outer, part.paths)
    ids, call_ids = {point.snapshot.id for point in points}, {call.id for call in calls}
    restores = {point.snapshot.plan for point in points} - {""}

    def is_touched(path: bytes) -> bool:
        if any(paths.within(one, [path]) for one in planned):
            return True
        if any(any(elsewhere.changing(workspace, one, [path])) for one in selected.snapshots):
            return True
        changed = Changed(within=[path], exactly=with_logs([path]))
        return any(
            one.id in ids
            or one.plan in restores
            or (one.call.id if one.call else one.during) in call_ids
            for one in workspace.snapshots.where(SnapshotQuery(changed=changed))
        )

    if untouched := [path for path in asked.paths if not is_touched(path)]:
        _refuse_outside(workspace, untouched, "that work did not change it")
        first = points[0].snapshot.id
        work = first if asked.scope == "call" and len(points) == 1 else "That work"
        raise BadInput(
            f"{work} did not change {paths.some_names(untouched)}. Nothing was written.",
            hint=Hint.SEE_CHANGED_PATHS(first),
        )


def _refuse_outside(workspace: Workspace, chosen: Sequence[bytes], why: str) -> None:
    if (path := next(filter(is_outside, chosen), None)) is not None:
        raise BadInput(
            f"{paths.path_text(path)} is outside the workspace {workspace.root}, and {why}.",
            hint=Hint.PATH_OUTSIDE(),
        )


def _was_taken_back(workspace: Workspace, snapshot: Snapshot, chosen: Sequence[bytes]) -> bool:
    """Whether undos or restores, a few paths at a time, are why nothing of the call is left.

    If a person took it out by hand, they may still think of it as the newest call.
    """
    others = elsewhere.changing(workspace, snapshot, chosen)
    if any(other.snapshots.standing(part.id) is not Standing.STANDING for other, part in others):
        return True
    rows = [
        row for top in chosen or [b""] for row in workspace.snapshots.changes(snapshot, under=top)
    ]
    if not rows and elsewhere.roots_of(snapshot):
        return False
    own = Changed(exactly=[row.path for row in rows])
    restores = SnapshotQuery(after_seq=snapshot.seq, causes=[Cause.RESTORE], changed=own)
    return next(selection.standing(workspace, restores), None) is not None

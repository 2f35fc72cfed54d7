"""Plans that go back to a state: the whole workspace, some paths, or a copy elsewhere."""

from collections.abc import Sequence
from functools import partial

from agent_time_machine.store.history.points import Point
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model.entries import ROUTINE_GAPS, Entry, Kind, Reason, is_sealed
from agent_time_machine.store.model.errors import BadInput, NeedsForce
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import path_text, some_names
from agent_time_machine.store.model.plans import Plan, TakenBack
from agent_time_machine.store.model.timeline import SOME, Cause, Position, Snapshot
from agent_time_machine.store.objects.trees import unlisted
from agent_time_machine.store.plans.destinations import problem_with_destination
from agent_time_machine.store.plans.draft import Draft, Want, drafted, left_out, stays_out
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.scanning.sqlite_files import with_logs


def plan_restore(
    tracker: Tracker,
    present: Entry | None,
    point: Point,
    chosen: Sequence[bytes] = (),
    *,
    ignored: bool = False,
    force: bool = False,
    foreign: bool = False,
) -> Plan:
    """A `foreign` point is on another timeline, so nothing on this one comes after it."""
    chosen = () if b"" in chosen else chosen
    later = [] if foreign else _later(tracker, point)
    warnings = _surroundings(tracker, point, later, whole=not chosen, force=force)

    def make(draft: Draft) -> Plan:
        draft.warnings += warnings
        _want_state(draft, point, chosen, ignored)
        finish = partial(draft.finish, _title("restore", point, chosen), replace_parents=True)
        then = point.snapshot.git_before if point.before else point.snapshot.git_after
        known = Known.load(tracker.workspace)
        if foreign or not then or known is None or then == known.state:
            return finish()
        from agent_time_machine.store.plans.git.restoring import plan_with_git

        return plan_with_git(draft, then, known.state, chosen, finish)

    plan = drafted(tracker, present, make, force=force)
    if plan.is_empty and not foreign:
        return plan._replace(
            warnings=(*plan.warnings, Warn.ALREADY_RESTORED(point.id, point.snapshot.id))
        )
    undone = [one.id for one in later if not _stays_in_git(one)]
    return _in_part(tracker, plan, undone) if chosen else _undoing(tracker, plan, undone)


def _stays_in_git(snapshot: Snapshot) -> bool:
    """A restore brings back what git has lost, and leaves its other changes."""
    is_git_alone = snapshot.changes_git and snapshot.before == snapshot.after
    return is_git_alone and not any(one.loses_history for one in snapshot.git_changes)


def _in_part(tracker: Tracker, plan: Plan, later: Sequence[str]) -> Plan:
    """A restore of some paths leaves each snapshot that changed one of them partly undone."""
    query = SnapshotQuery(changed=Changed(exactly=[step.path for step in plan.steps]))
    touched = {o.id for o in tracker.workspace.snapshots.outlines(query)} if plan.steps else ()
    return plan._replace(taken_back=tuple(TakenBack(id, SOME) for id in later if id in touched))


def _undoing(tracker: Tracker, plan: Plan, later: Sequence[str]) -> Plan:
    """A snapshot that changed a path which conflicts is only partly undone."""
    changed = Changed(exactly=with_logs(path for path, _ in plan.conflicts))
    query = SnapshotQuery(changed=changed)
    stuck = {o.id for o in tracker.workspace.snapshots.outlines(query)} if plan.conflicts else ()
    return plan._replace(
        undoes=tuple(id for id in later if id not in stuck),
        taken_back=tuple(TakenBack(id, SOME) for id in later if id in stuck),
    )


def plan_copy(
    tracker: Tracker, point: Point, chosen: Sequence[bytes], destination: bytes, *, ignored: bool
) -> Plan:
    check_destination(tracker, destination)
    draft = Draft(tracker, None, copy=True)
    _want_state(draft, point, () if b"" in chosen else chosen, ignored)
    plan = draft.finish(_title("copy", point, chosen))
    return plan._replace(destination=destination, steps=tuple(s for s in plan.steps if s.path))


def check_destination(tracker: Tracker, destination: bytes) -> None:
    if problem := problem_with_destination(tracker.workspace.home, destination):
        raise BadInput(
            f"{path_text(destination)} {problem}; nothing was written.",
            hint=Hint.EMPTY_DESTINATION(),
        )


def _want_state(draft: Draft, point: Point, chosen: Sequence[bytes], ignored: bool) -> None:
    trees = draft.trees
    target = trees.root(point.state)
    skipped = []
    for top in chosen or (b"",):
        now, then = draft.now(top), trees.lookup(target, top)
        if chosen and now is None and then is None:
            raise BadInput(
                f"{path_text(top)} is neither in {point.id} nor in the workspace.",
                hint=Hint.CHECK_PATH(),
            )
        if chosen and then is not None and then.kind is Kind.GAP:
            draft.gaps[top] = then
            continue
        asked_for = ignored or (bool(chosen) and stays_out(now, then))
        for path, on_disk, wanted in trees.diff(now, then, top):
            reason = wanted and wanted.reason
            # Naming a folder brings back what is missing from it, which overwrites nothing.
            credential = reason is Reason.CREDENTIAL or is_sealed(wanted)
            missing = on_disk is None and (bool(chosen) or credential)
            if stays_out(on_disk, wanted) and not (asked_for or missing):
                if wanted is not None and wanted.is_content and not _same_bytes(on_disk, wanted):
                    skipped.append(path)
                continue
            if rest := unlisted(wanted):
                assert wanted is not None
                if on_disk is None or reason not in ROUTINE_GAPS:
                    draft.lost(path, wanted if wanted.kind is Kind.GAP else rest)
            if wanted is None or wanted.kind is not Kind.GAP:
                draft.want(path, Want(wanted, target))
    draft.warnings += [Warn.IGNORED_NOT_RESTORED(*some) for some in left_out(skipped)]


def _same_bytes(on_disk: Entry | None, wanted: Entry) -> bool:
    return on_disk is not None and (on_disk.mark or on_disk.oid) == (wanted.mark or wanted.oid)


def _later(tracker: Tracker, point: Point) -> list[Snapshot]:
    first = point.snapshot.seq + (not point.before)
    later = tracker.workspace.snapshots.where(SnapshotQuery(after_seq=first - 1))
    return [snapshot for snapshot in later if snapshot.cause is not Cause.SAFETY]


def _surroundings(
    tracker: Tracker, point: Point, later: list[Snapshot], *, whole: bool, force: bool
) -> list[Message]:
    """Warnings of what else has changed since the point. Some of it stops a whole restore."""
    workspace, warnings = tracker.workspace, []
    if workspace.registration.replaced_at > point.snapshot.time:
        warnings.append(Warn.FOLDER_REPLACED(str(workspace.root), point.id))
    repository = tracker.rules.repository()
    then = point.snapshot
    if point.before and then.git_move:
        then = workspace.snapshots.before(then.seq) or then
    old, now = then.position, repository.position() if repository else Position()
    # A branch that was made here and then left has this HEAD, and other files.
    if not (whole and now.head and old.head) or (old.head, old.branch) == (now.head, now.branch):
        return warnings
    git_move = _lasting_move(tracker, later)
    if git_move is not None and not force:
        there = f"That is on {old.branch}. " if old.branch not in ("", now.branch) else ""
        raise NeedsForce(
            f"{there}Your repository has moved since {point.id} (git: {git_move.git_move}), so "
            "this would put old files over the present checkout. Nothing was written.",
            hint=Hint.REPOSITORY_MOVED(),
        )
    return warnings if old.head == now.head else [*warnings, Warn.HEAD_MOVED(old.head, now.head)]


def _lasting_move(tracker: Tracker, later: list[Snapshot]) -> Snapshot | None:
    """The newest of git's moves, unless each was followed by one that brought the files back."""
    moves = [snapshot for snapshot in later if snapshot.git_move]
    left: Entry | None = None
    for move in reversed(moves):
        left = left or tracker.trees.root(move.before)
        changes = tracker.trees.diff(left, tracker.trees.root(move.after))
        if move.before != move.after and all(change.ignored for change in changes):
            left = None
    return moves[0] if left else None


def _title(verb: str, point: Point, chosen: Sequence[bytes]) -> str:
    return f"{verb} {some_names([*chosen]) or 'everything'} as at {point.id}"

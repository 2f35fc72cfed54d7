"""The snapshots of one call, subagent, prompt or session, and those that a redo means."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from agent_time_machine.store.history.elsewhere import changing, standing_of
from agent_time_machine.store.history.git_moves import is_passed_over, rewritten_branch
from agent_time_machine.store.history.points import Point
from agent_time_machine.store.history.transfers import Transfers
from agent_time_machine.store.ledger.queries import Changed, How, RunQuery, SnapshotQuery
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.model.places import Place
from agent_time_machine.store.model.plans import Status
from agent_time_machine.store.model.timeline import Cause, Effect, Snapshot, Standing
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace

Scope = Literal["call", "turn", "session", "subagent"]

_TITLE_LENGTH = 60
_FILES_LOOKED_AT = 20
_PASSED_OVER_NAMED = 3
_RESTORES = SnapshotQuery(causes=[Cause.RESTORE])


class Selection(NamedTuple):
    title: str
    # Newest first.
    snapshots: list[Snapshot]
    warnings: tuple[Message, ...] = ()
    # Files that go back although git ignores them, such as a database that a test run emptied.
    ignored: tuple[bytes, ...] = ()


def around(workspace: Workspace, point: Point, scope: Scope, *, git: bool = False) -> Selection:
    """The snapshot's call, subagent, turn or session. With `git`, switches and pulls are too."""
    snapshot = point.snapshot
    if point.before:
        raise BadInput(
            f"{point.id} is a state, and undo takes back a change.",
            hint=Hint.UNDO_OR_RESTORE(snapshot.id, point.id),
        )
    if snapshot.cause is Cause.SAFETY:
        raise BadInput(
            f"{snapshot.id} is a safety snapshot, which changed nothing.",
            hint=Hint.REDO_OR_RESTORE(snapshot.id),
        )
    call = snapshot.call
    if scope == "call":
        selection = _whole_call(workspace, snapshot)
        if standing_of(workspace, snapshot) is Standing.UNDONE:
            return selection._replace(warnings=(Warn.ALREADY_UNDONE(snapshot.id),))
        return selection
    query = work_of(snapshot, scope)
    assert call is not None
    title = f"undo {call.agent}'s session {shortened(call.session)}"
    if scope == "turn":
        prompt = Privacy(workspace).fingerprints.masked(call.prompt)
        title = f'undo the work for "{shortened(prompt)}"' if prompt else "undo a turn"
    elif scope == "subagent" and call.subagent:
        title = f"undo the work of the subagent {shortened(call.subagent.name or call.subagent.id)}"
    found = list(standing(workspace, query))
    passed = {one.id: one for one in _passed_over(workspace, found, git=git)}
    skipped = _skipped(passed.values())
    warnings = (*skipped, *_wrote_elsewhere(workspace, query))
    if found and follows_pruned(workspace, found[-1]):
        warnings += (Warn.HISTORY_PRUNED(found[-1].id),)
    return Selection(title, [one for one in found if one.id not in passed], warnings)


def work_of(snapshot: Snapshot, scope: Scope) -> SnapshotQuery:
    """Finds all the snapshots of its call, subagent, turn or session, undone or not."""
    call = snapshot.call
    if call is None:
        raise BadInput(
            f"{snapshot.id} was not made by an agent's call, so it has no {scope}.",
            hint=Hint.UNDO_ALONE(snapshot.id),
        )
    if scope == "subagent" and call.subagent is None:
        raise BadInput(
            f"{snapshot.id} was made by {call.agent}'s main conversation, not by a subagent.",
            hint=Hint.UNDO_ALONE(snapshot.id),
        )
    return SnapshotQuery(
        agent=call.agent,
        session=call.session,
        turn=call.turn if scope == "turn" else None,
        call=call.id if scope == "call" else None,
        subagent=call.subagent.id if call.subagent and scope == "subagent" else None,
    )


def _passed_over(workspace: Workspace, work: Sequence[Snapshot], *, git: bool) -> list[Snapshot]:
    """Work that goes back along with a branch's files needs all its switches to go back too."""
    passed = [one for one in work if is_passed_over(workspace, one, git=git)]
    ids = {one.id for one in passed}
    needs_them = any(one.is_switch or rewritten_branch(one) for one in work if one.id not in ids)
    return [] if needs_them and all(one.is_switch for one in passed) else passed


def together(selections: Sequence[Selection]) -> Selection:
    """Several pieces of work as one. They may overlap."""
    snapshots = {one.seq: one for selected in selections for one in selected.snapshots}
    titles = dict.fromkeys(selected.title for selected in selections)
    first, *others = titles
    return Selection(
        ", ".join([first, *(title.removeprefix("undo ") for title in others)]),
        [snapshots[seq] for seq in sorted(snapshots, reverse=True)],
        tuple(dict.fromkeys(one for selected in selections for one in selected.warnings)),
    )


def is_uncertain(workspace: Workspace, snapshot: Snapshot) -> bool:
    """Whether someone else may have made it. A command that is still open may never have run."""
    call = snapshot.call
    if snapshot.uncertain or call is None or call.effect is not Effect.SHELL:
        return snapshot.uncertain
    run = workspace.runs.get(call.id) if call.exit_status is None else None
    return run is not None and run.ended is None


def last_restore(workspace: Workspace) -> Selection:
    for snapshot in standing(workspace, _RESTORES):
        stored = workspace.plans.get(snapshot.plan) if snapshot.interrupted else None
        unfinished = stored is not None and stored.status is Status.INTERRUPTED
        # A rename of what is not saved may leave both states the same.
        has_written = snapshot.before != snapshot.after or snapshot.changes_git
        has_written = has_written or not all(map(workspace.snapshots.undone, snapshot.copies))
        has_written = has_written or bool(Transfers(workspace, snapshot).moves)
        if unfinished or ((has_written or snapshot.elsewhere) and not snapshot.is_redo):
            return _whole_call(workspace, snapshot)
    raise BadInput(
        "There is no restore or undo to take back.",
        hint=Hint.NOTHING_TO_REDO(),
    )


def undone_call(workspace: Workspace, point: Point) -> Selection:
    """The call that a redo is to bring back."""
    snapshot, parts = point.snapshot, around(workspace, point, "call").snapshots
    if all(standing_of(workspace, part) is Standing.STANDING for part in parts):
        raise BadInput(
            f"{snapshot.id} has not been undone, so there is nothing to bring back.",
            hint=Hint.NOTHING_TO_REDO(),
        )
    return Selection(f"redo {described(workspace, snapshot)}", parts)


def moved_since(
    workspace: Workspace, seq: int, chosen: Sequence[bytes] = ()
) -> tuple[Message, ...]:
    """A bare undo passes over a switch, a pull or a rebase."""
    changed = Changed(within=chosen, how=How.ON_DISK)
    moves = SnapshotQuery(after_seq=seq, git_move=True, changed=changed)
    return _skipped(islice(standing(workspace, moves), _PASSED_OVER_NAMED))


def _skipped(git_moves: Iterable[Snapshot]) -> tuple[Message, ...]:
    moves = ", ".join(f"{one.id} ({one.git_move})" for one in git_moves)
    return (Warn.GIT_MOVES_SKIPPED(moves),) if moves else ()


def _whole_call(workspace: Workspace, snapshot: Snapshot) -> Selection:
    """A long call, or a restore that was cut short, can have several snapshots."""
    where = workspace.snapshots.where
    if call := snapshot.call:
        parts = list(where(SnapshotQuery(session=call.session, call=call.id)))
        return Selection(f"undo {described(workspace, snapshot)}", parts)
    if snapshot.cause is Cause.RESTORE:
        parts = [one for one in where(_RESTORES) if one.plan == snapshot.plan]
        if copies := [id for one in parts for id in one.copies]:
            parts = [*where(SnapshotQuery(ids=[*copies, *(one.id for one in parts)]))]
        return Selection(f"take back {snapshot.id} ({shortened(snapshot.title)})", parts)
    return Selection(f"undo {snapshot.id} (outside change)", [snapshot])


def described(workspace: Workspace, snapshot: Snapshot) -> str:
    """Its id, with its call's command, or tool and files."""
    if snapshot.call is None:
        return snapshot.id
    call = public_call(Privacy(workspace), snapshot.call)
    words = call.command or f"{call.tool} {_files(workspace, snapshot)}"
    return f"{snapshot.id} ({shortened(words)})"


def _files(workspace: Workspace, snapshot: Snapshot) -> str:
    rows = workspace.snapshots.changes(snapshot, _FILES_LOOKED_AT)
    names = [path_text(row.path) for row in rows if row.kind != "folder"]
    for other, part in changing(workspace, snapshot):
        place = Place(str(other.root), str(workspace.root))
        rows = other.snapshots.changes(part, _FILES_LOOKED_AT)
        names += [path_text(place.outer(row.path)) for row in rows if row.kind != "folder"]
    return ", ".join(names[:2]) + " and more" * (len(names) > 2)


def _wrote_elsewhere(workspace: Workspace, work: SnapshotQuery) -> list[Message]:
    """Calls of this work that wrote only elsewhere, and have no snapshot here to lead there."""
    runs = workspace.runs.where(RunQuery(session=work.session, changed=False, wrote_elsewhere=True))
    calls = (run.call for run in runs if work.turn in (None, run.call.turn))
    own = (one for one in calls if work.subagent in (None, one.subagent and one.subagent.id))
    roots = (root for one in own for root in one.elsewhere)
    return [Warn.OTHER_CALL_WROTE_ELSEWHERE(root) for root in dict.fromkeys(roots)]


def follows_pruned(workspace: Workspace, snapshot: Snapshot) -> bool:
    snapshots, seq = workspace.snapshots, snapshot.seq
    earlier = snapshots.at(seq - 1) or snapshots.newest(SnapshotQuery(before_seq=seq, by_call=True))
    return seq > 1 and earlier is None


def standing(workspace: Workspace, query: SnapshotQuery) -> Iterator[Snapshot]:
    """Those that have not been taken back whole, newest first."""
    found = workspace.snapshots.where(query, page=20)
    return (one for one in found if standing_of(workspace, one) is not Standing.UNDONE)


def shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _TITLE_LENGTH else line[: _TITLE_LENGTH - 1] + "…"

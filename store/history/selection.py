"""Which snapshots an undo or a redo means."""

import time
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from agent_time_machine.store.history.points import Point
from agent_time_machine.store.ledger.queries import Changed, How, RunQuery, SnapshotQuery
from agent_time_machine.store.model.entries import is_folder, is_ignored
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.model.plans import Status
from agent_time_machine.store.model.timeline import Call, Cause, Effect, Snapshot
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.scanning.sqlite_files import with_logs
from agent_time_machine.store.workspace import Workspace

Scope = Literal["call", "turn", "session"]

_ACTIVE_SECONDS = 30 * 60
_TITLE_LENGTH = 60
_FILES_LOOKED_AT = 20
_PASSED_OVER_NAMED = 3
_RESTORES_LOOKED_AT = 20
_RESTORES = SnapshotQuery(causes=[Cause.RESTORE])


class SeveralSessions(BadInput):
    def __init__(self, sessions: list[tuple[str, str, str, float]]) -> None:
        """Each is an agent, its session, and the call that an undo would take, with its time."""
        calls = "; ".join(f"{agent}'s last call is {call}" for agent, _, call, _ in sessions)
        super().__init__(
            f"More than one session is at work here: {calls}.",
            hint=Hint.NAME_THE_SNAPSHOT(),
        )
        self.sessions = sessions


class Selection(NamedTuple):
    title: str
    # Newest first.
    snapshots: list[Snapshot]
    warnings: tuple[Message, ...] = ()


def left_over(workspace: Workspace) -> dict[str, tuple[bytes, ...]]:
    """For each snapshot that a session's newest undo took back, the conflicts that are still open.

    Whoever asks again, with force, means those, and not the work before them.
    """
    found: dict[str, tuple[bytes, ...]] = {}
    settled: set[bytes] = set()
    sessions = set()
    for restore in islice(_standing(workspace, _RESTORES), _RESTORES_LOOKED_AT):
        if (stored := workspace.plans.get(restore.plan)) is None:
            break
        taken = workspace.snapshots.get(restore.undoes[0]) if restore.undoes else None
        # Restores and outside changes have no session, and each kind counts as one.
        whose = taken and (taken.call.session if taken.call else (taken.cause,))
        if taken and whose not in sessions:
            sessions.add(whose)
            if still := tuple(path for path, _ in stored.plan.conflicts if path not in settled):
                found |= dict.fromkeys(restore.undoes, still)
        if not restore.undoes:
            settled.update(step.path for step in stored.plan.steps)
    return found


def around(
    workspace: Workspace, point: Point, scope: Scope, again: Container[str] = ()
) -> Selection:
    """The snapshot's call, turn or session. Those in `again` count, though they were undone."""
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
        if workspace.snapshots.undone(snapshot.id) and snapshot.id not in again:
            return selection._replace(warnings=(Warn.ALREADY_UNDONE(snapshot.id),))
        return selection
    if call is None:
        raise BadInput(
            f"{snapshot.id} was not made by an agent's call, so it has no {scope}.",
            hint=Hint.UNDO_ALONE(snapshot.id),
        )
    turn = call.turn if scope == "turn" else None
    title = f"undo {call.agent}'s session {_short(call.session)}"
    if scope == "turn":
        prompt = Privacy(workspace).fingerprints.masked(call.prompt)
        title = f'undo the work for "{_short(prompt)}"' if prompt else "undo a turn"
    query = SnapshotQuery(agent=call.agent, session=call.session, turn=turn)
    standing = list(_standing(workspace, query, again))
    skipped = _skipped(one for one in standing if one.git_move)
    warnings = (*skipped, *_wrote_elsewhere(workspace, call, turn=turn))
    if standing and _follows_pruned(workspace, standing[-1]):
        warnings += (Warn.HISTORY_PRUNED(standing[-1].id),)
    return Selection(title, [one for one in standing if not one.git_move], warnings)


def candidates(
    workspace: Workspace,
    scope: Scope,
    session: str | None,
    chosen: Sequence[bytes],
    again: Container[str] = (),
) -> Iterator[Selection]:
    """What an undo with no id could mean, likeliest first."""
    known = workspace.runs.sessions()
    if session is not None:
        names = {one.session for one in known if one.session.startswith(session)}
        if session not in names and len(names) != 1 and scope != "call":
            raise BadInput(
                f"{'More than one' if names else 'No'} session here is named {session!r}.",
                hint=Hint.SEE_SESSION(),
            )
        # A client may know its session by a name that its hooks do not use.
        session = session if session in names else names.pop() if len(names) == 1 else None
    query = SnapshotQuery(
        changed=Changed(within=chosen, how=How.ON_DISK),
        git_move=False,
        ignored_only=False,
        or_changed=_named_though_ignored(workspace, chosen),
    )
    if not known:
        if scope != "call":
            raise BadInput(
                f"No agent's calls are recorded here, so there is no {scope} to take back.",
                hint=Hint.UNDO_WITHOUT_CALLS(),
            )
        query = query._replace(causes=[Cause.OUTSIDE, Cause.MANUAL])
    elif session is not None:
        query = query._replace(session=session)
    else:
        query = query._replace(causes=[Cause.CALL])
        active = [
            (one.agent, one.session, described(workspace, newest), newest.time)
            for one in known
            if one.last_event > time.time() - _ACTIVE_SECONDS
            for newest in islice(
                _standing(workspace, query._replace(session=one.session), again), 1
            )
        ]
        if len(active) > 1:
            raise SeveralSessions(active)
    for snapshot in _standing(workspace, query, again):
        if scope == "call" and is_uncertain(workspace, snapshot):
            raise BadInput(
                f"It is not certain who made the newest change, {snapshot.id}.",
                hint=Hint.LOOK_THEN_UNDO(snapshot.id),
            )
        selected = around(workspace, Point(snapshot, False), scope, again)
        if scope == "call" and snapshot.call:
            later = _wrote_elsewhere(workspace, snapshot.call, since=snapshot.time)
            later += _changed_ignored(workspace, snapshot, query)
            selected = selected._replace(warnings=(*selected.warnings, *later))
        passed_over = (*selected.warnings, *moved_since(workspace, snapshot.seq, chosen))
        yield selected._replace(warnings=tuple(dict.fromkeys(passed_over)))


def is_uncertain(workspace: Workspace, snapshot: Snapshot) -> bool:
    """Whether someone else may have made it. A command that is still open may never have run."""
    call = snapshot.call
    if snapshot.uncertain or call is None or call.effect is not Effect.SHELL:
        return snapshot.uncertain
    run = workspace.runs.get(call.id) if call.exit_status is None else None
    return run is not None and run.ended is None


def last_restore(workspace: Workspace, again: Container[str] = ()) -> Selection:
    for snapshot in _standing(workspace, _RESTORES, again=again):
        stored = workspace.plans.get(snapshot.plan) if snapshot.interrupted else None
        unfinished = stored is not None and stored.status is Status.INTERRUPTED
        if unfinished or (not snapshot.is_redo and snapshot.before != snapshot.after):
            return _whole_call(workspace, snapshot)
    raise BadInput(
        "There is no restore or undo to take back.",
        hint=Hint.NOTHING_TO_REDO(),
    )


def moved_since(
    workspace: Workspace, seq: int, chosen: Sequence[bytes] = ()
) -> tuple[Message, ...]:
    """A bare undo passes over a switch, a pull or a rebase."""
    changed = Changed(within=chosen, how=How.ON_DISK)
    moves = SnapshotQuery(after_seq=seq, git_move=True, changed=changed)
    return _skipped(islice(_standing(workspace, moves), _PASSED_OVER_NAMED))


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
        return Selection(f"take back {snapshot.id} ({_short(snapshot.title)})", parts)
    return Selection(f"undo {snapshot.id} (outside change)", [snapshot])


def described(workspace: Workspace, snapshot: Snapshot) -> str:
    """Its id, with its call's command, or tool and files."""
    if snapshot.call is None:
        return snapshot.id
    call = public_call(Privacy(workspace), snapshot.call)
    words = call.command or f"{call.tool} {_files(workspace, snapshot)}"
    return f"{snapshot.id} ({_short(words)})"


def _files(workspace: Workspace, snapshot: Snapshot) -> str:
    rows = workspace.snapshots.changes(snapshot, _FILES_LOOKED_AT)
    names = [path_text(row.path) for row in rows if row.kind != "folder"]
    return ", ".join(names[:2]) + " and more" * (len(names) > 2)


def _changed_ignored(workspace: Workspace, taken: Snapshot, query: SnapshotQuery) -> list[Message]:
    """A bare undo passes over such a call. It may have fed a log, or emptied a database."""
    query = query._replace(after_seq=taken.seq, git_move=None, ignored_only=True, or_changed=None)
    own = taken.call and taken.call.id
    later = (one for one in _standing(workspace, query) if not one.call or one.call.id != own)
    return [
        Warn.IGNORED_CALL_SKIPPED(one.id, described(workspace, one), _files(workspace, one))
        for one in islice(later, _PASSED_OVER_NAMED)
        if one.call
    ]


def _wrote_elsewhere(
    workspace: Workspace, call: Call, *, turn: str | None = None, since: float = 0
) -> list[Message]:
    """Calls of the same session that have no snapshot here, since all they changed is not here."""
    query = RunQuery(ended_since=since, session=call.session, changed=False, wrote_elsewhere=True)
    runs = workspace.runs.where(query)
    roots = (root for run in runs if turn in (None, run.call.turn) for root in run.call.elsewhere)
    return [Warn.OTHER_CALL_WROTE_ELSEWHERE(bool(since), root) for root in dict.fromkeys(roots)]


def _follows_pruned(workspace: Workspace, snapshot: Snapshot) -> bool:
    snapshots, seq = workspace.snapshots, snapshot.seq
    earlier = snapshots.at(seq - 1) or snapshots.newest(SnapshotQuery(before_seq=seq, by_call=True))
    return seq > 1 and earlier is None


def _standing(
    workspace: Workspace, query: SnapshotQuery, again: Container[str] = ()
) -> Iterator[Snapshot]:
    found = workspace.snapshots.where(query, page=20)
    return (one for one in found if one.id in again or not workspace.snapshots.undone(one.id))


def _named_though_ignored(workspace: Workspace, chosen: Sequence[bytes]) -> Changed | None:
    """An undo passes over a change to ignored files alone, unless it names one of them."""
    head = workspace.snapshots.latest()
    entries = {path: workspace.trees.at(head.after, path) for path in chosen} if head else {}
    folders = [path for path, one in entries.items() if is_folder(one) and is_ignored(one)]
    return Changed(within=folders, exactly=with_logs(chosen)) if chosen else None


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _TITLE_LENGTH else line[: _TITLE_LENGTH - 1] + "…"

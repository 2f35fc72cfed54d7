"""From a request for a replay to the snapshots that it means."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.history import selection
from agent_time_machine.store.history.git_moves import moves_stash, only_moves_head, written_by_git
from agent_time_machine.store.history.relatives import Relatives
from agent_time_machine.store.history.selection import Scope
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.timeline import Cause, Snapshot, Standing
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace


class Chosen(NamedTuple):
    source: Workspace
    title: str
    # Oldest first. None of them stands here yet.
    snapshots: list[Snapshot]
    warnings: tuple[Message, ...] = ()


def choose(relatives: Relatives, id: str | None, scope: Scope, session: str | None) -> Chosen:
    """With no `id`, the work is found from the newest call of `session`."""
    source, snapshot = _named(relatives, id) if id else _newest_of(relatives, session or "")
    if scope != "call":
        query = selection.work_of(snapshot, scope)
    elif snapshot.call:
        query = SnapshotQuery(session=snapshot.call.session, call=snapshot.call.id)
    else:
        query = SnapshotQuery(ids=[snapshot.id])
    found, warnings = [*source.snapshots.where(query)][::-1], []
    if moves := [s for s in found if scope != "call" and (only_moves_head(s) or moves_stash(s))]:
        found = [one for one in found if one not in moves]
        warnings.append(Warn.GIT_MOVES_NOT_REPLAYED(", ".join(map(written_by_git, moves))))
    if any(one.changes_git for one in found):
        warnings.append(Warn.GIT_NOT_REPLAYED())
    is_here = source is relatives.here
    meant = found if is_here else _as_it_stands(source, found)
    present = {*_originals_in(relatives.here, found)}
    new = [one for one in meant if original_of(one) not in present]
    if meant and not new:
        warnings = [Warn.ALREADY_HERE()]
    title = f"replay {_described(source, snapshot, scope)}"
    return Chosen(source, title if is_here else f"{title} from {source.root}", new, (*warnings,))


def original_of(snapshot: Snapshot) -> str:
    return snapshot.copy_of or snapshot.id


def _named(relatives: Relatives, id: str) -> tuple[Workspace, Snapshot]:
    source, point = relatives.resolve(id)
    if point.before or point.snapshot.cause is Cause.SAFETY:
        raise BadInput(
            f"{point.id} is a state, and replay brings a change.",
            hint=f"Name the change itself: {point.snapshot.id}."
            if point.before
            else Hint.SEE_IDS(),
        )
    if point.snapshot.cause is Cause.RESTORE and point.snapshot.copies:
        raise BadInput(
            f"{point.id} only ends a replay.",
            hint=f"Name one of the calls that it brought, such as {point.snapshot.copies[-1]}.",
        )
    return source, point.snapshot


def _newest_of(relatives: Relatives, typed: str) -> tuple[Workspace, Snapshot]:
    """A session that was replayed is in several workspaces. It counts where it did the work."""
    found = [
        (workspace, newest)
        for workspace in relatives.all()
        for one in workspace.snapshots.sessions()
        if one.session.startswith(typed)
        and (newest := workspace.snapshots.newest(SnapshotQuery(session=one.session)))
    ]
    found = [pair for pair in found if _session(pair[1]) == typed] or found
    if len(names := {_session(newest) for _, newest in found}) != 1:
        raise BadInput(
            f"{'More than one' if names else 'No'} session is named {typed[:80]!r}.",
            hint=Hint.SEE_ALL_SESSIONS(),
        )
    found = [pair for pair in found if not pair[1].copy_of] or found
    found = [pair for pair in found if pair[0] is not relatives.here] or found
    if len(found) > 1:
        places = ", ".join(f"{newest.id} in {workspace.root}" for workspace, newest in found)
        raise BadInput(
            "That session has worked in more than one workspace.",
            hint=f"Say which by giving an id as well: {places}.",
        )
    return found[0]


def _session(snapshot: Snapshot) -> str:
    return snapshot.call.session if snapshot.call else ""


def _as_it_stands(source: Workspace, found: Sequence[Snapshot]) -> list[Snapshot]:
    """Without what was undone there, unless all was. An undo of a few hunks joins the work."""
    states = {one.id: source.snapshots.standing(one.id) for one in found}
    left = [one for one in found if states[one.id] is not Standing.UNDONE]
    partly = {id for id, state in states.items() if state is Standing.PARTLY_UNDONE}
    query = SnapshotQuery(after_seq=left[0].seq if left else 0, causes=[Cause.RESTORE])
    for undo in selection.standing(source, query) if partly else ():
        targets = {target.partition(":")[0] for target in undo.taken_back}
        if targets & partly and targets <= {one.id for one in left}:
            left.append(undo)
    return sorted(left or found, key=lambda one: one.seq)


def _originals_in(here: Workspace, found: Sequence[Snapshot]) -> Iterator[str]:
    """The first ids of work that stands here whole, having been done here or replayed."""
    snapshots = here.snapshots

    def stands(id: str) -> bool:
        return snapshots.standing(id) is Standing.STANDING

    yield from (id for id in map(original_of, found) if snapshots.get(id) and stands(id))
    for replay in snapshots.where(SnapshotQuery(causes=[Cause.RESTORE])):
        if replay.originals and stands(replay.id):
            undone = (snapshots.get(id) for id in replay.copies if not stands(id))
            yield from set(replay.originals) - {one.copy_of for one in undone if one}


def _described(source: Workspace, snapshot: Snapshot, scope: Scope) -> str:
    call = snapshot.call
    if call is None or scope == "call":
        return selection.described(source, snapshot)
    if scope == "session":
        return f"{call.agent}'s session {selection.shortened(call.session)}"
    if scope == "subagent":
        return f"the work of {snapshot.id}'s subagent"
    prompt = Privacy(source).fingerprints.masked(call.prompt)
    return f'the work for "{selection.shortened(prompt)}"' if prompt else "a turn"

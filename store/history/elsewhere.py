"""What a call or an undo did in other workspaces.

Each workspace records its own part, under the id of the call or of the plan. The workspace where
the agent works lists the others, and has a snapshot of the call even if nothing changed in it.
"""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.ledger.queries import Changed, How, SnapshotQuery
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.model.places import Place
from agent_time_machine.store.model.timeline import Call, Cause, Snapshot, Standing
from agent_time_machine.store.privacy.recorded_commands import targets_of
from agent_time_machine.store.shell import cues
from agent_time_machine.store.workspace import Workspace

_MAY_MOVE_FAR = lazy_pattern(rf"(?:{cues.MOVES.pattern}).*[/\\~$%]")


class Footprint(NamedTuple):
    # The other workspaces that it wrote in.
    roots: list[str]
    # Of all its parts together.
    standing: Standing


def roots_of(snapshot: Snapshot) -> tuple[str, ...]:
    """The other workspaces in which it may have a part."""
    return snapshot.call.elsewhere if snapshot.call else snapshot.elsewhere


def only_points(snapshot: Snapshot) -> bool:
    """Whether all that it stands for happened in other workspaces."""
    is_same = snapshot.before == snapshot.after and not snapshot.changes_git
    return is_same and bool(roots_of(snapshot))


@contextlib.contextmanager
def opened(workspace: Workspace, root: str) -> Iterator[Workspace | None]:
    """For reading. None if it has no timeline, or if the path is one of another machine."""
    known = None if workspace.origin else workspace.home.registry.find(Path(root))
    other = None
    if known is not None and known.id != workspace.id:
        with contextlib.suppress(Damaged):
            other = Workspace(workspace.home, known)
    try:
        yield other
    finally:
        if other is not None:
            other.close()


def parts_in(
    other: Workspace, snapshot: Snapshot, changed: Changed | None = None
) -> list[Snapshot]:
    """The snapshots that the same call or plan made in another workspace, newest first."""
    if call := snapshot.call:
        query = SnapshotQuery(session=call.session, call=call.id)
    else:
        query = SnapshotQuery(causes=[Cause.RESTORE], plan=snapshot.plan)
    return [
        *other.snapshots.where(
            query._replace(changed=changed, or_git=bool(changed and not changed.within))
        )
    ]


def wrote_nothing(other: Workspace | None, snapshot: Snapshot) -> bool:
    """For a snapshot with no part there: whether it never had one. If not, that part was pruned."""
    if other is None:
        return False
    if snapshot.call is None:
        return snapshot.interrupted
    return other.runs.changed_nothing(snapshot.call.id)


def changing(
    workspace: Workspace, snapshot: Snapshot, chosen: Sequence[bytes] = ()
) -> Iterator[tuple[Workspace, Snapshot]]:
    """Its parts elsewhere that changed these paths, which are spelt as here, or any path."""
    for root in roots_of(snapshot):
        inner = Place(root, str(workspace.root)).inner(chosen)
        if inner or not chosen:
            with opened(workspace, root) as other:
                changed = Changed(within=inner, how=How.ON_DISK)
                if other is not None:
                    yield from ((other, part) for part in parts_in(other, snapshot, changed))


def footprint(workspace: Workspace, snapshot: Snapshot) -> Footprint:
    """A part may also have been undone from its own workspace, so each one is asked."""
    own = workspace.snapshots.standing(snapshot.id)
    roots, states = [], set()
    for root in roots_of(snapshot):
        with opened(workspace, root) as other:
            parts = parts_in(other, snapshot) if other else []
            states |= {other.snapshots.standing(part.id) for part in parts if other}
            if parts or not wrote_nothing(other, snapshot):
                roots.append(root)
    if not (states and only_points(snapshot)):
        states.add(own)
    return Footprint(roots, states.pop() if len(states) == 1 else Standing.PARTLY_UNDONE)


def standing_of(workspace: Workspace, snapshot: Snapshot) -> Standing:
    return footprint(workspace, snapshot).standing


def roots_written(workspace: Workspace, call: Call) -> list[str]:
    """Without those where its background job could have written, and has not."""
    found = []
    for root in call.elsewhere:
        with opened(workspace, root) as other:
            found += [] if other and other.runs.changed_nothing(call.id) else [root]
    return found


def with_sources(workspace: Workspace, snapshot: Snapshot) -> Snapshot:
    """A call's part here, pointing at the workspace from which it moved files.

    The agent ran `mv a ../B/a` in A. Undone from B alone, that would leave `a` in neither.
    """
    call = snapshot.call
    if call is None or call.elsewhere or not _MAY_MOVE_FAR.search(call.command):
        return snapshot
    for known in workspace.home.registry.all():
        with opened(workspace, known.path) as other:
            run = other.runs.get(call.id) if other else None
            moves = targets_of(other, run.call).moves if other and run else ()
        arrives = any(Path(new).is_relative_to(workspace.root) for _, new in moves)
        if run and arrives and str(workspace.root) in run.call.elsewhere:
            roots = {known.path, *run.call.elsewhere} - {str(workspace.root)}
            return snapshot._replace(call=call._replace(elsewhere=tuple(sorted(roots))))
    return snapshot

"""Work that a switch of branch has taken out of the checkout, and that an undo cannot reach."""

from collections.abc import Sequence

from agent_time_machine.store.history.edits import is_ordinary
from agent_time_machine.store.history.git_moves import rewritten_branch
from agent_time_machine.store.history.selection import described
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model.entries import alike
from agent_time_machine.store.model.errors import NeedsForce
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.timeline import SWITCH, Position, Snapshot
from agent_time_machine.store.text.merge import merge
from agent_time_machine.store.workspace import Workspace


def refuse_other_branch(workspace: Workspace, snapshots: Sequence[Snapshot]) -> None:
    """Work that was carried over uncommitted, or has been merged since, is on this branch too."""
    oldest = min((one.seq for one in snapshots), default=0)
    later = workspace.snapshots.outlines(SnapshotQuery(after_seq=oldest, git_move=True))
    if {one.id for one in later} <= {one.id for one in snapshots}:
        return
    now = Position(*workspace.facts.get("position") or ())
    here = now.branch or now.head[:7]
    for snapshot in snapshots:
        branch = "" if snapshot.git_move else _left_on(workspace, snapshot)
        if not any(one.is_switch for one in snapshots):
            branch = branch or rewritten_branch(snapshot)
        if branch not in ("", here):
            raise NeedsForce(
                f"That is on {branch}: {described(workspace, snapshot)} stayed there when git "
                f"switched, and the checkout is now at {here}. Nothing was written.",
                hint=Hint.SWITCH_BRANCH(branch),
            )


def _left_on(workspace: Workspace, snapshot: Snapshot) -> str:
    """The branch that a switch left the snapshot's changes on, unless they have come back."""
    rows = workspace.snapshots.changes(snapshot)
    files = [row.path for row in rows if not row.ignored and row.kind not in ("folder", "gap")]
    query = SnapshotQuery(after_seq=snapshot.seq, git_move=True, changed=Changed(exactly=files))
    moves = [*workspace.snapshots.where(query)] if files else []
    switches = [move for move in moves if move.is_switch]
    latest = workspace.snapshots.latest()
    if not switches or latest is None:
        return ""
    # Git leaves an uncommitted file alone, so only those that a switch rewrote tell anything.
    rewritten = {row.path for one in switches for row in workspace.snapshots.changes(one)}
    telling = rewritten.intersection(files)

    def is_in(state: bytes) -> bool:
        return any(_holds(workspace, state, snapshot, path) for path in telling)

    if is_in(latest.after) or is_in(moves[0].after):
        return ""
    # It may have been made on one branch, and committed on another.
    if leaving := next((one for one in switches if is_in(one.before)), None):
        return leaving.git_move.partition(SWITCH)[0]
    return snapshot.position.branch


def _holds(workspace: Workspace, state: bytes, snapshot: Snapshot, path: bytes) -> bool:
    """Whether the snapshot's change to this path can be seen in that state."""
    sides = [workspace.trees.at(one, path) for one in (snapshot.after, state, snapshot.before)]
    if alike(sides[0], sides[1]):
        return True
    files = [one for one in sides if one and is_ordinary(one)]
    if len(files) < len(sides):
        return sides[2] is None and sides[1] is not None
    after, there, before = (workspace.objects.read(file.oid) for file in files)
    return merge(after, there, before) not in (None, there)

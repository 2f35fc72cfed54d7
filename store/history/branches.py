"""Work that a switch of branch has taken out of the checkout, and that an undo cannot reach."""

import os
from collections.abc import Sequence

from agent_time_machine.store.history.edits import is_ordinary
from agent_time_machine.store.history.git_moves import rewritten_branch
from agent_time_machine.store.history.restores import targets_of
from agent_time_machine.store.history.selection import described
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model.entries import alike
from agent_time_machine.store.model.errors import NeedsForce
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.timeline import SWITCH, Cause, Position, Snapshot
from agent_time_machine.store.text.merge import merge
from agent_time_machine.store.workspace import Workspace


def refuse_other_branch(workspace: Workspace, snapshots: Sequence[Snapshot]) -> None:
    """Work that was carried over uncommitted, or has been merged since, is on this branch too."""
    oldest = min((one.seq for one in snapshots), default=0)
    later = workspace.snapshots.outlines(SnapshotQuery(after_seq=oldest, git_move=True))
    if {one.id for one in later} <= {one.id for one in snapshots}:
        return
    now = _position(workspace)
    here = now.branch or now.head[:7]
    for snapshot in snapshots:
        branch = "" if snapshot.git_move else _left_on(workspace, snapshot)
        if not (branch or snapshot.git_move) and _deleted_elsewhere(workspace, snapshot):
            branch = snapshot.position.branch
        if not any(one.is_switch for one in snapshots):
            branch = branch or rewritten_branch(snapshot)
        if branch not in ("", here):
            raise _is_on(branch, workspace, snapshot)


def refuse_redo_elsewhere(workspace: Workspace, snapshots: Sequence[Snapshot]) -> None:
    """Work that was undone on one branch does not come back on one that lacks its commits."""
    ids, oldest = {one.id for one in snapshots}, min(one.seq for one in snapshots)
    restores = workspace.snapshots.where(SnapshotQuery(oldest - 1, causes=[Cause.RESTORE]))
    undo = next((one for one in restores if one.id in ids or ids & targets_of(one)), None)
    if undo and not undo.changes_git and _was_left_behind(workspace, undo, ()):
        raise _is_on(undo.position.branch, workspace, snapshots[0])


def _is_on(branch: str, workspace: Workspace, snapshot: Snapshot) -> NeedsForce:
    now = _position(workspace)
    return NeedsForce(
        f"That is on {branch}: {described(workspace, snapshot)} stayed there when git "
        f"switched, and the checkout is now at {now.branch or now.head[:7]}. Nothing was written.",
        hint=Hint.SWITCH_BRANCH(branch),
    )


def _position(workspace: Workspace) -> Position:
    return Position(*workspace.facts.get("position") or ())


def _deleted_elsewhere(workspace: Workspace, snapshot: Snapshot) -> bool:
    """What only one branch had is absent from the others too, so the files cannot tell."""
    rows = [row for row in workspace.snapshots.changes(snapshot) if row.kind != "folder"]
    if not rows or not all(r.change == "deleted" or (r.removed and not r.added) for r in rows):
        return False
    files = [row.path for row in rows]
    later = workspace.snapshots.where(SnapshotQuery(snapshot.seq, changed=Changed(exactly=files)))
    # A cherry-pick, a squash or a stash may have brought the deletion here.
    if any(one.changes_git and not one.is_switch for one in later):
        return False
    return _was_left_behind(workspace, snapshot, files)


def _was_left_behind(workspace: Workspace, snapshot: Snapshot, files: Sequence[bytes]) -> bool:
    """Git is on a branch that lacks its commit, and that commit's version of each file."""
    then, now, latest = snapshot.position, _position(workspace), workspace.snapshots.latest()
    if not (latest and then.head and now.head) or then.branch in ("", now.branch):
        return False
    from agent_time_machine.store.repositories.objects import Objects
    from agent_time_machine.store.repositories.state import States

    dirs = States(workspace.objects.read).get(latest.git_after).dirs
    if (git_dir := next((one for one in dirs.values() if one.checkout == b""), None)) is None:
        return False
    old, new = then.head.encode(), now.head.encode()
    with Objects(workspace.home, os.fsencode(workspace.root)) as every:
        objects = every.of(git_dir)
        return not objects.is_ancestor(old, new) and all(
            objects.entry(old, path) not in (None, objects.entry(new, path)) for path in files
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

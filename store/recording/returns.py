"""Undone work that comes back without a redo, by `git checkout` or an editor's old buffer.

Such a change is recorded as taking back the undo, so the work stands again.
"""

import re
from collections.abc import Sequence
from typing import Any

from agent_time_machine.store.model.entries import Change, alike, is_folder
from agent_time_machine.store.model.timeline import SOME, Call, Snapshot
from agent_time_machine.store.objects.database import EMPTY_BLOB
from agent_time_machine.store.workspace import Workspace

_RECENT_UNDOS = 100


def reversed_undos(
    workspace: Workspace, changes: Sequence[Change], call: Call | None, *, by_git: bool
) -> dict[str, Any]:
    """The snapshot's fields. A call that writes the same text again has done work of its own."""
    if call and not re.search(r"\bgit\b", call.command):
        return {}
    files = {one.path: one for one in changes if not is_folder(one.after or one.before)}
    touched = workspace.changes.of_newest_undos(_RECENT_UNDOS, [*files]) if files else {}
    found = filter(None, map(workspace.snapshots.at, touched))
    undos = [one for one in found if not one.is_redo and not workspace.snapshots.undone(one.id)]
    # Unless git did it, to delete or move a file once more is no sign that the work is wanted.
    left = {one.before.oid for one in files.values() if one.before} | {EMPTY_BLOB}
    if not by_git and all(not c.after or c.after.oid in left for c in files.values()):
        return {}
    back: dict[Snapshot, set[bytes]] = {}
    # For each path, the newest undo whose start it is back at.
    since: dict[bytes, int] = {}
    for undo in undos:
        for path in touched[undo.seq]:
            if alike(workspace.trees.at(undo.before, path), files[path].after):
                since[path] = undo.seq
    for undo in undos if since else ():
        last = _newest_target(workspace, undo)
        if own := {path for path in touched[undo.seq] if last < since.get(path, 0) <= undo.seq}:
            back[undo] = own
    whole = [undo.id for undo, own in back.items() if _files(workspace, undo) <= own]
    partly = [f"{undo.id}:{SOME}" for undo in back if undo.id not in whole]
    return {"undoes": tuple(whole), "taken_back": tuple(partly)}


def _newest_target(workspace: Workspace, undo: Snapshot) -> int:
    ids = {target.partition(":")[0] for target in (*undo.undoes, *undo.taken_back)}
    return max((one.seq for one in map(workspace.snapshots.get, ids) if one), default=0)


def _files(workspace: Workspace, undo: Snapshot) -> set[bytes]:
    return {row.path for row in workspace.snapshots.changes(undo) if row.kind != "folder"}

"""Undone work that comes back without a redo, by `git checkout` or an editor's old buffer.

Such a change is recorded as taking back the undo, so the work stands again.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from agent_time_machine.store.model.entries import (
    Change,
    Entry,
    Kind,
    alike,
    is_chunked,
    is_folder,
    is_sealed,
)
from agent_time_machine.store.model.timeline import SOME, Call, Snapshot
from agent_time_machine.store.objects.database import EMPTY_BLOB
from agent_time_machine.store.recording.attribution import may_change_git, may_check_out
from agent_time_machine.store.workspace import Workspace

_RECENT_UNDOS = 100


def reversed_undos(
    workspace: Workspace,
    read: Callable[[bytes], bytes],
    changes: Sequence[Change],
    call: Call | None,
    *,
    by_git: bool,
) -> dict[str, Any]:
    """The snapshot's fields. A call that writes the same text again has done work of its own."""
    if call and not may_change_git(call):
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
    may_be_old_text = not call or may_check_out(call)
    for path in files.keys() - since.keys() if undos and may_be_old_text else ():
        if some := [undo for undo in undos if path in touched[undo.seq]]:
            for undo, is_whole in _back_by_hunks(workspace, read, files[path], some):
                back.setdefault(undo, set()).update([path] * is_whole)
    whole = [undo.id for undo, own in back.items() if _files(workspace, undo) <= own]
    partly = [f"{undo.id}:{SOME}" for undo in back if undo.id not in whole]
    return {"undoes": tuple(whole), "taken_back": tuple(partly)}


def _back_by_hunks(
    workspace: Workspace, read: Callable[[bytes], bytes], change: Change, undos: list[Snapshot]
) -> Iterator[tuple[Snapshot, bool]]:
    """For a file with other edits too: the undos whose hunks it reverses, and whether all."""
    from agent_time_machine.store.changes import Blobs, delta, is_in_place

    path, blobs = change.path, Blobs(read)
    was, now = _plain(change.before), _plain(change.after)
    # Work that was typed anew, and undone again, returns as the newer work.
    claimed: set[tuple[bytes, bytes]] = set()
    # Newer undos, whose work may lie under that of an older one: `x = 1`, and then `x = 2`.
    covered: list[Snapshot] = []
    for undo in reversed(undos) if now else ():
        sides = [workspace.trees.at(state, path) for state in (undo.after, undo.before)]
        without, with_work = map(_plain, sides)
        if not with_work or (sides[0] and not without) or blobs.is_unit(with_work):
            continue
        every = delta({path: without}, {path: with_work}, blobs).hunks
        hunks = [hunk for hunk in every if (hunk.removed + hunk.added).strip()]
        there = [hunk for hunk in hunks if is_in_place(now, hunk, blobs)]
        came = {(h.removed, h.added) for h in there if not is_in_place(was, h, blobs)} - claimed
        if came:
            claimed |= came
            yield undo, len(there) == len(hunks)
            under = (one for one in covered if _newest_target(workspace, one) < undo.seq)
            yield from ((one, False) for one in under)
        elif not there and any(
            is_in_place(was, hunk.inverse(), blobs) and not is_in_place(now, hunk.inverse(), blobs)
            for hunk in hunks
        ):
            covered.append(undo)


def _plain(entry: Entry | None) -> bytes | None:
    """The blob of a file whose lines can be read."""
    if entry is None or entry.kind is not Kind.FILE or is_sealed(entry) or is_chunked(entry.oid):
        return None
    return entry.oid


def _newest_target(workspace: Workspace, undo: Snapshot) -> int:
    ids = {target.partition(":")[0] for target in (*undo.undoes, *undo.taken_back)}
    return max((one.seq for one in map(workspace.snapshots.get, ids) if one), default=0)


def _files(workspace: Workspace, undo: Snapshot) -> set[bytes]:
    return {row.path for row in workspace.snapshots.changes(undo) if row.kind != "folder"}

"""Today's files without one change, or without some hunks of it. Nothing here writes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.history.edits import changes_of, edits_in, is_cache, is_ordinary
from agent_time_machine.store.history.moves import deletions
from agent_time_machine.store.model.entries import (
    Area,
    Change,
    Entry,
    Kind,
    alike,
    is_folder,
    is_gap,
)
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects.layout import git_mode
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.text.close_merge import merge_closely
from agent_time_machine.store.text.lines import Hunk, hunks, is_binary, split_lines
from agent_time_machine.store.text.merge import merge
from agent_time_machine.store.text.patch import Version, file_patch
from agent_time_machine.store.workspace import Workspace


class Piece(NamedTuple):
    """A part of a snapshot that can be taken back alone."""

    path: bytes
    # The index of a hunk; None for the whole file.
    hunk: int | None = None


class Reverted(NamedTuple):
    # What a path should hold, and its bytes if a merge made them and no snapshot has them.
    entry: Entry | None
    data: bytes | None = None


class Reversal(NamedTuple):
    # Only the paths that would differ from today's.
    files: dict[bytes, Reverted]
    conflicts: list[bytes]
    # Where later work on the same lines had to go.
    overridden: list[bytes]


def pieces_of(workspace: Workspace, snapshot: Snapshot) -> list[tuple[Piece, Hunk | None]]:
    pieces: list[tuple[Piece, Hunk | None]] = []
    for path, before, after in changes_of(workspace, snapshot):
        sides = [side for side in (before, after) if side is not None]
        if alike(before, after) or is_cache(path) or not any(side.is_content for side in sides):
            continue
        if any(is_gap(side) or side.area is Area.SEALED for side in sides):
            continue
        found: list[Hunk] = []
        if before and after and is_ordinary(before) and is_ordinary(after):
            old, new = (workspace.objects.read(side.oid) for side in sides)
            if before.mode == after.mode and not is_binary(old) and not is_binary(new):
                found = hunks(split_lines(old), split_lines(new))
        pieces += [(Piece(path, n), hunk) for n, hunk in enumerate(found)] or [(Piece(path), None)]
    return pieces


def covers(chosen: Sequence[Piece], pieces: Sequence[Piece]) -> bool:
    taken = set(chosen)
    return all(piece in taken or Piece(piece.path) in taken for piece in pieces)


def reversal(
    workspace: Workspace,
    today: bytes,
    snapshot: Snapshot,
    pieces: Sequence[Piece],
    *,
    override: bool = False,
) -> Reversal:
    """With `override`, lines that were rewritten since go back too."""
    trees, read = workspace.trees, workspace.objects.read
    roots = [trees.root(state) for state in (snapshot.before, snapshot.after, today)]
    chosen: dict[bytes, set[int | None]] = {}
    for piece in pieces:
        chosen.setdefault(piece.path, set()).add(piece.hunk)
    found = Reversal({}, [], [])
    for path, numbers in chosen.items():
        before, after, now = (trees.lookup(root, path) for root in roots)
        if now is None and before and after and (moved := _moved_to(workspace, snapshot, path)):
            path, now = moved, trees.lookup(roots[2], moved)
        if alike(now, before):
            continue
        if None in numbers and alike(now, after) and not is_folder(now) and not is_folder(before):
            found.files[path] = Reverted(before)
        elif before and after and now and all(map(_is_text_file, (before, after, now))):
            base, ours, theirs = read(after.oid), read(now.oid), read(before.oid)
            if None not in numbers:
                theirs = _partly(theirs, base, numbers)
            data = merge(base, ours, theirs)
            if data is None:
                data = merge_closely(base, ours, theirs, override=False)
            if data is None and override:
                data = merge_closely(base, ours, theirs, override=True)
                found.overridden.append(path)
            mode = before.mode if now.mode == after.mode else now.mode
            if data is None:
                found.conflicts.append(path)
            elif data != ours or mode != now.mode:
                found.files[path] = Reverted(now._replace(mode=mode), data)
        else:
            found.conflicts.append(path)
    return found


def patch_of_reversal(workspace: Workspace, today: bytes, found: Reversal) -> Iterator[bytes]:
    """Private files are left out."""
    privacy = Privacy(workspace)

    def version(entry: Entry | None, data: bytes | None = None) -> Version | None:
        if entry is None:
            return None
        content = workspace.objects.read(entry.oid) if data is None else data
        return Version(content, int(git_mode(entry), 8))

    for path, (entry, data) in sorted(found.files.items()):
        now = workspace.trees.at(today, path)
        merged_secret = data is not None and privacy.fingerprints.has_secret(data)
        if not privacy.withholds(Change(path, now, entry)) and not merged_secret:
            yield file_patch(path, version(now), version(entry, data), binary=False)


def _is_text_file(entry: Entry) -> bool:
    return entry.kind is Kind.FILE and entry.area is not Area.SEALED


def _moved_to(workspace: Workspace, since: Snapshot, path: bytes) -> bytes | None:
    seq, start = since.seq, path
    while snapshot := workspace.snapshots.oldest(deletions(path, seq)):
        edits = edits_in(workspace, changes_of(workspace, snapshot))
        moved = next((e.path for e in edits if e.old_path == path != e.path), None)
        if moved is None:
            return None
        seq, path = snapshot.seq, moved
    return None if path == start else path


def _partly(before: bytes, after: bytes, numbers: set[int | None]) -> bytes:
    old, new = split_lines(before), split_lines(after)
    for number, hunk in reversed(list(enumerate(hunks(old, new)))):
        if number in numbers:
            new[hunk.new_start : hunk.new_end] = old[hunk.old_start : hunk.old_end]
    return b"".join(new)

"""What one step did, as hunks that can be chosen one by one."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.moves import FileChange, file_changes
from agent_time_machine.store.changes.patches import Patch
from agent_time_machine.store.model import paths

Files = Mapping[bytes, Oid]


class Action(StrEnum):
    EDIT = "edit"
    CREATE = "create"
    DELETE = "delete"
    RENAME = "rename"
    # Of content that is one unit.
    REPLACE = "replace"


class Hunk(NamedTuple):
    # A hunk and its inverse have the same id.
    id: str
    action: Action
    file: FileChange
    removed: bytes = b""
    added: bytes = b""
    # Before and after: lines count from 1, and offsets are in bytes.
    old_line: int = 1
    line: int = 1
    old_offset: int = 0
    offset: int = 0
    # It left a sum midway, so `file` has other versions than the rest of that sum has.
    is_apart: bool = False

    @property
    def path(self) -> bytes:
        return self.file.path

    def inverse(self) -> Hunk:
        opposite = {Action.CREATE: Action.DELETE, Action.DELETE: Action.CREATE}
        old_path, path, before, after = self.file
        return Hunk(
            self.id,
            opposite.get(self.action, self.action),
            FileChange(path, old_path, after, before),
            *(self.added, self.removed, self.line, self.old_line, self.offset, self.old_offset),
            self.is_apart,
        )


class Delta(NamedTuple):
    # In file order.
    hunks: tuple[Hunk, ...]
    # What `select` left out, which ties have to know.
    unselected: tuple[Hunk, ...] = ()
    # In a sum, by path and content: the ways back that others' work between its steps barred,
    # or took for a while.
    barred: tuple[tuple[bytes, Oid, Patch], ...] = ()
    # In a sum: the ways back that others went between its steps, and that still hold.
    taken_out: tuple[tuple[Action, bytes, Patch], ...] = ()

    def inverse(self) -> Delta:
        hunks, unselected = (tuple(map(Hunk.inverse, each)) for each in self[:2])
        return Delta(hunks, unselected, self.barred)

    def select(self, *, ids: Collection[str] = (), under: Collection[bytes] = ()) -> Delta:
        """The hunks with these ids, and those in these files or folders, by either name."""
        chosen, folders = set(ids), set(under)
        chosen |= {h.id for h in self.hunks if any(paths.within(p, folders) for p in h.file[:2])}
        return Delta(
            tuple(hunk for hunk in self.hunks if hunk.id in chosen),
            (*self.unselected, *(hunk for hunk in self.hunks if hunk.id not in chosen)),
            tuple(each for each in self.barred if not chosen.isdisjoint(each[2].ids)),
        )


def delta(before: Files, after: Files, blobs: Blobs) -> Delta:
    """Paths that are the same on both sides may be left out of both."""
    changes = {path: (before.get(path), after.get(path)) for path in {*before, *after}}
    return Delta(tuple(h for file in file_changes(changes, blobs) for h in _hunks(file, blobs)))


def _hunks(file: FileChange, blobs: Blobs) -> Iterator[Hunk]:
    def identify(*parts: bytes) -> str:
        return hashlib.sha256(b"\0".join([file.path, *parts])).hexdigest()[:8]

    if file.old_path != file.path:
        yield Hunk(identify(file.old_path), Action.RENAME, file)
    if file.before == file.after:
        return
    is_unit = blobs.is_unit(file.before) or blobs.is_unit(file.after)
    old, new = (b"", b"") if is_unit else (blobs.data(file.before), blobs.data(file.after))
    if is_unit or not file.before or not file.after:
        action = Action.REPLACE if file.before else Action.CREATE
        id = identify(file.before or b"", file.after or b"")
        yield Hunk(id, action if file.after else Action.DELETE, file, old, new)
        return
    old_line, line, old_done, done = 1, 1, 0, 0
    spans = blobs.spans(file.before, file.after)
    counts = Counter((old[a:b], new[c:d]) for a, b, c, d in spans)
    for old_start, old_end, start, end in spans:
        old_line += old.count(b"\n", old_done, old_start)
        line += new.count(b"\n", done, start)
        old_done, done = old_start, start
        texts = old[old_start:old_end], new[start:end]
        # Only its place tells a hunk from an equal one, and a place is of one version.
        place = (file.before, b"%d" % old_start) if counts[texts] > 1 else ()
        id = identify(*texts, *place)
        yield Hunk(id, Action.EDIT, file, *texts, old_line, line, old_start, start)

"""Applies some work to other files than those that it was done on, as `git rebase` does.

The work's hunks are carried across one step, from the version that each was made on to the base.
A hunk that does not get across rests on others' work, such as an edit to a line that the base
lacks. That much of the others' work is then taken into the base first, and noted.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Collection, Iterable, Sequence

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.carrying import Carried, carry
from agent_time_machine.store.changes.checks import breaks_syntax, parses
from agent_time_machine.store.changes.deltas import Action, Delta, Hunk, delta
from agent_time_machine.store.changes.lineage import InPlace, Lineage, Step
from agent_time_machine.store.changes.moves import FileChange, file_changes
from agent_time_machine.store.changes.patches import ConflictKind, Patch, apply, touching
from agent_time_machine.store.changes.resolving import OnConflict, resolve
from agent_time_machine.store.changes.tokens import width


class Rebase:
    """`vanished` are paths that others deleted, one of which may be a file's name in the base."""

    def __init__(
        self, base: Callable[[bytes], Oid], blobs: Blobs, vanished: Collection[bytes] = ()
    ) -> None:
        self._base, self._blobs, self._vanished = base, blobs, vanished
        # Each path that the work touches: in the base with what was taken in, and after the work.
        self.before: dict[bytes, Oid] = {}
        self.after: dict[bytes, Oid] = {}
        # For a file that the work renames: new path to old.
        self.renamed: dict[bytes, bytes] = {}
        # What had to be taken in.
        self.rests_on: list[FileChange] = []

    def apply(self, hunks: Iterable[Hunk], *, whole: bool = False) -> None:
        """With `whole`, the base is not to have any of the hunks already.

        The deletion of a line that the base never had then rests on whoever wrote that line.
        """
        for made, some in by_file(hunks).items():
            file = made._replace(before=_by_git_id(made.before, self._blobs))
            own = [hunk._replace(file=file) for hunk in some]
            source = self.name_of(file.old_path, file.before)
            is_renamed = own[0].action is Action.RENAME
            edits = own[is_renamed:]
            if is_renamed and self.now(source) is None and self.now(file.path):
                source, is_renamed = file.path, False
            if is_renamed and self.now(file.path):
                self._take_in(file.path, None)
            if is_renamed and self.now(source) is None:
                self._take_in(source, file.before)
            result = self._edited(source, edits, whole) if edits else self.now(source)
            if is_renamed:
                self._put(source, None)
                self.renamed[file.path] = self.renamed.pop(source, source)
            self._put(file.path if is_renamed else source, result)

    def now(self, path: bytes) -> Oid:
        return self.after[path] if path in self.after else self._base(path)

    def name_of(self, path: bytes, oid: Oid) -> bytes:
        """In the base, for a file that others may have renamed."""
        if oid is None or self.now(path):
            return path
        went = {old: (self.now(old), None) for old in self._vanished}
        pairs = file_changes({**went, path: (None, oid)}, self._blobs)
        return next(one.old_path for one in pairs if one.path == path)

    def _edited(self, path: bytes, hunks: Sequence[Hunk], whole: bool) -> Oid:
        blobs, (_, _, before, after) = self._blobs, hunks[0].file
        if hunks[0].action is not Action.EDIT:
            now = self.now(path)
            if now != before and (after or not now) and (whole or now != after):
                self._take_in(path, before)
            return after
        if self.now(path) is None or blobs.is_unit(self.now(path)):
            self._take_in(path, before)
        for is_first_try in (True, False):
            if (now := self.now(path)) == before:
                break
            carried = _carried(path, hunks, now, blobs)
            stuck = {id for one in carried.conflicts + carried.gone * whole for id in one.patch.ids}
            if not stuck:
                return _by_git_id(resolve(carried, blobs).files.get(path, now), blobs)
            needed = [hunk for hunk in hunks if hunk.id in stuck]
            self._take_in(path, _with_lines_under(needed, now, blobs) if is_first_try else before)
        return version_of(apply(blobs.data(before), map(_patch, hunks)), blobs)

    def _take_in(self, path: bytes, wanted: Oid) -> None:
        now, origin = self.now(path), self.renamed.get(path, path)
        if now == wanted:
            return
        self.rests_on.append(FileChange(path, path, now, wanted))
        self._put(path, wanted)
        # What others wrote over the work's own earlier lines has no place in the base.
        self.before[origin] = merged(path, now, wanted, self.before[origin], self._blobs)

    def _put(self, path: bytes, oid: Oid) -> None:
        if path not in self.before:
            self.before[path] = self._base(path)
        self.after[path] = oid


def by_file(hunks: Iterable[Hunk]) -> dict[FileChange, list[Hunk]]:
    groups: dict[FileChange, list[Hunk]] = {}
    for hunk in hunks:
        groups.setdefault(hunk.file, []).append(hunk)
    return groups


def merged(
    path: bytes, old: Oid, new: Oid, onto: Oid, blobs: Blobs, how: OnConflict = OnConflict.MINE
) -> Oid:
    """`onto`, with what changed from `old` to `new`. By default it wins where both changed."""
    if onto == old:
        return new
    if not all((old, new, onto)) or any(map(blobs.is_unit, (old, new, onto))):
        return new if how is OnConflict.OVERRIDE else onto
    hunks = delta({path: old}, {path: new}, blobs).hunks
    carried = _carried(path, hunks, onto, blobs) if hunks else Carried([], [], [], ())
    return _by_git_id(resolve(carried, blobs, how).files.get(path, onto), blobs)


def version_of(data: bytes, blobs: Blobs) -> bytes:
    """Under git's id for it, so that it equals a stored version with the same content."""
    oid = hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).digest()
    blobs.made[oid] = data
    return oid


def _by_git_id(oid: Oid, blobs: Blobs) -> Oid:
    return version_of(blobs.made[oid], blobs) if oid in blobs.made else oid


def _carried(path: bytes, edits: Sequence[Hunk], onto: Oid, blobs: Blobs) -> Carried:
    file = edits[0].file._replace(old_path=path, path=path)
    step = Step(None, {path: (file.before, onto)}, InPlace())
    carried = carry(Delta(tuple(h._replace(file=file) for h in edits)), Lineage([step], blobs))
    clean, conflicts = [*carried.clean], []
    for one in carried.conflicts:
        is_near = one.patch.conflict is ConflictKind.EDITED
        patches = [_beside(hunk, onto, blobs) if is_near else None for hunk in one.hunks]
        if all(patches):
            clean += [one._replace(patch=patch) for patch in patches if patch]
        else:
            conflicts.append(one)
    data = blobs.data(onto)
    if len(clean) > len(carried.clean):
        result = apply(data, (one.patch for one in clean))
        if parses(path, blobs.data(file.after)) and breaks_syntax(path, data, result):
            return carried
    return carried._replace(clean=clean, conflicts=conflicts)


def _beside(hunk: Hunk, onto: Oid, blobs: Blobs) -> Patch | None:
    """Its place in `onto`, if it only borders on what differs there.

    An undo refuses then, since later work may have built on the hunk. Here the hunk came later:
    of two functions that were appended in turn, the second needs nothing of the first.
    """
    patch, own, data = _patch(hunk), blobs.data(hunk.file.before), blobs.data(onto)
    spans = blobs.spans(hunk.file.before, onto)
    above = [span for span in spans if span.old_end <= patch.start]
    for a, b, c, d in touching(spans, patch.start, patch.end):
        if a < patch.end and b > patch.start:
            return None
        # A line that was added to the body of their function does need it.
        if b == patch.start and _margin(data[c:d]) != _margin(own[a:b]) < _first_margin(hunk.added):
            return None
    shift = above[-1].new_end - above[-1].old_end if above else 0
    start, end = patch.start + shift, patch.end + shift
    ending = b"" if data[start - 1 : start] in b"\n" else b"\r\n" if b"\r\n" in own else b"\n"
    return patch._replace(start=start, end=end, wanted=ending + patch.wanted)


def _margin(text: bytes) -> float:
    return min((width(line) for line in text.splitlines() if line.strip()), default=math.inf)


def _first_margin(text: bytes) -> int:
    return next((width(line) for line in text.splitlines() if line.strip()), 0)


def _with_lines_under(hunks: Sequence[Hunk], base: Oid, blobs: Blobs) -> Oid:
    """The base, made like the hunks' own version wherever they touch a difference."""
    own = hunks[0].file.before
    spans, data = blobs.spans(own, base), blobs.data(own)
    under = {span for one in map(_patch, hunks) for span in touching(spans, one.start, one.end)}
    patches = (Patch((), c, d, b"", data[a:b]) for a, b, c, d in under)
    return version_of(apply(blobs.data(base), patches), blobs)


def _patch(hunk: Hunk) -> Patch:
    end = hunk.old_offset + len(hunk.removed)
    return Patch((hunk.id,), hunk.old_offset, end, hunk.removed, hunk.added)

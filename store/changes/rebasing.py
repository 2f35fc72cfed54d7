"""Applies some work to other files than those that it was done on, as `git rebase` does.

The work's hunks are carried across one step, from the version that each was made on to the base.
A hunk that does not get across rests on others' work, such as an edit to a line that the base
lacks. That much of the others' work is then taken into the base first, and noted.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.carrying import Carried, CarriedHunk, carry
from agent_time_machine.store.changes.checks import breaks_syntax
from agent_time_machine.store.changes.deltas import Action, Delta, Hunk, delta
from agent_time_machine.store.changes.interleaving import Interleaving
from agent_time_machine.store.changes.lineage import InPlace, Lineage, Step
from agent_time_machine.store.changes.moves import FileChange, file_changes
from agent_time_machine.store.changes.patches import ConflictKind, Patch, apply, touching
from agent_time_machine.store.changes.presence import has_edit
from agent_time_machine.store.changes.resolving import OnConflict, resolve
from agent_time_machine.store.changes.restyling import is_reformatted
from agent_time_machine.store.changes.tokens import NAME, letters
from agent_time_machine.store.model.paths import parents
from agent_time_machine.store.text.diffing import Span


class Rebase:
    """`later` gives the files at some time after the work, which show the order of their lines.

    `vanished` are paths that others deleted, one of which may be a file's name in the base.
    """

    def __init__(
        self,
        base: Callable[[bytes], Oid],
        later: Callable[[bytes], Oid],
        blobs: Blobs,
        vanished: Collection[bytes] = (),
    ) -> None:
        self._base, self._later, self._blobs, self._vanished = base, later, blobs, vanished
        # Each path that the work touches: in the base with what was taken in, and after the work.
        self.before: dict[bytes, Oid] = {}
        self.after: dict[bytes, Oid] = {}
        # For a file that the work renames: new path to old.
        self.renamed: dict[bytes, bytes] = {}
        # What had to be taken in.
        self.rests_on: list[FileChange] = []
        # Files that others deleted, each with those of the work that could not exist beside it.
        self.in_the_way: dict[bytes, set[bytes]] = {}
        # The base has later lines that look like some which it lacks, so a hunk may be misplaced.
        self.is_in_doubt = False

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
        self._make_room()

    def now(self, path: bytes) -> Oid:
        return self.after[path] if path in self.after else self._base(path)

    def names(self, more: Iterable[bytes] = ()) -> list[tuple[bytes, bytes]]:
        """Each file that the work touched, and `more`, by its name before and after."""
        sources = {
            new: old
            for new, old in self.renamed.items()
            if self.now(new) and self.before[old] and not (self.now(old) or self.before[new])
        }
        paths = sorted({*self.after, *more} - {*sources.values()})
        return [(sources.get(path, path), path) for path in paths]

    def name_of(self, path: bytes, oid: Oid) -> bytes:
        """In the base, for a file that others may have renamed."""
        if oid is None or self.now(path):
            return path
        went = {old: (self.now(old), None) for old in self._vanished}
        pairs = file_changes({**went, path: (None, oid)}, self._blobs)
        return next(one.old_path for one in pairs if one.path == path)

    def _make_room(self) -> None:
        """The work can add `a/b` only once the file `a` has gone, and the other way round."""
        made = {path for path, oid in self.after.items() if oid and not self.before[path]}
        pairs = [(above, path) for path in made for above in parents(path) if above]
        pairs += [
            (old, above) for old in self._vanished for above in made.intersection(parents(old))
        ]
        for old, new in sorted(pairs):
            if old in self.in_the_way or (self.now(old) and self.now(new)):
                self._take_in(old, None)
                self.in_the_way.setdefault(old, set()).add(new)

    def _edited(self, path: bytes, hunks: Sequence[Hunk], whole: bool) -> Oid:
        blobs, (_, _, before, after) = self._blobs, hunks[0].file
        if hunks[0].action is not Action.EDIT:
            now = self.now(path)
            # A file can be deleted whatever is in it, and a new one can replace any.
            is_free = not after if now else not before
            if not is_free and now != before and (whole or (before and now != after)):
                self._take_in(path, before)
            return after
        if self.now(path) is None or blobs.is_unit(self.now(path)):
            if not whole and all(_is_layout(hunk, blobs) for hunk in hunks):
                return self.now(path)
            self._take_in(path, before)
        # Each time, more is taken in: only the lines that go, the places of those hunks, all.
        for reach in ("lines", "places", "all")[not whole :]:
            if (now := self.now(path)) == before:
                break
            later = self._later(path)
            self.is_in_doubt |= not whole and Interleaving(now, later, blobs).is_misaligned(before)
            carried = _carried(path, hunks, now, later, blobs)
            stuck = {id for one in carried.conflicts + carried.gone * whole for id in one.patch.ids}
            needed = [hunk for hunk in hunks if hunk.id in stuck]
            # What a formatter did to lines that the base lacks stays with those lines.
            if all(not whole and _is_layout(hunk, blobs) for hunk in needed):
                result = resolve(carried._replace(conflicts=[]), blobs).files.get(path, now)
                return _by_git_id(result, blobs)
            self._take_in(path, before if reach == "all" else self._under(path, needed, reach))
        return version_of(apply(blobs.data(before), map(_patch, hunks)), blobs)

    def _under(self, path: bytes, hunks: Sequence[Hunk], reach: str) -> Oid:
        """The file, with what the hunks' own version has where they touch a difference."""
        blobs, own, now = self._blobs, hunks[0].file.before, self.now(path)
        spans: dict[Span, None] = {}
        for one in map(_patch, hunks):
            for a, b, c, d in touching(blobs.spans(own, now), one.start, one.end):
                lines = Span(max(a, one.start), min(b, one.end), d, d)
                spans[lines if reach == "lines" else Span(a, b, c, d)] = None
        taking = Interleaving(now, self._later(path), blobs).taking
        return version_of(apply(blobs.data(now), (p for s in spans for p in taking(own, s))), blobs)

    def _take_in(self, path: bytes, wanted: Oid) -> None:
        now, origin = self.now(path), self.renamed.get(path, path)
        if now == wanted:
            return
        self.rests_on.append(FileChange(path, path, now, wanted))
        self._put(path, wanted)
        # What others wrote over the work's own earlier lines has no place in the base.
        onto, later = self.before[origin], self._later(path)
        self.before[origin] = merged(path, now, wanted, onto, later, self._blobs)

    def _put(self, path: bytes, oid: Oid) -> None:
        if path not in self.before:
            self.before[path] = self._base(path)
        self.after[path] = oid


def by_file(hunks: Iterable[Hunk]) -> dict[FileChange, list[Hunk]]:
    groups: dict[FileChange, list[Hunk]] = {}
    for hunk in hunks:
        groups.setdefault(hunk.file, []).append(hunk)
    return groups


def merged(path: bytes, old: Oid, new: Oid, onto: Oid, later: Oid, blobs: Blobs) -> Oid:
    """`onto`, with what changed from `old` to `new`. It wins where both changed."""
    if onto == old:
        return new
    if not all((old, new, onto)) or any(map(blobs.is_unit, (old, new, onto))):
        return onto
    every = delta({path: old}, {path: new}, blobs).hunks
    hunks = [hunk for hunk in every if not has_edit(onto, hunk, [new], blobs)]
    carried = _carried(path, hunks, onto, later, blobs) if hunks else Carried([], [], [], ())
    return _by_git_id(resolve(carried, blobs, OnConflict.MINE).files.get(path, onto), blobs)


def version_of(data: bytes, blobs: Blobs) -> bytes:
    """Under git's id for it, so that it equals a stored version with the same content."""
    oid = hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).digest()
    blobs.made[oid] = data
    return oid


def _by_git_id(oid: Oid, blobs: Blobs) -> Oid:
    return version_of(blobs.made[oid], blobs) if oid in blobs.made else oid


def _carried(path: bytes, edits: Sequence[Hunk], onto: Oid, later: Oid, blobs: Blobs) -> Carried:
    file = edits[0].file._replace(old_path=path, path=path)
    step = Step(None, {path: (file.before, onto)}, InPlace())
    lineage, lines = Lineage([step], blobs), Interleaving(onto, later, blobs)
    replaced = lineage.replaced(FileChange(path, path, file.before, onto))
    plain, others = [], []
    for hunk in (hunk._replace(file=file) for hunk in edits):
        # A hunk that finds its own lines there, and has no name to change, needs no carrying.
        is_plain = hunk.removed.strip() and replaced.isdisjoint(NAME.findall(hunk.added))
        patches = lines.patches(hunk) if is_plain else None
        plain += [CarriedHunk((hunk,), path, onto, 1, b"", patch) for patch in patches or ()]
        others += [hunk] * (not patches)
    carried = carry(Delta(tuple(others)), lineage)
    found = carried._replace(clean=[], conflicts=[])
    for one in (*carried.clean, *carried.conflicts):
        if one.patch.conflict:
            is_open = one.patch.conflict is ConflictKind.EDITED
        else:
            is_as_made = all(hunk.added in one.patch.wanted for hunk in one.hunks)
            is_open = is_as_made and any(map(lines.has_rival, one.hunks))
        placed = [lines.patches(hunk) if is_open else None for hunk in one.hunks]
        if all(placed):
            for hunk, patches in zip(one.hunks, placed, strict=True):
                found.clean.extend(one._replace(hunks=(hunk,), patch=p) for p in patches or ())
        else:
            (found.conflicts if one.patch.conflict else found.clean).append(one)
    is_placed_here = bool(plain) or {*found.clean} != {*carried.clean}
    found.clean[:] = sorted([*plain, *found.clean], key=lambda one: one.hunks[0].old_offset)
    if is_placed_here:
        data = blobs.data(onto)
        result = apply(data, (one.patch for one in found.clean))
        if all(breaks_syntax(path, each, result) for each in (data, blobs.data(file.after))):
            return carry(Delta(tuple(hunk._replace(file=file) for hunk in edits)), lineage)
    return found


def _is_layout(hunk: Hunk, blobs: Blobs) -> bool:
    if letters(hunk.removed) != letters(hunk.added):
        return False
    _, path, before, _ = hunk.file
    return is_reformatted(
        path, before, blobs.keep(apply(blobs.data(before), [_patch(hunk)])), blobs
    )


def _patch(hunk: Hunk) -> Patch:
    end = hunk.old_offset + len(hunk.removed)
    return Patch((hunk.id,), hunk.old_offset, end, hunk.removed, hunk.added)

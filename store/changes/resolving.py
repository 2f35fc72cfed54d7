"""The files to write, given what is to happen where there is a conflict."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.carrying import Carried, CarriedHunk
from agent_time_machine.store.changes.checks import breaks_syntax
from agent_time_machine.store.changes.deltas import Action, Hunk
from agent_time_machine.store.changes.patches import BY_PLACE, ConflictKind, Patch, apply
from agent_time_machine.store.changes.tying import Tie, TieKind, held_back, ties
from agent_time_machine.store.text.close_merge import merge_closely


class OnConflict(StrEnum):
    LEAVE = "leave"  # A file that conflicts is not touched.
    MINE = "mine"  # Its other hunks are applied, and the later work stays.
    MARKERS = "markers"  # As MINE, with git's markers round each conflict between lines.
    OVERRIDE = "override"  # The lines in dispute give way, and other later work stays.


class Resolved(NamedTuple):
    # What each path that changes is to hold. `Blobs.made` has the content that no store has.
    files: dict[bytes, Oid]
    # For a file that gets another name: new path to today's.
    renamed: dict[bytes, bytes]
    applied: list[CarriedHunk]
    # Those of `applied` for which later work had to go.
    overridden: list[CarriedHunk]
    conflicts: list[CarriedHunk]
    # Hunks with no conflict of their own that stay, by id.
    held: dict[str, Tie]


def resolve(
    carried: Carried,
    blobs: Blobs,
    how: OnConflict = OnConflict.LEAVE,
    decide: Callable[[CarriedHunk], OnConflict | None] = lambda _: None,
) -> Resolved:
    """`how` is for the conflicts of which `decide` says nothing."""
    ways = [(one, decide(one) or how) for one in carried.conflicts]
    forced = [one for one, way in ways if way is OnConflict.OVERRIDE and _can_force(one)]
    ways = [(o, way) for o, way in ways if way is not OnConflict.OVERRIDE or not _can_force(o)]
    conflicts = [one for one, _ in ways]
    held = _held(carried, [*carried.clean, *forced], ways, blobs)
    applied = [one for one in (*carried.clean, *forced) if held.keys().isdisjoint(one.patch.ids)]
    resolved = Resolved({}, {}, applied, [], conflicts, held)
    edits: dict[tuple[bytes, Oid], list[Patch]] = {}
    for one in applied:
        patch, after = one.patch, one.hunks[0].file.after
        if one.action is Action.EDIT and one.oid and not blobs.is_unit(one.oid):
            texts = patch.base, one.today, patch.wanted
            joined = merge_closely(*texts, override=False) if patch.conflict else patch.wanted
            if joined is None:
                joined = merge_closely(*texts, override=True)
                resolved.overridden.append(one)
            edits.setdefault((one.path, one.oid), []).append(patch._replace(wanted=joined or b""))
            continue
        if one.action is not Action.RENAME:
            resolved.files[one.path] = after
        resolved.overridden.extend([one] if patch.conflict else [])
    for one, way in ways:
        if way is OnConflict.MARKERS and _needs_markers(one, blobs):
            marked = _marked(one, b"\r\n" if b"\r\n" in blobs.data(one.oid) else b"\n")
            edits.setdefault((one.path, one.oid), []).append(marked)
    for (path, oid), patches in edits.items():
        resolved.files.setdefault(path, blobs.keep(apply(blobs.data(oid), _apart(patches))))
    for one in (one for one in applied if one.action is Action.RENAME):
        _, to, _, after = one.hunks[0].file
        resolved.files[to] = resolved.files.get(one.path) or one.oid or after
        if one.oid:
            resolved.files[one.path], resolved.renamed[to] = None, one.path
    return resolved


def _can_force(one: CarriedHunk) -> bool:
    """Lines that were moved and changed are not here to override: it would leave two copies."""
    if one.patch.conflict is ConflictKind.PRIVATE:
        return False
    if one.patch.conflict is not ConflictKind.MOVED or one.action is Action.RENAME:
        return True
    # Nor is a new file that was moved over another: to delete it would delete that one.
    return one.action is not Action.EDIT and (one.action is not Action.DELETE or not one.oid)


def _held(
    carried: Carried,
    going: list[CarriedHunk],
    conflicts: list[tuple[CarriedHunk, OnConflict]],
    blobs: Blobs,
) -> dict[str, Tie]:
    staying = [*carried.unselected, *(hunk for one, _ in conflicts for hunk in one.hunks)]
    if not staying or not going:
        return {}
    today = {id: one.today for one, _ in conflicts for id in one.patch.ids}
    among = ties([*staying, *(hunk for one in going for hunk in one.hunks)], blobs, today)
    left_alone = (one for one, way in conflicts if way is OnConflict.LEAVE and one.oid)
    in_conflict = {one.path: one.patch.ids[0] for one in left_alone}
    for one in going:
        ids = one.patch.ids
        among += [Tie(a, b, TieKind.FILE) for a in ids for b in ids if a != b]
        if one.path in in_conflict:
            among += [Tie(id, in_conflict[one.path], TieKind.FILE) for id in ids]
    # Whoever asks for markers will mend that file by hand.
    marked = {one.path for one, way in conflicts if way is OnConflict.MARKERS}
    while True:
        held = held_back({hunk.id for hunk in staying}, among)
        free = [one for one in going if held.keys().isdisjoint(one.patch.ids)]
        left = [*staying, *(hunk for one in going for hunk in one.hunks if hunk.id in held)]
        if not (more := [*_syntax_ties([o for o in free if o.path not in marked], left, blobs)]):
            return held
        among += more


def _syntax_ties(going: list[CarriedHunk], staying: list[Hunk], blobs: Blobs) -> Iterator[Tie]:
    """A `try:` does not go without its `except:`. What parses on its own still goes."""
    others = {hunk.file: hunk.id for hunk in staying if hunk.action is Action.EDIT}
    by_file: dict[tuple[bytes, Oid], list[CarriedHunk]] = {}
    for one in going:
        if one.action is Action.EDIT and one.hunks[0].file in others and not one.patch.conflict:
            by_file.setdefault((one.path, one.oid), []).append(one)
    for (path, oid), some in by_file.items():
        data = blobs.data(oid)
        if blobs.has_tokens(oid) and breaks_syntax(
            path, data, apply(data, (o.patch for o in some))
        ):
            at_fault = [
                o for o in some if breaks_syntax(path, data, apply(data, [o.patch]))
            ] or some
            for one in at_fault:
                needs = others[one.hunks[0].file]
                yield from (Tie(id, needs, TieKind.SYNTAX) for id in one.patch.ids)


def _needs_markers(one: CarriedHunk, blobs: Blobs) -> bool:
    """A conflict that an earlier undo marked keeps the markers that it has."""
    if one.action is not Action.EDIT or not one.oid or blobs.is_unit(one.oid):
        return False
    is_marked = any(b">>>>>>> " + id.encode() in blobs.data(one.oid) for id in one.patch.ids)
    return not is_marked and one.patch.conflict is not ConflictKind.PRIVATE


def _marked(one: CarriedHunk, ending: bytes) -> Patch:
    """A byte order mark stays at the start of the file."""
    bom = BOM_UTF8 if one.patch.start == 0 and one.today.startswith(BOM_UTF8) else b""
    texts = (text.removeprefix(bom) for text in (one.today, one.patch.wanted))
    today, wanted = (text if text[-1:] in b"\n" else text + ending for text in texts)
    parts = (b"<<<<<<< today", today + b"=======", wanted + b">>>>>>> " + one.patch.ids[0].encode())
    return one.patch._replace(wanted=bom + ending.join(parts) + ending)


def _apart(patches: list[Patch]) -> list[Patch]:
    """Where two claim the same lines, the second's text follows the first's."""
    apart, done = [], 0
    for patch in sorted(patches, key=BY_PLACE):
        apart.append(patch._replace(start=max(patch.start, done), end=max(patch.end, done)))
        done = apart[-1].end
    return apart

"""Carries a delta through the steps that came after it, to today's files."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.checks import breaks_syntax, orphaning, stale_names
from agent_time_machine.store.changes.crossing import Crossing
from agent_time_machine.store.changes.deltas import Action, Delta, Hunk
from agent_time_machine.store.changes.lineage import Lineage
from agent_time_machine.store.changes.patches import BY_PLACE, ConflictKind, Patch, apply
from agent_time_machine.store.changes.tying import whole_moves


class CarriedHunk(NamedTuple):
    """One hunk in today's files, or several whose lines later work ran together."""

    hunks: tuple[Hunk, ...]
    path: bytes
    # What is at the path today.
    oid: Oid
    # From 1.
    line: int
    # Today's text at that place. The patch has the other two, and the state.
    today: bytes
    patch: Patch

    @property
    def action(self) -> Action:
        return self.hunks[0].action


class Carried(NamedTuple):
    # Each in file order.
    clean: list[CarriedHunk]
    conflicts: list[CarriedHunk]
    # Today's files already are as these would leave them.
    gone: list[CarriedHunk]
    unselected: tuple[Hunk, ...]


_Track = tuple[bytes, Oid, list[Patch]]


def carry(delta: Delta, lineage: Lineage) -> Carried:
    """The lineage starts at the files that the delta applies to."""
    blobs, hunks = lineage.blobs, {hunk.id: hunk for hunk in delta.hunks}
    barred = {id for _, _, patch in delta.barred for id in patch.ids}
    tracks: dict[tuple[bytes, Oid], list[Patch]] = {}
    today: dict[tuple[bytes, Oid], list[Patch]] = {}
    for path, oid, patch in delta.barred:
        tracks.setdefault((path, oid), []).append(patch)
    for hunk in (hunk for hunk in delta.hunks if hunk.id not in barred):
        end = hunk.old_offset + len(hunk.removed)
        patch = Patch((hunk.id,), hunk.old_offset, end, hunk.removed, hunk.added)
        if hunk.action is Action.EDIT:
            tracks.setdefault((hunk.file.old_path, hunk.file.before), []).append(patch)
        else:
            path, oid, patch = _carry_file(hunk, patch, lineage)
            today.setdefault((path, oid), []).append(patch)
    for start, patches in tracks.items():
        for path, oid, arrived in _follow((*start, patches), lineage):
            today.setdefault((path, oid), []).extend(arrived)
    carried = Carried([], [], [], delta.unselected)
    for (path, oid), patches in sorted(today.items(), key=lambda item: item[0][0]):
        data, line, done = blobs.data(oid), 1, 0
        for patch in _checked((path, oid, sorted(patches, key=BY_PLACE)), lineage):
            if _is_moved_on(patch, delta, blobs):
                patch = patch._replace(conflict=ConflictKind.MOVED, caused_by=patch.moved_by)
            line, done = line + data.count(b"\n", done, patch.start), patch.start
            own = tuple(hunks[id] for id in patch.ids if id in hunks)
            one = CarriedHunk(own, path, oid, line, data[patch.start : patch.end], patch)
            unfinished = carried.conflicts if patch.conflict else carried.clean
            (carried.gone if patch.is_gone else unfinished).append(one)
    return carried


def _is_moved_on(patch: Patch, delta: Delta, blobs: Blobs) -> bool:
    """The work moved these lines, and later work moved them again. That one has the last word."""
    if patch.moved_by is None or patch.conflict or patch.is_gone:
        return False
    return len(whole_moves({*patch.ids}, delta.hunks, blobs)) > len(patch.ids)


def _follow(track: _Track, lineage: Lineage) -> Iterator[_Track]:
    waiting: list[tuple[int, _Track]] = [(0, track)]
    # A block whose copy was made first sends its patches back to that step, but only once.
    went_back: set[tuple[int, tuple[str, ...]]] = set()
    while waiting:
        start, (path, oid, patches) = waiting.pop()
        leg = lineage.next_leg(path, oid, start)
        if leg is None:
            yield path, oid, patches
            continue
        if leg.is_doubtful:
            patches = [_in_doubt(patch, lineage.steps[leg.at].id) for patch in patches]
        texts = (text for patch in patches for text in (patch.base, patch.wanted))
        leg = lineage.with_rest_of_rename(leg, texts)
        crossing = Crossing(leg, lineage)
        onward: dict[tuple[int, bytes, Oid], list[Patch]] = {}
        for target, patch in crossing.carry(patches):
            until = crossing.targets[target]
            if until < leg.at and (leg.at, patch.ids) in went_back:
                target, until = leg.change, leg.until
                patch = patch._replace(start=0, end=0, conflict=ConflictKind.MOVED)
            elif until < leg.at:
                went_back.add((leg.at, patch.ids))
            onward.setdefault((until + 1, target.path, target.after), []).append(patch)
        waiting += [(at, (path, oid, some)) for (at, path, oid), some in onward.items()]


def _in_doubt(patch: Patch, step: str | None) -> Patch:
    """It may be in the wrong one of two files."""
    return patch if patch.is_gone else patch._replace(conflict=ConflictKind.MOVED, caused_by=step)


def _carry_file(hunk: Hunk, patch: Patch, lineage: Lineage) -> tuple[bytes, Oid, Patch]:
    """A hunk about a whole file."""
    blobs, last = lineage.blobs, len(lineage.steps) - 1
    path, wanted_path, oid, wanted = hunk.file
    legs = list(lineage.history(path, oid))
    deleted = [at for at, leg in enumerate(legs) if leg.change.after is None]
    if deleted and hunk.action is Action.RENAME:
        # What was put at its path afterwards is another file, and must not get its old name.
        legs = legs[: deleted[0] + 1]
    # What was put at a deleted file's path and then moved away is another file.
    if oid is None:
        now = lineage.version(path, last)
    else:
        path, now = (legs[-1].change.path, legs[-1].change.after) if legs else (path, oid)
    causes = [leg.at for leg in legs if leg.change.before != leg.change.after]
    is_wanted = now == wanted or (now and wanted in blobs.made and blobs.data(now) == hunk.added)
    kind = None
    if oid and (doubts := [leg.at for leg in legs if leg.is_doubtful]):
        kind, causes, is_wanted = ConflictKind.MOVED, doubts, False
    elif hunk.action is Action.RENAME:
        is_wanted = path == wanted_path and now is not None
        moves = (leg for leg in legs if leg.change.old_path != leg.change.path or not now)
        back = [leg.at for leg in legs if is_wanted and leg.change.path == wanted_path]
        causes = back[:1] or [leg.at for leg in moves][-1:]
        if now is None or path != hunk.file.old_path:
            kind = ConflictKind.MOVED if now else ConflictKind.DELETED
        elif lineage.version(wanted_path, last):
            kind, causes = ConflictKind.OCCUPIED, lineage.touching(wanted_path)[-1:]
    elif oid is None:
        kind, causes = ConflictKind.OCCUPIED if now else None, lineage.touching(path)[-1:]
    elif any(leg.displaces for leg in legs) and wanted is None:
        kind, causes = ConflictKind.MOVED, [leg.at for leg in legs if leg.displaces]
    elif now == oid and deleted and wanted is None:
        # What stands there now is a twin, which came from elsewhere.
        kind, causes = ConflictKind.MOVED, [legs[deleted[0] + 1].at]
    elif now != oid and hunk.removed:
        # A file that was only formatted since can still go. One that was split up has not gone.
        [(place, there, [patch])] = _follow((hunk.file.old_path, oid, [patch]), lineage)
        data = blobs.data(there)
        is_wanted = is_wanted and patch.is_gone
        if place != path or patch.conflict or patch.is_gone or apply(data, [patch]).strip():
            kind = ConflictKind.EDITED if now else ConflictKind.MOVED
    elif now != oid:
        kind = ConflictKind.EDITED if now else ConflictKind.DELETED
    size = 0 if hunk.action is Action.RENAME or blobs.is_unit(now) else len(blobs.data(now))
    cause = patch.caused_by or (lineage.steps[causes[0]].id if causes else None)
    state = (None, cause, True) if is_wanted else (kind, cause if kind else None, False)
    return path, now, Patch((hunk.id,), 0, size, hunk.removed, hunk.added, *state)


def _checked(track: _Track, lineage: Lineage) -> list[Patch]:
    """What only shows once all the patches of a file have arrived."""
    path, oid, patches = track
    data = lineage.blobs.data(oid)
    patches = [*_without_undone_moves(patches)]
    faults: dict[Patch, tuple[ConflictKind, str | None]] = {}
    live = [p for p in patches if not p.is_gone and (p.end or p.wanted)]
    for upper, lower in pairwise(live):
        if lower.start < upper.end or BY_PLACE(upper) == BY_PLACE(lower):
            cause = upper.caused_by or lower.caused_by
            faults |= dict.fromkeys((upper, lower), (ConflictKind.EDITED, cause))
    clean = [patch for patch in live if not patch.conflict and patch not in faults]
    for patch, step in stale_names(path, data, clean, lineage):
        faults[patch] = ConflictKind.RENAMED, step
    for patch in orphaning(path, data, clean) if lineage.steps or lineage.between else ():
        if others := [s.id for s in (*lineage.between, *lineage.steps) if path in s.changes]:
            faults[patch] = ConflictKind.EDITED, others[-1]
    adapted = [patch for patch in clean if patch.is_adapted and patch not in faults]
    if adapted and breaks_syntax(path, data, apply(data, (p for p in clean if p not in faults))):
        cause = lineage.steps[lineage.touching(path)[-1]].id
        faults |= dict.fromkeys(adapted, (ConflictKind.SYNTAX, cause))
    return [
        p._replace(conflict=faults[p][0], caused_by=faults[p][1])
        if p in faults and not p.conflict
        else p
        for p in patches
    ]


def _without_undone_moves(patches: list[Patch]) -> Iterator[Patch]:
    """Someone moved a block back. Its return is done, and its removal has followed it there."""
    done = [patch for patch in patches if patch.is_gone and patch.base.strip()]
    for patch in patches:
        over = (one for one in done if one.start < patch.end and patch.start < one.end)
        if patch.is_gone or patch.conflict or (one := next(over, None)) is None:
            yield patch
        elif patch.base.strip() in one.base and not patch.wanted.strip():
            yield patch.applied_by(one.caused_by)
        else:
            yield patch._replace(conflict=ConflictKind.MOVED, caused_by=one.caused_by)

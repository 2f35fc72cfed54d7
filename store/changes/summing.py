"""What some steps did in sum, with the work of others between them carried out of the way."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.carrying import carry
from agent_time_machine.store.changes.deltas import Delta, delta
from agent_time_machine.store.changes.lineage import Lineage, Step
from agent_time_machine.store.changes.resolving import OnConflict, resolve


def total(steps: Sequence[Step], chosen: Collection[str], blobs: Blobs) -> tuple[Delta, Lineage]:
    """The sum of the chosen steps, and the lineage that leads from its end to today.

    `steps` are all from the oldest chosen one on. A line that was changed and changed back is
    not in the sum, nor is a file that was stashed and brought back.
    """
    # The files that differ: as they would be without the chosen steps, and as they are.
    without: dict[bytes, Oid] = {}
    with_them: dict[bytes, Oid] = {}
    barred = Delta(())
    later: list[Step] = []
    for own, others in _stretches(steps, set(chosen)):
        if later:
            # Only the files that others touched need carrying.
            touched = {path for step in later for path in step.changes}
            lineage, last = Lineage(later, blobs), len(later) - 1
            whole = delta(without, with_them, blobs)
            files = {h.file for h in whole.hunks if not touched.isdisjoint(h.file[:2])}
            some = Delta(tuple(hunk for hunk in whole.hunks if hunk.file in files))
            carried = carry(some.inverse(), lineage)
            barred = _carried_on(barred, later, blobs)
            barred = Delta(
                (*barred.hunks, *(h.inverse() for one in carried.conflicts for h in one.hunks)),
                barred=(*barred.barred, *((c.path, c.oid, c.patch) for c in carried.conflicts)),
            )
            ends = {p: with_them.pop(p, None) for file in files for p in file[:2] if p in with_them}
            for path in ends:
                del without[path]
            clean = resolve(carried._replace(conflicts=[]), blobs, OnConflict.MINE)
            for path, oid in clean.files.items():
                without[path] = oid
                with_them[path] = lineage.version(path, last, ends.get(path))
        for path, (before, after) in own.items():
            without.setdefault(path, before)
            with_them[path] = after
        barred, later = _carried_on(barred, [Step(None, own)], blobs), others
    hunks = (*delta(without, with_them, blobs).hunks, *barred.hunks)
    ordered = sorted(hunks, key=lambda hunk: hunk.path)
    return Delta(tuple(ordered), barred=barred.barred), Lineage(later, blobs)


def _carried_on(barred: Delta, steps: list[Step], blobs: Blobs) -> Delta:
    """They stay conflicts, and keep their place."""
    was = {id: patch for _, _, patch in barred.barred for id in patch.ids}
    found = carry(barred.inverse(), Lineage(steps, blobs))
    places = []
    for one in (*found.clean, *found.conflicts):
        kind, cause = was[one.patch.ids[0]][5:7]
        places.append((one.path, one.oid, one.patch._replace(conflict=kind, caused_by=cause)))
    left = {id for _, _, patch in places for id in patch.ids}
    return Delta(tuple(hunk for hunk in barred.hunks if hunk.id in left), barred=tuple(places))


_Changes = dict[bytes, tuple[Oid, Oid]]


def _stretches(steps: Sequence[Step], chosen: set[str]) -> Iterator[tuple[_Changes, list[Step]]]:
    """Chosen steps run together, each run with the others' steps after it.

    A run goes on past others' steps for as long as it keeps out of their files.
    """
    own: _Changes = {}
    others: list[Step] = []
    theirs: set[bytes] = set()
    for step in steps:
        if step.id not in chosen:
            others.append(step)
            theirs.update(step.changes)
            continue
        if not theirs.isdisjoint(step.changes):
            yield own, others
            own, others, theirs = {}, [], set()
        for path, (before, after) in step.changes.items():
            own[path] = own[path][0] if path in own else before, after
    yield own, others

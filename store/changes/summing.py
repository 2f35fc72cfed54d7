"""What some steps did in sum, with the work of others between them carried out of the way."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.carrying import CarriedHunk, carry
from agent_time_machine.store.changes.checks import parses
from agent_time_machine.store.changes.deltas import Delta, delta
from agent_time_machine.store.changes.lineage import Lineage, Step
from agent_time_machine.store.changes.passing import Passing
from agent_time_machine.store.changes.resolving import resolve

_Changes = dict[bytes, tuple[Oid, Oid]]


def total(steps: Sequence[Step], chosen: Collection[str], blobs: Blobs) -> tuple[Delta, Lineage]:
    """The sum of the chosen steps, and the lineage that leads from its end to today.

    `steps` are all from the oldest chosen one on. A line that was changed and changed back is
    not in the sum, nor is a file that was stashed and brought back.
    """
    passing = Passing(blobs, by_excerpts=True)
    files, barred, since = _summed(steps, set(chosen), passing, blobs)
    excerpted = passing.excerpted & files.keys()
    if not all(parses(path, blobs.data(files[path][0])) for path in excerpted):
        files, barred, since = _summed(steps, set(chosen), Passing(blobs, by_excerpts=False), blobs)
    hunks = sorted((*_delta(files, blobs).hunks, *barred.hunks), key=lambda hunk: hunk.path)
    return Delta(tuple(hunks), barred=barred.barred), since


def _summed(
    steps: Sequence[Step], chosen: set[str], passing: Passing, blobs: Blobs
) -> tuple[_Changes, Delta, Lineage]:
    # The files that differ: as they would be without the chosen steps, and as they are.
    files: _Changes = {}
    barred = Delta(())
    crossed: list[Step] = []
    later: list[Step] = []
    for own, others in _stretches(_without_popped(steps, chosen), chosen):
        barred = _carried_on(barred, later, blobs)
        lineage = Lineage(later, blobs)
        if (quickly := passing.past(files, lineage)) is not None:
            files |= quickly
        else:
            files, conflicts = _across(files, lineage)
            for one in conflicts:
                # A later call may make the very same change again, which then has the same id.
                stuck = [h.inverse()._replace(id=f"{h.id}-{len(barred.hunks)}") for h in one.hunks]
                place = one.path, one.oid, one.patch._replace(ids=tuple(h.id for h in stuck))
                barred = Delta((*barred.hunks, *stuck), barred=(*barred.barred, place))
        for path, (before, after) in own.items():
            files[path] = files[path][0] if path in files else before, after
        crossed += later
        barred, later = _carried_on(barred, [Step(None, own)], blobs), others
    return files, barred, Lineage(later, blobs, crossed)


def _delta(files: _Changes, blobs: Blobs) -> Delta:
    before, after = ({path: sides[n] for path, sides in files.items()} for n in (0, 1))
    return delta(before, after, blobs)


def _across(files: _Changes, lineage: Lineage) -> tuple[_Changes, list[CarriedHunk]]:
    touched = {path for step in lineage.steps for path in step.changes}
    hunks = _delta(files, lineage.blobs).inverse().hunks
    some = tuple(hunk for hunk in hunks if not touched.isdisjoint(hunk.file[:2]))
    carried, replaced = carry(Delta(some), lineage), touched.union(*(h.file[:2] for h in some))
    onward = {path: sides for path, sides in files.items() if path not in replaced}
    for path, oid in resolve(carried._replace(conflicts=[]), lineage.blobs).files.items():
        was = files[path][1] if path in files else None
        onward[path] = oid, lineage.version(path, len(lineage.steps) - 1, was)
    return onward, carried.conflicts


def _carried_on(barred: Delta, steps: list[Step], blobs: Blobs) -> Delta:
    """They stay conflicts, and keep their place."""
    if not barred.hunks:
        return barred
    was = {id: patch for _, _, patch in barred.barred for id in patch.ids}
    found = carry(barred.inverse(), Lineage(steps, blobs))
    places = []
    for one in (*found.clean, *found.conflicts):
        kind, cause = was[one.patch.ids[0]][5:7]
        places.append((one.path, one.oid, one.patch._replace(conflict=kind, caused_by=cause)))
    left = {id for _, _, patch in places for id in patch.ids}
    return Delta(tuple(hunk for hunk in barred.hunks if hunk.id in left), barred=tuple(places))


def _without_popped(steps: Sequence[Step], chosen: set[str]) -> Sequence[Step]:
    """Where the chosen steps stashed their own edit and someone else popped it, the edit counts."""
    left = [*steps]
    versions: set[tuple[bytes, Oid]] = set()
    for at, step in enumerate(steps):
        for path, (before, after) in step.changes.items() if step.id in chosen else ():
            if before and (path, after) in versions:
                later = (n for n in range(at + 1, len(steps)) if path in steps[n].changes)
                pop = next(later, at)
                if steps[pop].id not in chosen and steps[pop].changes[path] == (after, before):
                    for n in (at, pop):
                        rest = {p: sides for p, sides in left[n].changes.items() if p != path}
                        left[n] = left[n]._replace(changes=rest)
            versions.add((path, before))
    return left


def _stretches(steps: Sequence[Step], chosen: set[str]) -> Iterator[tuple[_Changes, list[Step]]]:
    """Chosen steps run together, each run with the others' steps after it.

    A run goes on past others' steps for as long as it keeps out of their files.
    """
    own: _Changes = {}
    others: list[Step] = []
    theirs: set[bytes] = set()
    last = max((at for at, step in enumerate(steps) if step.id in chosen), default=0)
    for at, step in enumerate(steps):
        if step.id not in chosen:
            others.append(step)
            theirs.update(step.changes if at < last else ())
            continue
        if not theirs.isdisjoint(step.changes):
            yield own, others
            own, others, theirs = {}, [], set()
        for path, (before, after) in step.changes.items():
            own[path] = own[path][0] if path in own else before, after
    yield own, others

"""What some steps did in sum, with the work of others between them carried out of the way."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.carrying import CarriedHunk, carry
from agent_time_machine.store.changes.checks import syntax_faults
from agent_time_machine.store.changes.deltas import Action, Delta, Hunk, delta
from agent_time_machine.store.changes.lineage import Lineage, Step
from agent_time_machine.store.changes.passing import Passing
from agent_time_machine.store.changes.patches import ConflictKind, Patch
from agent_time_machine.store.changes.resolving import resolve
from agent_time_machine.store.changes.tying import whole_moves

_Changes = dict[bytes, tuple[Oid, Oid]]


def total(steps: Sequence[Step], chosen: Collection[str], blobs: Blobs) -> tuple[Delta, Lineage]:
    """The sum of the chosen steps, and the lineage that leads from its end to today.

    `steps` are all from the oldest chosen one on. A line that was changed and changed back is
    not in the sum, nor is a file that was stashed and brought back.
    """
    passing = Passing(blobs, by_excerpts=True)
    files, barred, since = _summed(steps, set(chosen), passing, blobs)
    excerpted = passing.excerpted & files.keys()
    if any(syntax_faults(path, blobs.data(files[path][0])) for path in excerpted):
        files, barred, since = _summed(steps, set(chosen), Passing(blobs, by_excerpts=False), blobs)
    summed = _delta(files, blobs).hunks
    kept = _without_gone(barred, summed, since)
    out = (place for place in barred.barred if place not in kept.barred)
    taken_out = *barred.taken_out, *((Action.EDIT, path, patch) for path, _, patch in out)
    hunks = sorted((*summed, *kept.hunks), key=lambda hunk: hunk.path)
    return Delta(tuple(hunks), barred=kept.barred, taken_out=taken_out), since


def _summed(
    steps: Sequence[Step], chosen: set[str], passing: Passing, blobs: Blobs
) -> tuple[_Changes, Delta, Lineage]:
    # The files that differ: as they would be without the chosen steps, and as they are.
    files: _Changes = {}
    barred = Delta(())
    files_out: list[tuple[Action, bytes, Patch]] = []
    crossed: list[Step] = []
    later: list[Step] = []
    for own, others in _stretches(_without_round_trips(steps, chosen), chosen):
        barred = _carried_on(barred, later, blobs)
        lineage = Lineage(later, blobs)
        if (quickly := passing.past(files, lineage)) is not None:
            files |= quickly
        else:
            files, aside = _across(files, lineage)
            for one in aside:
                if one.patch.is_gone and one.action is not Action.EDIT:
                    files_out.append((one.action, one.path, one.patch))
                    continue
                # A later call may make the very same change again, which then has the same id.
                mark = f"-{len(barred.hunks)}"
                stuck = [h.inverse()._replace(id=h.id + mark, is_apart=True) for h in one.hunks]
                patch = one.patch._replace(ids=tuple(h.id for h in stuck))
                if one.action is not Action.EDIT and one.today == patch.wanted and one.oid:
                    # A name, or an emptied file, has no text by which to see that it is settled.
                    patch = patch._replace(conflict=ConflictKind.MOVED)
                place = one.path, one.oid, patch
                barred = Delta((*barred.hunks, *stuck), barred=(*barred.barred, place))
        for path, (before, after) in own.items():
            files[path] = files[path][0] if path in files else before, after
        crossed += later
        barred, later = _carried_on(barred, [Step(None, own)], blobs, is_own=True), others
    return files, barred._replace(taken_out=tuple(files_out)), Lineage(later, blobs, crossed)


def _delta(files: _Changes, blobs: Blobs) -> Delta:
    before, after = ({path: sides[n] for path, sides in files.items()} for n in (0, 1))
    return delta(before, after, blobs)


def _across(files: _Changes, lineage: Lineage) -> tuple[_Changes, list[CarriedHunk]]:
    """Also the hunks that leave the sum: conflicts, and what others took out for now."""
    touched = {path for step in lineage.steps for path in step.changes}
    hunks = _delta(files, lineage.blobs).inverse().hunks
    some = tuple(hunk for hunk in hunks if not touched.isdisjoint(hunk.file[:2]))
    carried, replaced = carry(Delta(some), lineage), touched.union(*(h.file[:2] for h in some))
    onward = {path: sides for path, sides in files.items() if path not in replaced}
    for path, oid in resolve(carried._replace(conflicts=[]), lineage.blobs).files.items():
        was = files[path][1] if path in files else None
        onward[path] = oid, lineage.version(path, len(lineage.steps) - 1, was)
    gone = (one for one in carried.gone if not one.patch.conflict)
    return onward, [*carried.conflicts, *gone]


def _carried_on(barred: Delta, steps: list[Step], blobs: Blobs, *, is_own: bool = False) -> Delta:
    """Conflicts stay conflicts, and keep their place.

    An edit that others took out is watched, since a redo may bring it back. If the chosen steps
    make it again, it is in their sum already.
    """
    if not barred.hunks:
        return barred
    was = {id: patch for _, _, patch in barred.barred for id in patch.ids}
    found = carry(barred.inverse(), Lineage(steps, blobs))
    places = []
    for one in (*found.clean, *found.conflicts, *found.gone):
        old, patch = was[one.patch.ids[0]], one.patch
        if is_own and old.conflict and patch.is_gone and one.action is Action.DELETE:
            # The work deleted a file that it made and others edited. Its undo brings that back.
            patch, is_kept = patch.applied_by(None), True
        elif patch.is_gone:
            is_kept = not old.conflict and not patch.conflict
        else:
            is_kept = not (is_own and old.is_gone)
        if old.conflict:
            patch = patch._replace(conflict=old.conflict, caused_by=old.caused_by)
        elif old.is_gone and patch.is_gone:
            patch = patch._replace(caused_by=old.caused_by)
        places += [(one.path, one.oid, patch)] * is_kept
    return _only(barred, places)


def _without_gone(barred: Delta, summed: Sequence[Hunk], since: Lineage) -> Delta:
    """A watched edit that is still out today is no part of the work, unless it is half a move."""
    watched = _only(barred, [place for place in barred.barred if place[2].is_gone])
    if not watched.hunks:
        return barred
    gone = {id for one in carry(watched.inverse(), since).gone for id in one.patch.ids}
    every = *summed, *barred.hunks
    gone -= whole_moves({hunk.id for hunk in every} - gone, every, since.blobs)
    return _only(barred, [place for place in barred.barred if gone.isdisjoint(place[2].ids)])


def _only(barred: Delta, places: list[tuple[bytes, Oid, Patch]]) -> Delta:
    left = {id for _, _, patch in places for id in patch.ids}
    return Delta(tuple(hunk for hunk in barred.hunks if hunk.id in left), barred=tuple(places))


def _without_round_trips(steps: Sequence[Step], chosen: set[str]) -> Sequence[Step]:
    """Where the chosen work left a file, and someone else brought it back, the work counts.

    The chosen steps stashed their own edit, or others undid the making or deleting of a file.
    """
    left = [*steps]
    # For each path, the versions that the chosen steps have left and not gone back to.
    versions: dict[bytes, dict[Oid, None]] = {}
    last = max((at for at, step in enumerate(steps) if step.id in chosen), default=0)
    for at, step in enumerate(steps[: last + 1]):
        is_own = step.id in chosen
        for path, (before, after) in left[at].changes.items():
            is_back = after in versions.get(path, ())
            if is_back and (before if is_own else not (before and after)):
                later = (n for n in range(at + 1, len(steps)) if path in steps[n].changes)
                pop = next(later, at)
                if steps[pop].id not in chosen and steps[pop].changes[path] == (after, before):
                    for n in (at, pop):
                        rest = {p: sides for p, sides in left[n].changes.items() if p != path}
                        left[n] = left[n]._replace(changes=rest)
                    continue
            if is_own:
                earlier = versions.setdefault(path, {})
                earlier.setdefault(before)
                while after in earlier:
                    earlier.popitem()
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

"""An undo of several calls, as two steps: first of one call, then of the rest.

Two calls changed neighbouring lines, and one undo took back both. That is one changed block, in
which a redo of the second call could not find its own line.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from agent_time_machine.store.changes.blobs import Blobs
from agent_time_machine.store.changes.carrying import Carried, carry
from agent_time_machine.store.changes.deltas import Action
from agent_time_machine.store.changes.lineage import Step
from agent_time_machine.store.changes.patches import overlapping
from agent_time_machine.store.changes.resolving import resolve
from agent_time_machine.store.changes.summing import total


def split_undo(
    undo: Step, earlier: Sequence[Step], chosen: Collection[str], blobs: Blobs
) -> list[Step]:
    """`earlier` are the steps from the oldest chosen one to the undo. Both halves keep its id."""
    did, since = total(earlier, chosen, blobs)
    edited = {path: sides for path, sides in undo.changes.items() if all(sides)}
    own = [
        one
        for one in carry(did.inverse(), since).clean
        if one.action is Action.EDIT and one.path in edited and one.oid == edited[one.path][0]
        if overlapping(blobs.spans(*edited[one.path]), one.patch)
    ]
    files = resolve(Carried(own, [], [], ()), blobs).files
    halfway = {p: oid for p, oid in files.items() if blobs.data(oid) != blobs.data(edited[p][1])}
    if not halfway:
        return [undo]
    rest = {path: (oid, edited[path][1]) for path, oid in halfway.items()}
    first = {**undo.changes, **{path: (edited[path][0], oid) for path, oid in halfway.items()}}
    return [undo._replace(changes=first), undo._replace(changes=rest)]

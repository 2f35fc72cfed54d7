"""The whole timeline as a lineage that runs backwards, at the cost of the steps that are used.

A step's place follows from its snapshot's number, so none has to be listed to find another:

    place      0     1     2     3     4     5
    snapshot   9   (gap)   8   (gap)   7   (gap)

A gap is what lies between a snapshot and the one before it, as when that was pruned. Its id is
None, and most are empty. So is the step of a number that no snapshot has any more.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import overload

from agent_time_machine.store.changes import MOVE_WITHIN, InPlace, Lineage, Oid, Step
from agent_time_machine.store.history.steps import Timeline, Touching
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.ledger.snapshots import Snapshots
from agent_time_machine.store.model.timeline import Cause, Snapshot

_PAGE = 16
_BRINGS_BACK = re.compile(r"\b(?:git|jj|hg|mv|cp|rsync|tar|unzip|patch)\b")
_NOTHING = Step(None, {})


class Backwards(Lineage):
    def __init__(self, timeline: Timeline, oldest: Snapshot, newest: Snapshot) -> None:
        self._timeline, self._oldest, self._newest = timeline, oldest, newest
        self._steps = _Steps(timeline, oldest.seq, newest.seq)
        super().__init__(self._steps, timeline.blobs)

    def around(self, at: int) -> list[int]:
        return self._nearest(at, 2 * MOVE_WITHIN)

    def changes_to(self, path: bytes) -> dict[int, tuple[Oid, Oid]]:
        """The ledger knows the snapshots. A gap shows where two of those do not join."""
        steps = self._steps
        found: dict[int, tuple[Oid, Oid]] = {}
        known = {steps.place(seq): sides for seq, sides in steps.touching(path).items()}
        # A name may have come and gone in gaps alone. Then it was in one of them that we met it.
        known |= dict.fromkeys(steps.gaps_met)
        last, version = -1, self._version(path, self._newest.after)
        for at in sorted(at for at in known if 0 <= at < len(steps)):
            if sides := known[at] or steps[at].changes.get(path):
                if sides[0] != version:
                    found |= self._gaps(path, range(last + 1, at), version, sides[0])
                found[at], last, version = sides, at, sides[1]
        if rest := range(last + 1, len(steps)):
            found |= self._gaps(path, rest, version, self._version(path, self._oldest.after))
        return found

    def _gaps(self, path: bytes, among: range, now: Oid, end: Oid) -> dict[int, tuple[Oid, Oid]]:
        """The gaps that lead from the version `now` back to `end`, found by halving."""

        def version_past(gap: int) -> Oid:
            return self._version(path, self._steps.state_past(gap))

        found, gaps = {}, range(among.start | 1, among.stop, 2)
        while gaps and now != end:
            number = bisect_left(gaps[:-1], True, key=lambda gap: version_past(gap) != now)
            gap, gaps = gaps[number], gaps[number + 1 :]
            if sides := self._steps[gap].changes.get(path):
                found[gap] = sides
            now = version_past(gap)
        return found

    def _version(self, path: bytes, state: bytes) -> Oid:
        return self._timeline.version(path, self._timeline.trees.at(state, path))


class _Clues(InPlace):
    def __init__(self, snapshots: Snapshots, seq: int) -> None:
        self._snapshots, self._seq = snapshots, seq

    def is_restore(self) -> bool:
        query = SnapshotQuery(self._seq - 1, self._seq + 1, causes=[Cause.RESTORE])
        return bool(self._snapshots.outlines(query))

    def ends_search(self) -> bool:
        snapshot = self._snapshots.at(self._seq)
        call = snapshot.call if snapshot else None
        return call is not None and not _BRINGS_BACK.search(call.command)


class _Steps(Sequence[Step]):
    def __init__(self, timeline: Timeline, first: int, last: int) -> None:
        self._timeline, self._snapshots = timeline, timeline.workspace.snapshots
        self._first, self._last = first, last
        self.gaps_met: list[int] = []
        self.touching = cache(self._touching)
        self._step, self._page = cache(self._made), cache(self._read)

    def __len__(self) -> int:
        return self.place(self._first) + 1

    @overload
    def __getitem__(self, at: int) -> Step: ...
    @overload
    def __getitem__(self, at: slice) -> list[Step]: ...
    def __getitem__(self, at: int | slice) -> Step | list[Step]:
        places = range(len(self))[at]
        return self._step(places) if isinstance(places, int) else [*map(self._step, places)]

    def place(self, seq: int) -> int:
        return 2 * (self._last - seq)

    def state_past(self, gap: int) -> bytes:
        """What the next older snapshot left."""
        seq = self._last - gap // 2
        if previous := self._row(seq - 1):
            return previous[2]
        # The oldest may have been pruned while we read.
        snapshot = self._snapshots.before(seq) or self._snapshots.oldest()
        assert snapshot is not None
        return snapshot.after

    def _made(self, at: int) -> Step:
        seq = self._last - at // 2
        if (row := self._row(seq)) is None:
            return _NOTHING
        id, before, after = row
        if at % 2 == 0:
            step = self._timeline.step(id, after, before, seq, self.touching)
            return step._replace(clues=_Clues(self._snapshots, seq))
        if (earlier := self.state_past(at)) == before:
            return _NOTHING
        self.gaps_met.append(at)
        return self._timeline.step(None, before, earlier)._replace(clues=InPlace())

    def _touching(self, path: bytes) -> Touching:
        found = self._timeline.touching(self._first - 1, path)
        return {seq: sides and (sides[1], sides[0]) for seq, sides in found.items()}

    def _row(self, seq: int) -> tuple[str, bytes, bytes] | None:
        return self._page(seq // _PAGE).get(seq)

    def _read(self, page: int) -> dict[int, tuple[str, bytes, bytes]]:
        rows = self._snapshots.states(page * _PAGE - 1, (page + 1) * _PAGE)
        return {seq: (id, before, after) for seq, id, before, after in rows}

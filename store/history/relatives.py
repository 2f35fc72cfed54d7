"""The other workspaces of a home: which one an id is of, and the way from there to here.

A fork remembers the state that it began from, so two relatives have a history in common:

    main   1 ── 2 ── 3 ── 4 ── today
                 ╲
    fork          a ── b ── c

From before `c` to today, the way is back through `b` and `a`, then on through 3 and 4.
"""

import contextlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from agent_time_machine.store.changes import Blobs, Clues, Lineage, Step
from agent_time_machine.store.history.points import Point, resolve, workspace_holding
from agent_time_machine.store.history.steps import Timeline, is_opaque
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.errors import BadInput, Damaged, TimeMachineError
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects.layout import Read
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.workspace import Workspace


class Way(NamedTuple):
    """From a state of one workspace to a state of another."""

    # Against the order of time. They have no ids, since none of them is here.
    back: list[Step]
    on: list[Step]


class _Stretch(NamedTuple):
    """A workspace's own history, from where it began to a point."""

    workspace: Workspace
    end: Point


class _Across(Timeline):
    def __init__(self, workspace: Workspace, read: Read) -> None:
        super().__init__(workspace)
        self.trees, self.blobs = Trees(read), Blobs(read, is_opaque)
        self.root = lru_cache(4)(self.trees.root)


class Relatives(contextlib.ExitStack):
    """`here`, and the workspaces that were opened beside it. It reads the objects of them all."""

    def __init__(self, here: Workspace, read_here: Read | None = None) -> None:
        """A writer gives `read_here`, to have what it has not committed read as well."""
        super().__init__()
        self.here, self._read_here = here, read_here or here.objects.read
        self._opened = {here.id: here}
        # For steps between any two states. Its `entries` have those of every `timeline`.
        self.across = _Across(here, self.read)
        self.trees, self.blobs = self.across.trees, self.across.blobs

    def read(self, oid: bytes) -> bytes:
        try:
            return self._read_here(oid)
        except Damaged:
            for other in self._opened.values():
                if other is not self.here and (found := other.objects.find(oid)):
                    return found[1]
            raise

    def resolve(self, text: str) -> tuple[Workspace, Point]:
        """Labels, times and `last` are of this workspace. An id may be of any."""
        try:
            return self.here, resolve(self.here, text)
        except BadInput:
            found = workspace_holding(self.here, text.strip().removesuffix("^"))
            if found is None or (other := self.open(found.id)) is None:
                raise
        return other, resolve(other, text)

    def open(self, workspace_id: str) -> Workspace | None:
        for known in self.here.home.registry.all():
            if known.id == workspace_id and known.id not in self._opened:
                other = Workspace(self.here.home, known)
                self._opened[known.id] = self.enter_context(contextlib.closing(other))
        return self._opened.get(workspace_id)

    def all(self) -> Iterator[Workspace]:
        """Trouble with another timeline is not this request's to report."""
        for known in self.here.home.registry.all():
            with contextlib.suppress(TimeMachineError):
                if (other := self.open(known.id)) is not None:
                    other.snapshots.latest()
                    yield other

    def timeline(self, workspace: Workspace) -> Timeline:
        timeline = Timeline(workspace)
        timeline.entries = self.across.entries
        return timeline

    def steps(self, workspace: Workspace, first: Snapshot, last: Snapshot) -> list[Step]:
        steps = self.timeline(workspace).steps(first)
        return steps[: 1 + next(at for at, step in enumerate(steps) if step.id == last.id)]

    def leap(self, old: bytes, new: bytes) -> Step:
        """All that differs between two states, as one step."""
        return self.across.step(None, old, new)

    def way(self, source: Workspace, start: Point, today: bytes) -> Way | None:
        """To the state `today` here. None if the two have no history in common that is kept."""
        newest = self.here.snapshots.latest()
        theirs = [*self._ancestry(source, start)]
        ours = [*self._ancestry(self.here, Point(newest, False))] if newest else []
        their_ids, our_ids = ([one.workspace.id for one in each] for each in (theirs, ours))
        if (common := next((id for id in their_ids if id in our_ids), None)) is None:
            return None
        *theirs, (ancestor, there) = theirs[: their_ids.index(common) + 1]
        *ours, (_, here) = ours[: our_ids.index(common) + 1]
        way = Way([], [])
        for stretch in theirs:
            way.back.extend(backwards(self._since_fork(stretch), self.blobs))
        if _position(there) > _position(here):
            way.back.extend(backwards(self._between(ancestor, here, there), self.blobs))
        else:
            way.on.extend(self._between(ancestor, there, here))
        for stretch in reversed(ours):
            way.on.extend(self._since_fork(stretch))
        if newest is not None and newest.after != today:
            way.on.append(self.leap(newest.after, today))
        return Way([step._replace(id=None) for step in way.back], way.on)

    def _ancestry(self, workspace: Workspace, end: Point) -> Iterator[_Stretch]:
        seen = set()
        while workspace.id not in seen:
            seen.add(workspace.id)
            yield _Stretch(workspace, end)
            if (origin := self._origin(workspace, end)) is None:
                return
            workspace, end = origin

    def _origin(self, fork: Workspace, end: Point) -> _Stretch | None:
        known = fork.registration
        source = self.open(known.fork_source)
        forked = source.snapshots.get(known.fork_point.removesuffix("^")) if source else None
        if source is None or forked is None or _position(end) < known.fork_seq:
            return None
        return _Stretch(source, Point(forked, known.fork_point.endswith("^")))

    def _since_fork(self, stretch: _Stretch) -> list[Step]:
        fork, end = stretch
        origin = self._origin(fork, end)
        assert origin is not None
        return self._after(fork, origin.end.state, fork.registration.fork_seq, end)

    def _between(self, workspace: Workspace, start: Point, end: Point) -> list[Step]:
        return self._after(workspace, start.state, _position(start), end)

    def _after(self, workspace: Workspace, state: bytes, seq: int, end: Point) -> list[Step]:
        """From `state`, through the snapshots that follow the number `seq`, to `end`."""
        between = SnapshotQuery(after_seq=seq, before_seq=_position(end) + 1)
        first, last = workspace.snapshots.oldest(between), workspace.snapshots.newest(between)
        if first is None or last is None:
            return [self.leap(state, end.state)]
        steps = self.steps(workspace, first, last)
        return [self.leap(state, first.before), *steps, self.leap(last.after, end.state)]


def backwards(steps: list[Step], blobs: Blobs) -> list[Step]:
    """Each taken back, newest first. What a command says of its moves holds only forwards."""
    return [step._replace(clues=Clues()) for step in Lineage(steps, blobs).reversed().steps]


def _position(point: Point) -> int:
    """The number of the last snapshot that is past."""
    return point.snapshot.seq - point.before

"""A workspace's timeline as the `Step`s and `Blobs` that `store.changes` works on.

A plain file's version goes by its blob's id. A link, a gap, and a sealed or large file each go by
a longer id that no store holds, so the engine takes them as one unit and never reads them. A folder
has no version. Trees are opened only for the paths and steps that the engine asks about.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING

from agent_time_machine.store.changes import Blobs, Clues, Oid, Step
from agent_time_machine.store.history.transfers import Transfers
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, is_chunked, is_sealed
from agent_time_machine.store.model.timeline import Cause, Snapshot
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.store.recording.writer import Writer

# The numbers of the snapshots that may have changed a path, each with its versions if known.
Touching = dict[int, tuple[Oid, Oid] | None]

_OPAQUE = b"opaque version: "
_BLOB_ID_BYTES = 20


def is_opaque(oid: Oid) -> bool:
    return oid is not None and len(oid) > _BLOB_ID_BYTES and oid.startswith(_OPAQUE)


class Timeline:
    """A `writer` can read what is not committed yet, and has the newest trees open already."""

    def __init__(self, workspace: Workspace, writer: Writer | None = None) -> None:
        self.workspace = workspace
        self.trees = (writer or workspace).trees
        # One step starts where the last one ended.
        self.root = lru_cache(4)(self.trees.root)
        self.blobs = Blobs((writer.batch if writer else workspace.objects).read, is_opaque)
        # An entry for each version that was handed out. Its mode and area are those last seen.
        self.entries: dict[bytes, Entry] = {}

    def version(self, path: bytes, entry: Entry | None) -> Oid:
        if entry is None or entry.kind is Kind.FOLDER:
            return None
        if entry.kind is Kind.GAP:
            oid = _OPAQUE + b"gap %b %b" % (entry.mark.encode(), path)
        elif is_sealed(entry) or entry.kind is Kind.LINK or is_chunked(entry.oid):
            # Sealing the same bytes twice gives two blobs with one mark.
            oid = _OPAQUE + b"%b %b" % (entry.kind.encode(), entry.mark.encode() or entry.oid)
        else:
            oid = entry.oid
        self.entries[oid] = entry
        return oid

    def step(
        self,
        id: str | None,
        before: bytes,
        after: bytes,
        seq: int = 0,
        touching: Callable[[bytes], Touching] = lambda _: {0: None},
    ) -> Step:
        """From one state to another. For a snapshot, `touching` spares opening most trees."""
        return Step(id, _Changes(self, (before, after), seq, touching))

    def steps(
        self, first: Snapshot, today: bytes | None = None, *, until: Snapshot | None = None
    ) -> list[Step]:
        """From `first` itself to the state `today`, or to `until`, or else to the newest snapshot.

        What lies between two snapshots, or after the last, is a step whose id is None.
        """
        touching = cache(partial(self.touching, first.seq - 1))
        steps, state = [], first.before
        bounds = (first.seq - 1, until.seq + 1) if until else (first.seq - 1,)
        for seq, id, before, after in self.workspace.snapshots.states(*bounds):
            if before != state:
                steps.append(self.step(None, state, before))
            step = self.step(id, before, after, seq, touching)
            steps.append(step._replace(clues=_Clues(self, seq, before)))
            state = after
        if today is not None and today != state:
            steps.append(self.step(None, state, today))
        return steps

    def touching(self, after_seq: int, path: bytes) -> Touching:
        changed = Changed(exactly=[b"", *paths.parents(path), path])
        return self.versions_in(
            path, self.workspace.snapshots.outlines(SnapshotQuery(after_seq, changed=changed))
        )

    def versions_in(self, path: bytes, outlines: list[Outline]) -> Touching:
        """A subclass may know them without opening a tree."""
        return dict.fromkeys(one.seq for one in outlines)


class _Clues(Clues):
    def __init__(self, timeline: Timeline, seq: int, before: bytes) -> None:
        self._timeline, self._seq, self._before = timeline, seq, before

    def may_move(self) -> bool:
        return self._timeline.workspace.changes.are_several(self._seq)

    def moved_to(self, path: bytes) -> list[bytes]:
        return self._transfers.moved_to(path)

    def is_copied(self, source: bytes, destination: bytes) -> bool:
        return self._transfers.is_copied(source, destination)

    def is_restore(self) -> bool:
        query = SnapshotQuery(self._seq - 1, self._seq + 1, causes=[Cause.RESTORE])
        return bool(self._timeline.workspace.snapshots.outlines(query))

    def was_elsewhere(self, oid: Oid) -> bool:
        trees = self._timeline.trees
        return any(entry.oid == oid for _, entry in trees.walk(trees.root(self._before)))

    @cached_property
    def _transfers(self) -> Transfers:
        workspace = self._timeline.workspace
        snapshot = workspace.snapshots.at(self._seq)
        assert snapshot is not None
        return Transfers(workspace, snapshot)


class _Changes(Mapping[bytes, tuple[Oid, Oid]]):
    """Each path whose version differs between two states."""

    def __init__(
        self,
        timeline: Timeline,
        states: tuple[bytes, bytes],
        seq: int,
        touching: Callable[[bytes], Touching],
    ) -> None:
        self._timeline, self._states = timeline, states
        self._seq, self._touching = seq, touching
        self._trees = timeline.trees
        self._known: dict[bytes, tuple[Oid, Oid]] = {}
        self._is_listed = False

    def __contains__(self, path: object) -> bool:
        assert isinstance(path, bytes)
        if path not in self._known:
            if self._is_listed or self._seq not in (touching := self._touching(path)):
                return False
            if versions := touching[self._seq]:
                self._known[path] = versions
            else:
                self._note(path, *(self._trees.lookup(root, path) for root in self._roots))
        before, after = self._known[path]
        return before != after

    def __getitem__(self, path: bytes) -> tuple[Oid, Oid]:
        if path not in self:
            raise KeyError(path)
        return self._known[path]

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    @cached_property
    def _roots(self) -> tuple[Entry | None, Entry | None]:
        return self._timeline.root(self._states[0]), self._timeline.root(self._states[1])

    @cached_property
    def _paths(self) -> list[bytes]:
        changes = [*self._trees.diff(*self._roots, expand=True)]
        for change in changes:
            self._note(*change)
        # The list cannot name the paths under a gap.
        self._is_listed = not any(side and side.reason for c in changes for side in c[1:])
        return [change.path for change in changes if change.path in self]

    def _note(self, path: bytes, before: Entry | None, after: Entry | None) -> None:
        version = self._timeline.version
        self._known[path] = version(path, before), version(path, after)

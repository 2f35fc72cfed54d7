"""What one workspace can give up for the quota: old versions of bulky files, then snapshots."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.entries import Area, Entry, Kind, Reason
from agent_time_machine.store.model.plans import Status
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.recording.writer import Writer
from agent_time_machine.store.upkeep import derived, retention
from agent_time_machine.store.upkeep.inventory import take_inventory
from agent_time_machine.store.upkeep.reachability import ReachableObjects
from agent_time_machine.store.upkeep.retention import Verdict
from agent_time_machine.store.upkeep.rewriting import rewrite_snapshots, with_roots
from agent_time_machine.store.workspace import Workspace

_EMPTY_LEDGER = 110_000
# A file is bulky once its old versions take this much, or a hundredth of the quota.
_BULKY = 1 << 20
# This many files of one type, replaced together under one top folder, may be a data set.
_DATA_SET = 8


class Version(NamedTuple):
    """Content that only evictable snapshots hold."""

    oid: bytes
    path: bytes
    size: int
    # Of the newest snapshot that holds it.
    time: float


class Weight(NamedTuple):
    """What dropping a snapshot frees, once all that go before it have gone."""

    row: Outline
    size: int


def weigh(
    workspace: Workspace, verdict: Verdict, without: Collection[Version] = ()
) -> tuple[int, list[Weight]]:
    """The space that nothing kept needs, and the evictable snapshots in the order that they go."""
    sizes, reachable = take_inventory(workspace.objects).sizes(), _protected(workspace, verdict)
    for version in without:
        sizes.pop(version.oid, None)
    count = len(verdict.protected) + len(verdict.evictable) + len(verdict.expired)
    indexes = workspace.sql.path.stat().st_size + derived.search_bytes(workspace)
    ledger = max(indexes - _EMPTY_LEDGER, 0) // max(count, 1)
    weights = [
        Weight(row, ledger + sum(sizes.get(oid, 0) for oid in reachable.commit(row.commit)))
        for row in sorted(verdict.evictable, key=retention.eviction_order, reverse=True)
    ]
    waste = sum(size for oid, size in sizes.items() if oid not in reachable.found)
    return waste + ledger * len(verdict.expired), weights[::-1]


def bulky_versions(workspace: Workspace, verdict: Verdict, quota: int) -> list[Version]:
    """In the order that they go.

    A version ranks by the space that it and the newer old versions of its file take. So the oldest
    of the heaviest file goes first, and a source file, whose versions are small deltas, never
    ranks at all. The files of a data set count as one file.
    """
    sizes, reachable = take_inventory(workspace.objects).sizes(), _protected(workspace, verdict)
    bulky = min(_BULKY, quota // 100)
    taken = Counter[bytes | tuple[bytes, bytes]]()
    ranked = []
    for row in verdict.evictable:
        versions = [
            Version(oid, path, sizes.get(oid, 0), row.time)
            for oid, path in reachable.files(reachable.commit(row.commit))
        ]
        alike = Counter(_family(version.path) for version in versions)
        for version in versions:
            family = _family(version.path)
            in_set = alike[family] >= _DATA_SET and alike[family] * version.size >= bulky / 8
            whole = family if in_set else version.path
            taken[whole] += version.size
            if taken[whole] >= bulky:
                ranked.append((taken[whole], version))
    return [version for _, version in sorted(ranked, reverse=True)]


def enough(candidates: Sequence[Version | Weight], excess: int) -> int:
    """How many from the start of the list it takes to free that much."""
    for count, candidate in enumerate(candidates):
        if excess <= 0:
            return count
        excess -= candidate.size
    return len(candidates)


def evict_versions(
    workspace: Workspace, verdict: Verdict, versions: list[Version], progress: Progress | None
) -> None:
    """Turn them into gaps. A crash leaves some snapshots rewritten, and every one of them sound."""
    eviction = _Eviction({version.oid for version in versions}, {r.id for r in verdict.evictable})
    rewrite_snapshots(workspace, eviction.rewrite, progress, spares_newest=True)


class _Eviction:
    def __init__(self, oids: set[bytes], snapshots: set[str]) -> None:
        self._oids = oids
        self._snapshots = snapshots
        # Each folder is opened once, however many snapshots share it.
        self._folders: dict[Entry, Entry] = {}

    def rewrite(self, writer: Writer, snapshot: Snapshot) -> Snapshot:
        # A person may have labelled it since it was chosen.
        if snapshot.id not in self._snapshots or any(one.pinned for one in snapshot.labels):
            return snapshot
        return with_roots(writer, snapshot, lambda s: self._without(writer, writer.trees.root(s)))

    def _without(self, writer: Writer, entry: Entry | None) -> Entry | None:
        if entry is None:
            return None
        if entry.kind is Kind.FOLDER:
            if entry not in self._folders:
                old = writer.trees.children(entry)
                changed = dict(self._changed(writer, old))
                shape = entry.mode, entry.area, entry.reason, writer.add
                new = writer.trees.folder(old | changed, *shape) if changed else entry
                self._folders[entry] = new
            return self._folders[entry]
        if entry.oid not in self._oids or entry.area is Area.SEALED:
            return entry
        # Without a mark, a call that replaced one evicted version with another changed nothing.
        mark = f"{entry.oid[:6].hex()}{entry.mode:o}"
        return Entry(Kind.GAP, area=entry.area, reason=Reason.EVICTED, mark=mark)

    def _changed(
        self, writer: Writer, children: dict[bytes, Entry | None]
    ) -> Iterator[tuple[bytes, Entry | None]]:
        for name, child in children.items():
            if (new := self._without(writer, child)) != child:
                yield name, new


def _protected(workspace: Workspace, verdict: Verdict) -> ReachableObjects:
    reachable = ReachableObjects(workspace)
    for row in verdict.protected:
        reachable.commit(row.commit)
    reachable.plans(workspace.plans.with_status(Status.STAGED, Status.APPLYING, Status.INTERRUPTED))
    return reachable


def _family(path: bytes) -> tuple[bytes, bytes]:
    """The top folder and the extension: (b"data", b"csv") for data/2024/a.csv."""
    name = path.rpartition(b"/")[2]
    top = path.partition(b"/")[0] if name != path else b""
    return top, name.rpartition(b".")[2] if b"." in name else b""

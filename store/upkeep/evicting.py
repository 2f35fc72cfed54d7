"""What to evict from a workspace for the quota: old versions of bulky files, then snapshots."""

import functools
import os
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple, TypeVar

from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Entry, Kind, Reason
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.recording.writer import Writer
from agent_time_machine.store.upkeep import caches, retention
from agent_time_machine.store.upkeep.charges import Charges
from agent_time_machine.store.upkeep.reachability import ReachableObjects
from agent_time_machine.store.upkeep.retention import Classification
from agent_time_machine.store.upkeep.rewriting import rewrite_snapshots, with_children, with_roots
from agent_time_machine.store.workspace import Workspace

_EMPTY_LEDGER = 110_000
# Content is bulky once its old versions take this much, or a hundredth of the quota.
_BULKY = 1 << 20


class Version(NamedTuple):
    """Content that only evictable snapshots hold."""

    oid: bytes
    path: bytes
    size: int
    # Of the newest snapshot that holds it.
    time: float
    # The objects that `size` counts: the blob, or those chunks that no newer snapshot needs.
    parts: tuple[bytes, ...]
    is_ignored: bool

    @property
    def is_source(self) -> bool:
        """Neither ignored nor large."""
        return not self.is_ignored and len(self.parts) == 1 and self.size < _BULKY


class SnapshotSize(NamedTuple):
    """The bytes that dropping a snapshot frees, once those ahead of it in the order are gone."""

    row: Outline
    size: int


_Sized = TypeVar("_Sized", Version, SnapshotSize)


def measure_snapshots(
    workspace: Workspace,
    classified: Classification,
    charges: Charges,
    without: Collection[Version] = (),
) -> tuple[int, list[SnapshotSize]]:
    """The bytes that no kept snapshot needs, and the evictable snapshots in eviction order."""
    sizes, reachable = charges.objects(workspace), _protected(workspace, classified)
    for part in (part for version in without for part in version.parts):
        sizes.pop(part, None)
    ledger = _ledger_share(workspace, classified)
    snapshot_sizes = [
        SnapshotSize(row, ledger + sum(sizes.get(oid, 0) for oid in reachable.commit(row.commit)))
        for row in sorted(classified.evictable, key=retention.eviction_order, reverse=True)
    ]
    waste = sum(size for oid, size in sizes.items() if oid not in reachable.found)
    return waste + ledger * len(classified.expired), snapshot_sizes[::-1]


def bulky_versions(
    workspace: Workspace, classified: Classification, charges: Charges, quota: int
) -> list[Version]:
    """The old versions of bulky files, in eviction order: large and ignored ones before source.

    A version ranks by the space that it and the newer old versions like it take: those of its
    file, or those of its size and type in its folder, whatever their names. So the oldest of the
    heaviest go first, be they one log or a build's hashed files. Versions that are lighter than
    their snapshot's own records, as the deltas of a source edit are, do not add up across files.
    """
    sizes, reachable = charges.objects(workspace), _protected(workspace, classified)
    bulky, ledger = min(_BULKY, quota // 100), _ledger_share(workspace, classified)
    snapshots: list[tuple[int, list[Version]]] = []
    for row in classified.evictable:
        found = reachable.commit(row.commit)
        parts: dict[bytes, list[bytes]] = {}
        for oid in found:
            parts.setdefault(reachable.part_of.get(oid, oid), []).append(oid)
        versions = [
            Version(oid, path, sum(sizes.get(one, 0) for one in own), row.time, own, is_ignored)
            for oid, path, is_ignored in reachable.files(found)
            for own in [tuple(parts[oid])]
        ]
        records = sum(sizes.get(oid, 0) for oid in found) - sum(one.size for one in versions)
        snapshots.append((ledger + records, versions))
    rewritten = _rewritten_folders([versions for _, versions in snapshots])
    by_path, by_scale = Counter[bytes](), Counter[int]()
    by_likeness = Counter[tuple[bytes, bytes, int]]()
    ranked = []
    for records, versions in snapshots:
        together = Counter[int]()
        for version in versions:
            together[_scale(version)] += version.size
        for version in versions:
            path, scale = version.path, _scale(version)
            heavy = together[scale] > records
            likeness = _folder(path, rewritten), _extension(path), scale
            by_path[path] += version.size
            by_scale[scale] += version.size * heavy
            by_likeness[likeness] += version.size * heavy
            if by_path[path] >= bulky or (heavy and by_scale[scale] >= bulky):
                ranked.append((max(by_path[path], by_likeness[likeness] * heavy), version))
    ordered = [version for _, version in sorted(ranked, reverse=True) if version.size]
    return sorted(ordered, key=lambda version: version.is_source)


def enough_to_free(candidates: list[_Sized], excess: int) -> list[_Sized]:
    """As many from the start of the list as it takes to free that many bytes."""
    for count, candidate in enumerate(candidates):
        if excess <= 0:
            return candidates[:count]
        excess -= candidate.size
    return candidates


def evict_versions(
    workspace: Workspace,
    classified: Classification,
    versions: list[Version],
    progress: Progress | None,
) -> None:
    """Turn them into gaps. A crash leaves some snapshots rewritten, and every one of them sound."""
    writer = Writer(workspace)
    oids, evictable = {one.oid for one in versions}, {row.id for row in classified.evictable}

    @functools.cache  # Each folder is opened once, however many snapshots share it.
    def folder_without(folder: Entry) -> Entry:
        children = writer.trees.children(folder)
        return with_children(writer, folder, {name: without(one) for name, one in children.items()})

    def without(entry: Entry | None) -> Entry | None:
        if entry is not None and entry.kind is Kind.FOLDER:
            return folder_without(entry)
        if entry is None or entry.oid[:20] not in oids or entry.area is Area.SEALED:
            return entry
        # Without a mark, a call that replaced one evicted version with another changed nothing.
        mark = f"{entry.oid[:6].hex()}{entry.mode:o}"
        return Entry(Kind.GAP, area=entry.area, reason=Reason.EVICTED, mark=mark)

    def rewrite(snapshot: Snapshot) -> Snapshot:
        # A person may have labelled it since it was chosen.
        if snapshot.id not in evictable or any(one.pinned for one in snapshot.labels):
            return snapshot
        return with_roots(writer, snapshot, lambda state: without(writer.trees.root(state)))

    rewrite_snapshots(workspace, writer, rewrite, progress, spares_newest=True)


def _protected(workspace: Workspace, classified: Classification) -> ReachableObjects:
    reachable = ReachableObjects(workspace)
    reachable.protected(classified)
    return reachable


def _ledger_share(workspace: Workspace, classified: Classification) -> int:
    """What one snapshot takes in the ledger and the indexes."""
    count = len(classified.protected) + len(classified.evictable) + len(classified.expired)
    indexes = workspace.sql.path.stat().st_size + caches.search_bytes(workspace)
    return max(indexes - _EMPTY_LEDGER, 0) // max(count, 1)


def _rewritten_folders(snapshots: list[list[Version]]) -> set[bytes]:
    """Those under which more than one snapshot holds old versions."""
    counts = Counter[bytes]()
    for versions in snapshots:
        counts.update({folder for one in versions for folder in paths.parents(one.path)})
    return {folder for folder, count in counts.items() if count > 1}


def _folder(path: bytes, rewritten: set[bytes]) -> bytes:
    """b"builds" for builds/3f9a/main.js, if each build has a folder of its own."""
    return max(rewritten.intersection(paths.parents(path)), key=len, default=b"")


def _extension(path: bytes) -> bytes:
    """Empty for an ending that is a number or a hash, as in run.log.7."""
    ending = os.path.splitext(path)[1][1:]
    return ending if ending.isalpha() else b""


def _scale(version: Version) -> int:
    """Goes up by one each time that the size grows fourfold."""
    return version.size.bit_length() // 2

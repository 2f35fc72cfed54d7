"""Packing what is needed and deleting the rest, beside a writer that goes on recording.

For each batch of old packs or loose objects, of about one pack's size in all:
1. Write what is needed of it to a new, synced pack. A crash leaves a temporary file, or copies.
2. Under the writer's lock, find what has come to be needed meanwhile, and pack that too.
3. Delete the batch, each index before its pack. A crash leaves a pack with no index.
`sweeping` and the next run clear away whatever a crash left.

Where workspaces share their packs, this is done for all of them at once: what any of them needs is
needed, and step 2 stops every one's writer.
"""

import contextlib
import os
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.objects.database import Database, Object
from agent_time_machine.store.objects.deltas import make_delta
from agent_time_machine.store.objects.packing import LARGEST_PACK, PackWriter
from agent_time_machine.store.platform import fs
from agent_time_machine.store.upkeep.inventory import LOOSE, ObjectGroup, read_packs, take_inventory
from agent_time_machine.store.upkeep.locks import settled, writers_stopped
from agent_time_machine.store.upkeep.members import readmit, with_siblings
from agent_time_machine.store.upkeep.reachability import ReachableObjects
from agent_time_machine.store.workspace import Workspace

# Versions of a path form chains of this length, whose first links form one such chain themselves.
# So one whole copy serves 1,024 versions, and none is more than 62 deltas from it.
_CHAIN = 32
SMALL_PACK = LARGEST_PACK // 4
_SMALLEST_COMPRESSION = 3


class Effort(NamedTuple):
    # The share of a large pack that may be waste before it is worth rewriting.
    waste: float
    # Merge every small pack. Otherwise, as in `git repack --geometric=2`, a pack is merged only
    # if it is less than twice the size of all the smaller ones together.
    merge_all: bool


IDLE, THOROUGH, EXACT = Effort(0.2, False), Effort(0.02, True), Effort(0, True)


class _Version(NamedTuple):
    oid: bytes
    data: bytes


def compact(
    workspace: Workspace,
    effort: Effort,
    progress: Progress | None = None,
    bad_packs: Container[str] = (),
) -> None:
    """Needs `upkeep_lock`. Deletes nothing while anything that is needed cannot be found."""
    database, reachable = workspace.objects, ReachableObjects(workspace)
    # Packs that lie where new ones go may stay. Loose objects and members' own packs move there.
    destination = str(database.pack_folder)
    packs: list[ObjectGroup] = []
    must_go: list[ObjectGroup] = []
    broken: list[str] = []
    packed: set[bytes] = set()
    # The stores that hold each object of `must_go`.
    sources: dict[bytes, list[Database]] = {}
    for member in with_siblings(workspace):
        if (shared := database.find_shared()) and not member.objects.find_shared():
            readmit(member, shared)
        with settled(member):
            refs = member.objects.refs.all()
        inventory = take_inventory(member.objects, with_shared=member is workspace)
        broken += inventory.broken
        for group in (*_split(inventory.loose), *inventory.packs):
            if os.path.dirname(group.name) == destination:
                packs.append(group)
                packed.update(group.sizes)
            else:
                must_go.append(group)
                for oid in group.sizes:
                    sources.setdefault(oid, []).append(member.objects)
        member.objects.reopen_packs()
        needed = reachable.through(member).everything(progress)
        for commit in refs.values():  # In case the ledger has lost a row that git still has.
            needed += reachable.commit(commit)
        unseen = (oid for oid in needed if oid not in packed and oid not in sources)
        if reachable.unreadable or not all(map(member.objects.find, unseen)):
            raise _damaged(member)
    del packed
    chosen = _choose(packs, must_go, reachable, effort, bad_packs)
    staying = [pack for pack in packs if all(pack is not one for one in chosen)]
    compaction = _Compaction(workspace, reachable, staying, sources, progress)
    try:
        for batch in _batches(chosen, reachable):
            compaction.rewrite(batch)
    finally:
        for source in {one for found in sources.values() for one in found} - {database}:
            source.close()
    if broken:
        with writers_stopped(workspace):  # A writer's pack has no index for a moment.
            for folder in {os.path.dirname(name) for name in broken}:
                for name in set(read_packs(Path(folder))[1]).intersection(broken):
                    compaction.delete_pack(name)
    database.release_packs()


def _choose(
    packs: list[ObjectGroup],
    must_go: list[ObjectGroup],
    reachable: ReachableObjects,
    effort: Effort,
    bad_packs: Container[str],
) -> list[ObjectGroup]:
    chosen = [*must_go]
    small: list[ObjectGroup] = []
    seen: set[bytes] = set()
    for pack in sorted(packs, key=lambda pack: -pack.size):
        waste = sum(n for oid, n in pack.sizes.items() if oid not in reachable.found or oid in seen)
        seen.update(pack.sizes)
        is_small = pack.size < SMALL_PACK
        allowed = 0 if is_small and effort.merge_all else effort.waste * pack.size
        if waste > allowed or pack.name in bad_packs:
            chosen.append(pack)
        elif is_small:
            small.insert(0, pack)
    smaller, merged = sum(one.size for one in chosen), 0
    for count, pack in enumerate(small, 1):
        if smaller and (effort.merge_all or pack.size < 2 * smaller):
            merged = count
        smaller += pack.size
    return chosen + small[:merged]


def _split(loose: ObjectGroup) -> Iterator[ObjectGroup]:
    sizes: dict[bytes, int] = {}
    total = 0
    for oid, size in loose.sizes.items():
        sizes[oid], total = size, total + size
        if total >= LARGEST_PACK:
            yield ObjectGroup(LOOSE, sizes)
            sizes, total = {}, 0
    if sizes:
        yield ObjectGroup(LOOSE, sizes)


def _batches(chosen: list[ObjectGroup], reachable: ReachableObjects) -> Iterator[list[ObjectGroup]]:
    """Those with the least to copy go first: on a full disk, they make room for the rest."""
    batch: list[ObjectGroup] = []
    total = 0
    needs = [
        (sum(n for oid, n in one.sizes.items() if oid in reachable.found), one) for one in chosen
    ]
    for needed, group in sorted(needs, key=lambda pair: pair[0]):
        if batch and (total + needed > LARGEST_PACK or (needed and not total)):
            yield batch
            batch, total = [], 0
        batch.append(group)
        total += needed
    if batch:
        yield batch


class _Compaction:
    def __init__(
        self,
        workspace: Workspace,
        reachable: ReachableObjects,
        staying: list[ObjectGroup],
        sources: dict[bytes, list[Database]],
        progress: Progress | None,
    ) -> None:
        self._workspace = workspace
        self._database = workspace.objects
        self._reachable = reachable
        self._staying = staying
        self._sources = sources
        self._progress = progress
        self._written: set[bytes] = set()
        self._new_packs: set[str] = set()

    def rewrite(self, batch: list[ObjectGroup]) -> None:
        in_batch = {oid for group in batch for oid in group.sizes}
        self._pack(oid for oid in self._reachable.found if oid in in_batch)
        loose = [oid for group in batch if group.name == LOOSE for oid in group.sizes]
        # These are in a pack now, so no writer can miss them.
        self._delete_loose(oid for oid in loose if oid in self._written)
        with writers_stopped(self._workspace):
            for member in with_siblings(self._workspace):
                lately = self._reachable.through(member).everything()
                self._pack(oid for oid in lately if oid in in_batch)
                if self._reachable.unreadable:
                    raise _damaged(member)
            self._delete_loose(oid for oid in loose if oid not in self._written)
            for group in batch:
                if group.name != LOOSE:
                    self.delete_pack(group.name)

    def delete_pack(self, name: str) -> None:
        if name not in self._new_packs:  # The same objects give a pack of the same name.
            for file in sorted(Path(name).parent.glob(f"{Path(name).name}.*")):
                file.unlink()
            self._database.release_packs()

    def _delete_loose(self, oids: Iterable[bytes]) -> None:
        for oid in oids:
            for database in self._sources[oid]:
                with contextlib.suppress(FileNotFoundError):
                    fs.unlink(database.loose_path(oid))

    def _find(self, oid: bytes) -> Object:
        for database in self._sources.get(oid, ()):
            if found := database.find_on_disk(oid):
                return found
        if found := self._database.find(oid):
            return found
        raise _damaged(self._workspace)

    def _pack(self, candidates: Iterable[bytes]) -> None:
        places = self._reachable.found
        oids = sorted(filter(self._needs_copy, candidates), key=places.__getitem__)
        if not oids:
            return
        folder = self._database.pack_folder
        pack = PackWriter(folder, _SMALLEST_COMPRESSION)
        try:
            place, number = 0, 0
            previous = anchor = _Version(b"", b"")
            for done, oid in enumerate(oids):
                kind, data = self._find(oid)
                number = (number + 1) % _CHAIN**2 if places[oid] == place else 0
                base = previous if number % _CHAIN else anchor
                if number and (delta := make_delta(base.data, data)):
                    pack.add_delta(oid, base.oid, delta)
                else:
                    pack.add(oid, kind, data)
                place, previous = places[oid], _Version(oid, data)
                anchor = anchor if number % _CHAIN else previous
                if self._progress is not None:
                    self._progress("packing", done, len(oids))
            name = f"{folder}/{pack.finish()}"
        except BaseException:
            pack.abandon()
            raise
        self._new_packs.add(name)
        self._database.close()  # It may have taken the name of a damaged pack that is still open.
        self._database.reopen_packs()
        # The old copies go next, so the new ones are read back first.
        if not all(self._database.find_in_pack(name, oid) for oid in oids):
            raise _damaged(self._workspace)
        self._written.update(oids)

    def _needs_copy(self, oid: bytes) -> bool:
        return oid not in self._written and not any(
            oid in pack.sizes and self._database.find_in_pack(pack.name, oid)
            for pack in self._staying
        )


def _damaged(workspace: Workspace) -> Damaged:
    return Damaged(
        f"Part of the history of {workspace.root} cannot be read, so its space was not freed.",
        hint=Hint.SEE_DAMAGE(),
    )

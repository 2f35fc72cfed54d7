"""Replacing the files that git has dropped by one pack of what is needed and is nowhere else.

After `git gc`, the pool has the old packs and the new one. Nearly every object is in both, which
the indexes show. Whether the few others are needed takes a walk of all history: today's refs are
no short cut, since they stay when someone deletes a pack by hand. So in a long history the walk
waits until it is worth its time.

The new pack is durable before any file is deleted. One process at a time may collect.
"""

import contextlib
import hashlib
import itertools
import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from agent_time_machine.store.kept import layout, space, withheld
from agent_time_machine.store.kept.closure import Closure, lfs_names, whole_tips
from agent_time_machine.store.kept.folders import PackFile
from agent_time_machine.store.kept.objects import Objects
from agent_time_machine.store.kept.packing import write_packs
from agent_time_machine.store.kept.placing import NewFiles
from agent_time_machine.store.kept.space import Holdings
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.reading import read_or_empty

SHORT_HISTORY = 2000
# A pack of this size, all of which is needed, stays as it is.
LARGE_PACK = 16 << 20
_DAY_S = 86400


class Patience(NamedTuple):
    """How much that may be garbage can wait for a walk of a long history, and for how long."""

    size: int = 0
    days: float = 0


class _Unit(NamedTuple):
    """A pack or a loose object that git has dropped."""

    stem: bytes
    size: int
    # Its objects that no file holds which git still has, and their share of its bytes.
    only_here: set[bytes]
    share: float


class Collector:
    """Collection of one pool. Call `begin`, then find what is needed, then call `finish`."""

    def __init__(self, holdings: Holdings, *, shared_too: bool = False) -> None:
        """Without `shared_too`, a file stays if it takes no space, as when the project moved."""
        self._pool = pool = holdings.pool.folder
        self._sizes = holdings.sizes
        staying = {
            layout.unit_of(name)
            for name in holdings.dropped
            if not shared_too and name not in holdings.sizes
        }
        # Nothing is copied out of a file that has not been searched for credentials.
        staying |= {*pool.unread_packs(), *pool.unread_names()}
        self._names = {name for name in holdings.dropped if layout.unit_of(name) not in staying}
        self._common_dir = pool.repository()
        self._folders = layout.object_folders(self._common_dir)
        # Holds a digest of what the last collection left.
        self._collected = pool.file(b"info/collected")
        self._walked = pool.file(b"info/walked")

    def has_work(self) -> bool:
        return bool(self._names)

    def has_news(self) -> bool:
        """Whether git has dropped or packed anything since the last time, or that was long ago."""
        is_same = read_or_empty(self._collected) == self._digest(self._names)
        return not is_same or _age(self._collected) > _DAY_S

    def begin(self) -> None:
        space.doom(self._pool, self._names)

    def duplicate_bytes(self) -> int:
        """About how much would be freed even if everything were needed."""
        with contextlib.closing(Objects([self._pool.path], self._pool.hash_size)) as kept:
            return sum(int(unit.size * (1 - unit.share)) for unit in self._units(kept))

    def finish(
        self,
        needed: Collection[bytes] | None,
        patience: Patience,
        *,
        without: Collection[bytes] = (),
        progress: Progress | None = None,
    ) -> bool:
        """Says whether it was done, and not called off by a `keep`.

        With None for `needed`, only duplicates go. `without` go in any case: ids and LFS names.
        """
        size, path = self._pool.hash_size, self._pool.path
        with (
            contextlib.closing(Objects([path], size)) as kept,
            contextlib.closing(Objects([path, *self._folders], size)) as both,
        ):
            units = list(self._units(kept))
            wanted = set().union(*(unit.only_here for unit in units))
            keys = {name: withheld.key_of(name) or name for name in self._names}
            lfs = set(filter(withheld.is_lfs, keys.values()))
            if needed is not None:
                closure = Closure(both, needed, set())
                if is_walked := bool(wanted) and self._is_worth_a_walk(closure, units, patience):
                    closure.walk(progress=progress)
                pointed_to = self._needed_lfs(both, needed, lfs)
                if not both.met_damage and len(kept.packs()) >= len(self._pool.packs()):
                    wanted = wanted.intersection(closure.visited()) if is_walked else wanted
                    lfs &= pointed_to
                if is_walked or not wanted:
                    durable.replace(os.fsdecode(self._walked), b"", synced=False)
            stems = self._pack(kept, units, wanted.difference(without, kept.withheld))
        # A pack that cannot be read stays too, for a repair to judge.
        stems |= set(self._pool.packs()) - {unit.stem for unit in units}
        stay = {name for name in self._names if layout.unit_of(name) in stems}
        spared = (lfs | wanted.intersection(kept.withheld)).difference(without)
        stay |= {name for name, key in keys.items() if key in spared}
        if not space.delete_doomed(self._pool, self._names - stay):
            return False
        made = {stem + suffix for stem in stems for suffix in layout.PACK_SUFFIXES}
        left = space.not_in_git(self._pool, {n for n in made if os.path.exists(self._pool.file(n))})
        durable.replace(os.fsdecode(self._collected), self._digest(stay | left), synced=False)
        return True

    def _units(self, kept: Objects) -> Iterator[_Unit]:
        """The dropped packs, largest first, and then each dropped loose object."""
        sizes: dict[bytes, int] = defaultdict(int)
        for name in self._names:
            sizes[layout.unit_of(name)] += self._sizes.get(name, 0)
        packs = {pack.stem[len(self._pool.path) + 1 :]: pack for pack in kept.packs()}
        stems = sorted(packs, key=lambda stem: -layout.size_of(self._pool.file(stem + b".pack")))
        staying = [packs[stem] for stem in stems if stem not in sizes]

        def is_elsewhere(oid: bytes) -> bool:
            return any(pack.offset(oid) for pack in staying) or (
                (name := layout.loose_name(oid)) not in sizes
                and layout.size_of(self._pool.file(name)) > 0
            )

        for stem in filter(sizes.__contains__, stems):
            with contextlib.suppress(Exception):  # A damaged index can fail in any way.
                yield _pack_unit(stem, sizes[stem], packs[stem], is_elsewhere)
        for name, size in sizes.items():
            if layout.is_hex(oid := name.replace(b"/", b""), 2 * self._pool.hash_size):
                only_here = {oid} if oid in kept and not is_elsewhere(oid) else set()
                yield _Unit(name, size, only_here, len(only_here))
            elif (key := withheld.key_of(name)) and not withheld.is_lfs(key):
                yield _Unit(name, size, {key}, 1)

    def _is_worth_a_walk(self, closure: Closure, units: list[_Unit], patience: Patience) -> bool:
        walked = self._walked if os.path.exists(self._walked) else self._pool.source
        return (
            sum(unit.size * unit.share for unit in units) >= patience.size
            or _age(walked) > patience.days * _DAY_S
            or len(closure.commits(SHORT_HISTORY)) < SHORT_HISTORY
        )

    def _needed_lfs(self, both: Objects, needed: Collection[bytes], lfs: set[bytes]) -> set[bytes]:
        """What `git lfs prune` drops from under today's refs is on the server, and can go."""
        if not lfs:
            return set()
        with contextlib.closing(Objects(self._folders, self._pool.hash_size)) as own:
            shallow = read_or_empty(self._common_dir + b"/shallow").split()
            has_lfs = os.path.isdir(self._common_dir + b"/lfs/objects")
            tips = whole_tips(self._common_dir, own, shallow) if has_lfs else set()
        closure = Closure(both, needed, tips)
        closure.walk()
        return lfs_names(both, closure.blobs)

    def _pack(self, kept: Objects, units: list[_Unit], wanted: set[bytes]) -> set[bytes]:
        """Make all that stays durable. Returns the packs that hold `wanted`."""
        stems = set()
        for unit in units:
            is_all_wanted = unit.share == 1 and unit.only_here <= wanted
            is_worth_sparing = unit.size >= LARGE_PACK or len(unit.only_here) == len(wanted)
            if unit.stem.startswith(b"pack/") and is_all_wanted and is_worth_sparing:
                stems.add(unit.stem)
                wanted -= unit.only_here
        stems.update(write_packs(kept, wanted, NewFiles(self._pool.file)))
        folders = layout.names_in(self._pool.path)
        durable.sync_all([os.fsdecode(self._pool.file(name)) for name in (*folders, b".")])
        return stems

    def _digest(self, dropped: set[bytes]) -> bytes:
        return hashlib.sha256(b" ".join((*sorted(dropped), *self._pool.packs()))).digest()


def _pack_unit(
    stem: bytes, size: int, pack: PackFile, is_elsewhere: Callable[[bytes], bool]
) -> _Unit:
    offsets, only_here = [layout.size_of(pack.stem + b".pack")], {}
    for oid, offset in pack.entries():
        offsets.append(offset)
        if not is_elsewhere(oid):
            only_here[offset] = oid
    offsets.sort()
    own = sum(end - start for start, end in itertools.pairwise(offsets) if start in only_here)
    return _Unit(stem, size, set(only_here.values()), own / max(offsets[-1] - offsets[0], 1))


def _age(path: bytes) -> float:
    try:
        return time.time() - os.stat(path).st_mtime
    except OSError:
        return float("inf")

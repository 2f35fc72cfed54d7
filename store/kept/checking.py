"""Finding and mending damage among the files that are a pool's own.

A link to a file that git still has is that file, and `git fsck` is its judge.
"""

import contextlib

from agent_time_machine.store.kept import layout, space
from agent_time_machine.store.kept.checksums import is_intact
from agent_time_machine.store.kept.objects import Objects
from agent_time_machine.store.kept.packing import write_packs
from agent_time_machine.store.kept.placing import NewFiles
from agent_time_machine.store.kept.space import Holdings
from agent_time_machine.store.kept.withheld import Keeper


def damaged_files(holdings: Holdings) -> list[bytes]:
    pool, names = holdings.pool.folder, sorted(holdings.sizes)
    return [name for name in names if not is_intact(pool.file(name), name, pool.hash_size)]


def mend(holdings: Holdings, damaged: list[bytes], keeper: Keeper) -> bool:
    """Save what can be read of them, and take git's copy where it has one. Says if any was lost."""
    pool, units = holdings.pool.folder, set(map(layout.unit_of, damaged))
    names = [name for name in holdings.sizes if layout.unit_of(name) in units]
    readable: set[bytes] = set()
    with contextlib.closing(Objects([pool.path], pool.hash_size)) as kept:
        for pack in list(kept.packs()):
            if (
                stem := pack.stem[len(pool.path) + 1 :]
            ) in units and stem + b".pack" in holdings.dropped:
                with contextlib.suppress(Exception):  # A damaged index can fail in any way.
                    readable.update(oid for oid, _ in pack.entries() if pack.read(oid))
        saved = write_packs(kept, readable - kept.withheld.keys(), NewFiles(pool.file))
    space.evict(pool, [name for name in names if layout.unit_of(name) not in saved])
    holdings.pool.working_for(keeper).catch_up()
    return not holdings.dropped.isdisjoint(damaged)

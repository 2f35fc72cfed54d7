"""Which of a pool's files take space, and giving that space back."""

import contextlib
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.kept import layout, withheld
from agent_time_machine.store.kept.folders import ObjectFolders
from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.kept.locks import holding_files, locked
from agent_time_machine.store.kept.pool import POOLS, Pool, all_pools
from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.model.paths import slashed
from agent_time_machine.store.platform import durable, fs, open_files
from agent_time_machine.store.platform.linking import boot_id
from agent_time_machine.store.platform.mounts import space_taken
from agent_time_machine.store.platform.reading import read_or_empty
from agent_time_machine.store.platform.stamps import born_ns

LOCK_WAIT_S = 600
_ERASED = "erased_"


class Holdings(NamedTuple):
    pool: Pool
    # The names of the files that git no longer has.
    dropped: set[bytes]
    # What deleting each would free. Not listed: links to a file that git, or a clone, still has.
    sizes: dict[bytes, int]

    @property
    def size(self) -> int:
        return sum(self.sizes.values())

    def is_only_copy(self) -> bool:
        """Whether the repository was deleted, even if a new one has been started in its place."""
        if self.dropped.isdisjoint(self.sizes):
            return False
        objects = Path(os.fsdecode(self.pool.folder.repository() + b"/objects"))
        return not objects.is_dir() or born_ns(objects) > made_ns(self.pool.folder)

    def copies(self) -> list[bytes]:
        """Those that take space although git has them too."""
        return [name for name in self.sizes if name not in self.dropped]


def all_holdings(home: Home) -> list[Holdings]:
    pools = all_pools(home)
    statuses = [dict(_statuses(pool.folder)) for pool in pools]
    # A repository and its local clone have the same files, and so have their pools.
    names = Counter(status.st_ino for found in statuses for status in found.values())
    holdings = []
    for pool, found in zip(pools, statuses, strict=True):
        dropped = not_in_git(pool.folder, [name for name in found if not name.startswith(b"info/")])
        reflinked = os.path.exists(pool.folder.reflinked)
        sizes = {
            name: space_taken(status) // names[status.st_ino]
            for name, status in found.items()
            if status.st_nlink <= names[status.st_ino] and (name in dropped or not reflinked)
        }
        holdings.append(Holdings(pool, dropped, sizes))
    return holdings


def made_ns(pool: PoolFolder) -> int:
    """0 for one whose making was cut short."""
    try:
        return os.stat(pool.source).st_mtime_ns
    except OSError:
        return 0


def not_in_git(pool: PoolFolder, names: Iterable[bytes]) -> set[bytes]:
    """A stand-in counts as the pack that it stands in for, and a sealed copy as its object."""
    if not (common_dir := pool.repository()):
        return set(names)
    folders = layout.object_folders(common_dir)
    packs = (name for folder in folders for name in layout.names_in(folder + b"/pack"))
    origins = {b"pack/" + layout.origin_of(name) for name in packs}

    def is_in_git(name: bytes) -> bool:
        if (key := withheld.key_of(name)) and not withheld.is_lfs(key):
            return key in own
        places = (
            layout.in_repository(common_dir, key or name),
            *(f + b"/" + name for f in folders[1:]),
        )
        return layout.origin_of(name) in origins or any(os.access(one, os.F_OK) for one in places)

    with contextlib.closing(ObjectFolders(folders, pool.hash_size)) as own:
        return {name for name in names if not is_in_git(name)}


def doom(pool: PoolFolder, names: Collection[bytes]) -> None:
    """Call it before asking what is needed. A `keep` that needs any of them then calls it off."""
    os.makedirs(os.path.dirname(pool.doomed), 0o700, exist_ok=True)
    with locked(pool.stamps, LOCK_WAIT_S):
        if layout.EVERYTHING in names or not_in_git(pool, names) == set(names):
            durable.replace(os.fsdecode(pool.doomed), b"\n".join(names), synced=False)
        else:
            acquit(pool)


def acquit(pool: PoolFolder) -> None:
    with contextlib.suppress(FileNotFoundError):
        fs.unlink(pool.doomed)


def delete_doomed(pool: PoolFolder, names: Collection[bytes]) -> bool:
    """Says whether it did."""
    with holding_files(pool, LOCK_WAIT_S), locked(pool.stamps, LOCK_WAIT_S):
        if is_doomed := set(read_or_empty(pool.doomed).splitlines()).issuperset(names):
            _delete(pool, names)
        acquit(pool)
    return is_doomed


def evict(pool: PoolFolder, names: Collection[bytes]) -> None:
    """Delete files though they may be needed. Those that git has can be kept again."""
    with holding_files(pool, LOCK_WAIT_S), locked(pool.stamps, LOCK_WAIT_S) as stamps:
        pool.mark_broken()
        os.ftruncate(stamps, 0)
        _delete(pool, names)


def expel(
    pool: PoolFolder, names: Collection[bytes], timeout: float | None, replaced: bool
) -> None:
    """Delete files that hold credentials. Unless `replaced`, the next pass finds them pending."""
    with holding_files(pool, timeout), locked(pool.stamps, LOCK_WAIT_S) as stamps:
        acquit(pool)  # Collection may be counting on the other objects in them.
        if not replaced:
            os.ftruncate(stamps, 0)
        # A pack that a kill left without its index would not be looked into again.
        _delete(pool, [name for name in names if name.endswith(b".pack")])
        _delete(pool, names)


def erase(pool: Pool) -> None:
    """If all of it is doomed. It is gone once it is renamed, and `sweep` deletes the rest."""
    with contextlib.ExitStack() as locks:
        locks.enter_context(holding_files(pool.folder, LOCK_WAIT_S))
        locks.enter_context(locked(pool.folder.stamps, LOCK_WAIT_S))
        if read_or_empty(pool.folder.doomed) == layout.EVERYTHING:
            doomed = pool.path.with_name(_ERASED + os.urandom(6).hex())
            open_files.rename_locked(pool.path, doomed, locks)
    durable.sync(pool.path.parent)
    sweep(pool.home)


def sweep(home: Home) -> None:
    """Clear away what killed processes left. No collection may be running."""
    for folder in (home.path / POOLS).glob(f"{_ERASED}*"):
        durable.remove_tree(folder)
    for pool in all_pools(home):
        for path in pool.path.glob(f"pack/{durable.TEMPORARY_PREFIX}*"):
            path.unlink()
        with contextlib.suppress(Busy, FileNotFoundError), locked(pool.folder.screening, 0):
            for path in pool.path.glob("info/rewritten/*"):
                path.unlink()
        for path in pool.path.glob("info/partial/*"):
            if not os.fsencode(path.name).startswith(boot_id()):
                path.unlink(missing_ok=True)
        if temporaries := list(pool.path.glob(f"info/{durable.TEMPORARY_PREFIX}*")):
            with locked(pool.folder.stamps, LOCK_WAIT_S):
                for path in temporaries:
                    path.unlink(missing_ok=True)


def _delete(pool: PoolFolder, names: Collection[bytes]) -> None:
    for name in sorted(names, key=lambda name: not name.endswith(b".idx")):
        with contextlib.suppress(FileNotFoundError):
            fs.unlink(pool.file(name))
    for folder in {os.path.dirname(name) for name in names} - {b"info/partial", b"info/rewritten"}:
        with contextlib.suppress(OSError):
            os.removedirs(pool.file(folder))


def _statuses(pool: PoolFolder) -> Iterator[tuple[bytes, os.stat_result]]:
    for folder, _, names in os.walk(pool.path):
        for path in (folder + b"/" + name for name in names if folder != pool.file(b"info")):
            with contextlib.suppress(FileNotFoundError):
                yield slashed(path[len(pool.path) + 1 :]), os.lstat(path)

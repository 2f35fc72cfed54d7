"""One repository's kept objects, shared by all its worktrees.

A pool is laid out as a git object folder, and holds a second name for each of git's own files.
Those never change, so it takes no space until git drops one.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.quota import FILL
from agent_time_machine.store.home.settings import MB
from agent_time_machine.store.kept.keeping import Pass, Unlinked
from agent_time_machine.store.kept.layout import PoolFolder, names_in
from agent_time_machine.store.kept.locks import holding_files, locked
from agent_time_machine.store.model.errors import Busy, writing_in
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.platform import durable

POOLS = "repositories"
_POOL_NAME = re.compile("([0-9a-f]{16})(-sha256)?")
# Beside the pools. It exists from when a copy is stopped until the background takes it up.
_STOPPED = "stopped"
_LOCK_WAIT_S = 3
_MOST_PASSES = 5


def pool_key(common_dir: bytes) -> str:
    return hashlib.sha256(os.path.realpath(common_dir)).hexdigest()[:16]


class Pool:
    def __init__(self, home: Home, key: str, hash_size: int) -> None:
        self.home = home
        self.key = key
        self.hash_size = hash_size
        self.path = home.path / POOLS / (key if hash_size == 20 else f"{key}-sha256")
        self.folder = PoolFolder(os.fsencode(self.path), hash_size)

    def keep(self, common_dir: bytes, *, stop: Callable[[], bool] | None = None) -> bool:
        """Take what the repository has and the pool lacks, and say whether all is kept now.

        `stop` ends copying, but not linking. A disk that refuses is no error: the answer is no.
        """
        for _ in range(_MOST_PASSES):
            try:
                found = self._link(common_dir)
                if not found.unlinked and not found.missed:
                    return True
            except FileNotFoundError:  # The pool was erased under us.
                continue
            except (OSError, Busy):
                break
            if found.unlinked and not self._copy(found.unlinked, stop or (lambda: False)):
                return False
        self.folder.mark_broken()
        return False

    def catch_up(self) -> bool:
        """`keep`, for the repository that it was first called for."""
        common_dir = self.folder.repository()
        return bool(common_dir) and self.keep(common_dir)

    def has_pending(self) -> bool:
        """Whether files wait to be copied, for want of time or room."""
        return os.path.exists(self.folder.pending)

    def has_spoilt(self) -> bool:
        """Whether the last `keep` found damaged files in git of which we have a sound one."""
        return os.path.exists(self.folder.spoilt)

    def missing(
        self,
        common_dir: bytes,
        needed: Collection[bytes],
        *,
        shallow: Collection[bytes] = (),
        has_holes: bool = False,
    ) -> list[bytes]:
        """Those of `needed` that could not be brought back whole."""
        from agent_time_machine.store.kept.bringing_back import Comparison

        both = Comparison(self.folder, common_dir, needed, shallow, has_holes)
        with contextlib.closing(both):
            return both.missing()

    def bring_back(
        self,
        common_dir: bytes,
        needed: Collection[bytes],
        *,
        shallow: Collection[bytes] = (),
        has_holes: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """Make the repository hold all that `needed` reach, down to the commits in `shallow`.

        Call it before setting refs, since what a ref reaches is taken to be there, unless the
        repository `has_holes`. It raises `Damaged`, before it writes, if any is `missing`.
        """
        from agent_time_machine.store.kept.bringing_back import Comparison

        with (
            writing_in(Path(os.fsdecode(common_dir))),
            holding_files(self.folder, None),
            contextlib.closing(
                Comparison(self.folder, common_dir, needed, shallow, has_holes)
            ) as both,
        ):
            both.bring_back(progress)

    def _link(self, common_dir: bytes) -> Pass:
        if not os.path.exists(self.folder.source):
            self._create(common_dir)
        with locked(self.folder.stamps, _LOCK_WAIT_S) as fd:
            found = Pass(self.folder, fd)
            found.run(common_dir)
        self._count(found.replaced)
        return found

    def _create(self, common_dir: bytes) -> None:
        self.home.create()
        for folder in (self.path.parent, self.path, self.path / "info"):
            durable.make_folder(folder)
        os.close(durable.open_private(os.fsdecode(self.folder.unbroken)))
        durable.replace(os.fsdecode(self.folder.source), os.path.realpath(common_dir))

    def _copy(self, files: list[Unlinked], stop: Callable[[], bool]) -> bool:
        from agent_time_machine.store.kept.copying import Copier

        copier = Copier(self.folder, self._room(), stop)
        try:
            return copier.copy(files)
        except OSError:
            return False
        finally:
            self._count(copier.written)
            if copier.was_stopped:
                with contextlib.suppress(OSError):
                    os.close(durable.open_private(self.path.with_name(_STOPPED)))

    def _room(self) -> int:
        """Copies use only space that is free, or the next prune would evict them again."""
        usage, quota_mb = self.home.meter.read(), self.home.config().shared.quota_mb
        free = int(quota_mb * MB * FILL) - usage.used - usage.grown
        return min(usage.room(quota_mb, self.key).bulk, max(free, spared_bytes(quota_mb * MB)))

    def _count(self, size: int) -> None:
        if size:
            with contextlib.suppress(OSError):
                self.home.meter.add(self.key, size, 0)


def spared_bytes(quota: float) -> int:
    """A pool that takes no more is not worth evicting."""
    return int(min(MB, quota / 100))


def all_pools(home: Home) -> list[Pool]:
    names = map(os.fsdecode, sorted(names_in(os.fsencode(home.path / POOLS))))
    found = filter(None, map(_POOL_NAME.fullmatch, names))
    return [Pool(home, name[1], 32 if name[2] else 20) for name in found]


def has_stopped_copies(home: Home) -> bool:
    """Whether some `keep` ran out of time. It is asked after every hook."""
    return os.access(f"{home.path}/{POOLS}/{_STOPPED}", os.F_OK)


def finish_copies(home: Home) -> None:
    (home.path / POOLS / _STOPPED).unlink(missing_ok=True)
    for pool in all_pools(home):
        if pool.has_pending():
            pool.catch_up()

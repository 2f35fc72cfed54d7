"""One repository's kept objects, shared by all its worktrees.

A pool is laid out as a git object folder, and holds a second name for each of git's own files.
Those never change, so it takes no space until git drops one.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable, Collection
from pathlib import Path

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.kept.copying import Copier
from agent_time_machine.store.kept.keeping import Pass, Unlinked
from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.kept.locks import holding_files, locked
from agent_time_machine.store.model.errors import Busy, writing_in
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.platform import durable

POOLS = "repositories"
SHA256_SUFFIX = "-sha256"
_LOCK_WAIT_S = 3
_MOST_PASSES = 5


def pool_key(common_dir: bytes) -> str:
    return hashlib.sha256(os.path.realpath(common_dir)).hexdigest()[:16]


class Pool:
    def __init__(self, home: Home, key: str, hash_size: int) -> None:
        self.home = home
        self.key = key
        self.hash_size = hash_size
        self.path = home.path / POOLS / (key if hash_size == 20 else key + SHA256_SUFFIX)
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

    def missing(
        self, common_dir: bytes, needed: Collection[bytes], *, shallow: Collection[bytes] = ()
    ) -> list[bytes]:
        """Those of `needed` that could not be brought back whole."""
        from agent_time_machine.store.kept.bringing_back import Comparison

        with contextlib.closing(Comparison(self.folder, common_dir, needed, shallow)) as both:
            return both.missing()

    def bring_back(
        self,
        common_dir: bytes,
        needed: Collection[bytes],
        *,
        shallow: Collection[bytes] = (),
        progress: Progress | None = None,
    ) -> None:
        """Make the repository hold all that `needed` reach, down to the commits in `shallow`.

        Call it before setting refs, since what a ref reaches is taken to be there. It raises
        `Damaged`, before it writes, if any is `missing`.
        """
        from agent_time_machine.store.kept.bringing_back import Comparison

        with (
            writing_in(Path(os.fsdecode(common_dir))),
            holding_files(self.folder, None),
            contextlib.closing(Comparison(self.folder, common_dir, needed, shallow)) as both,
        ):
            both.bring_back(progress)

    def _link(self, common_dir: bytes) -> Pass:
        if not os.path.exists(self.folder.source):
            self._create(common_dir)
        with locked(self.folder.stamps, _LOCK_WAIT_S) as fd:
            found = Pass(self.folder, fd)
            found.run(common_dir)
        return found

    def _create(self, common_dir: bytes) -> None:
        self.home.create()
        for folder in (self.path.parent, self.path, self.path / "info"):
            durable.make_folder(folder)
        os.close(durable.open_private(os.fsdecode(self.folder.unbroken)))
        durable.replace(os.fsdecode(self.folder.source), os.path.realpath(common_dir))

    def _copy(self, files: list[Unlinked], stop: Callable[[], bool]) -> bool:
        room = self.home.meter.read().room(self.home.config().shared.quota_mb, self.key).bulk
        copier = Copier(self.folder, room, stop)
        try:
            return copier.copy(files)
        except OSError:
            return False
        finally:
            if copier.written:
                with contextlib.suppress(OSError):
                    self.home.meter.add(self.key, copier.written, 0)

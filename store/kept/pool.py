"""One repository's kept objects, shared by all its worktrees.

A pool is laid out as a git object folder, and holds a second name for each of git's own files.
Those never change, so it takes no space until git drops one. Credentials are the exception: see
`screening`.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.quota import FILL, RoomLeft
from agent_time_machine.store.home.settings import MB
from agent_time_machine.store.kept import withheld
from agent_time_machine.store.kept.keeping import Pass, Unlinked
from agent_time_machine.store.kept.layout import PoolFolder, names_in
from agent_time_machine.store.kept.locks import holding_files, locked
from agent_time_machine.store.kept.withheld import Keeper
from agent_time_machine.store.model.errors import Busy, writing_in
from agent_time_machine.store.platform import durable, spelling
from agent_time_machine.store.platform.reading import read_or_empty

if TYPE_CHECKING:
    from agent_time_machine.store.kept.bringing_back import Comparison
    from agent_time_machine.store.kept.screening import Screening

POOLS = "repositories"
_POOL_NAME = re.compile("([0-9a-f]{16})(-sha256)?")
# Beside the pools. It exists from when a `keep` leaves work until the background takes it up.
_STOPPED = "stopped"
_LOCK_WAIT_S = 3
_MOST_PASSES = 6


def pool_key(common_dir: bytes) -> str:
    return hashlib.sha256(spelling.real_path(common_dir)).hexdigest()[:16]


class Pool:
    def __init__(self, home: Home, key: str, hash_size: int, keeper: Keeper | None = None) -> None:
        self.home = home
        self.key = key
        self.hash_size = hash_size
        self.path = home.path / POOLS / (key if hash_size == 20 else f"{key}-sha256")
        self.folder = PoolFolder(os.fsencode(self.path), hash_size)
        self._keeper = keeper or Keeper()

    def working_for(self, keeper: Keeper) -> Pool:
        return Pool(self.home, self.key, self.hash_size, keeper)

    def keeper_id(self) -> str:
        """The workspace that it last worked for."""
        return read_or_empty(self.folder.keeper).decode(errors="replace")

    def keep(
        self,
        common_dir: bytes,
        *,
        credentials: Collection[bytes] = (),
        stop: Callable[[], bool] | None = None,
        patient: bool = False,
    ) -> bool:
        """Take what the repository has and the pool lacks, and say whether all is kept now.

        `credentials` are the ids of those that no tree need name, as in the index. `stop` ends
        copying and reading, but not linking. Unless it is `patient`, or has to copy and has no
        `stop`, a large pack is read in the background. A disk that refuses is no error: the
        answer is no.
        """
        for _ in range(_MOST_PASSES):
            try:
                self._prepare(common_dir)
                with self._screening(common_dir, stop) as screening:
                    screening.withhold(credentials)
                    found = self._link(common_dir)
                    waits = patient or (stop is None and found.must_copy)
                    files = screening.run(found, patient=waits)
            except FileNotFoundError:  # The pool was erased under us.
                continue
            except (OSError, Busy):
                break
            if files and not self._copy(files, stop or _never):
                return False
            if not (files or found.missed or screening.has_changed_pool):
                return not (found.unlinked or screening.is_short)
        self.folder.mark_broken()
        return False

    def catch_up(self) -> bool:
        """A patient `keep`, for the repository that it was first called for."""
        common_dir = self.folder.repository()
        return bool(common_dir) and self.keep(common_dir, patient=True)

    def is_behind(self) -> bool:
        """Whether `catch_up` may have something to copy, to read, or to take out."""
        folder = self.folder
        has_unread = os.path.exists(folder.unread) or folder.unread_packs()
        return bool(has_unread or self.has_pending() or withheld.read(folder.path))

    def leaves_out_credentials(self) -> bool:
        """Whether git has one of which we have no sealed copy."""
        from agent_time_machine.store.kept.space import not_in_git

        keys = withheld.read(self.folder.path).keys() - withheld.sealed_copies(self.folder).keys()
        names = {withheld.sealed_name(key, ()) for key in keys}
        return bool(names) and not_in_git(self.folder, names) != names

    def has_pending(self) -> bool:
        """Whether files wait to be copied, for want of time or room."""
        return os.path.exists(self.folder.pending)

    def has_spoilt(self) -> bool:
        """Whether the last `keep` found damaged files in git of which we have a sound one."""
        return os.path.exists(self.folder.spoilt)

    def has_lost(self, common_dir: bytes, named: Iterable[bytes]) -> bool:
        """Whether git has lost a file with an object that the `named` ids reach."""
        if not (vanished := set(read_or_empty(self.folder.vanished).split())):
            return False
        from agent_time_machine.store.kept.holes import still_needed

        lost = still_needed(self.folder, common_dir, vanished, named)
        with contextlib.suppress(OSError, Busy), locked(self.folder.stamps, _LOCK_WAIT_S):
            left = set(read_or_empty(self.folder.vanished).split()) - (vanished - lost)
            durable.replace(os.fsdecode(self.folder.vanished), b"\n".join(left), synced=False)
        return bool(lost)

    @contextlib.contextmanager
    def compared(
        self,
        common_dir: bytes,
        needed: Collection[bytes],
        *,
        shallow: Collection[bytes] = (),
        has_holes: bool = False,
    ) -> Iterator[Comparison]:
        """For the objects that `needed` reach, down to the commits in `shallow`.

        What a ref reaches is taken to be there, unless the repository `has_holes`.
        """
        from agent_time_machine.store.kept.bringing_back import Comparison
        from agent_time_machine.store.kept.unsealing import Unsealer

        unsealer = Unsealer(self.home, self.folder, self._keeper)
        with holding_files(self.folder, None):
            both = Comparison(self.folder, common_dir, needed, shallow, has_holes, unsealer)
            with contextlib.closing(both):
                yield both

    def bring_back(
        self, common_dir: bytes, needed: Collection[bytes], *, shallow: Collection[bytes] = ()
    ) -> None:
        """Make the repository hold all that `needed` reach, or raise before writing anything."""
        with (
            writing_in(Path(os.fsdecode(common_dir))),
            self.compared(common_dir, needed, shallow=shallow) as both,
        ):
            both.check_credentials()
            both.bring_back()

    def _prepare(self, common_dir: bytes) -> None:
        if not os.path.exists(self.folder.source):
            self._create(common_dir)
        if (keeper := self._keeper.workspace_id) and keeper != self.keeper_id():
            with locked(self.folder.stamps, _LOCK_WAIT_S):
                durable.replace(os.fsdecode(self.folder.keeper), keeper.encode(), synced=False)

    @contextlib.contextmanager
    def _screening(self, common_dir: bytes, stop: Callable[[], bool] | None) -> Iterator[Screening]:
        from agent_time_machine.store.kept.screening import Screening

        room = functools.cache(self._room)
        with Screening(self.folder, common_dir, self._keeper, room, stop or _never) as screening:
            try:
                yield screening
            finally:
                self._count(screening.written)
                if screening.is_unfinished:
                    self._leave_to_background()

    def _link(self, common_dir: bytes) -> Pass:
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
        durable.replace(os.fsdecode(self.folder.source), spelling.real_path(common_dir))

    def _copy(self, files: list[Unlinked], stop: Callable[[], bool]) -> bool:
        from agent_time_machine.store.kept.copying import Copier

        copier = Copier(self.folder, self._room().bulk, stop)
        try:
            return copier.copy(files)
        except OSError:
            return False
        finally:
            self._count(copier.written)
            if copier.was_stopped:
                self._leave_to_background()

    def _leave_to_background(self) -> None:
        with contextlib.suppress(OSError):
            os.close(durable.open_private(self.path.with_name(_STOPPED)))

    def _room(self) -> RoomLeft:
        """Copies use only space that is free, or the next prune would evict them again."""
        usage, quota_mb = self.home.meter.read(), self.home.config().shared.quota_mb
        free = int(quota_mb * MB * FILL) - usage.used - usage.grown
        room = usage.room(quota_mb, self.key)
        return room._replace(bulk=min(room.bulk, max(free, spared_bytes(quota_mb * MB))))

    def _count(self, size: int) -> None:
        if size:
            with contextlib.suppress(OSError):
                self.home.meter.add(self.key, size, 0)


def _never() -> bool:
    return False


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


def take_up_stopped(home: Home) -> list[Pool]:
    """The pools to `catch_up`."""
    (home.path / POOLS / _STOPPED).unlink(missing_ok=True)
    return [pool for pool in all_pools(home) if pool.is_behind()]

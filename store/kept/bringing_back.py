"""Giving a repository back the objects that it has lost."""

import contextlib
import functools
import os
import sys
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator

from agent_time_machine.store.kept import layout, loose, withheld
from agent_time_machine.store.kept.closure import Closure, lfs_names, whole_tips
from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.kept.objects import Objects
from agent_time_machine.store.kept.packing import write_packs
from agent_time_machine.store.kept.placing import NewFiles
from agent_time_machine.store.kept.unsealing import Unsealer
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.platform import fs
from agent_time_machine.store.platform.reading import read_or_empty

# A pool that never missed a file is checked this many commits deep, and trusted below that.
CHECKED_COMMITS = 200
# A repository that has lost more commits than this gets the pool's files whole.
MOST_PICKED_COMMITS = 2000
_CACHES = (b"info/commit-graph", b"info/commit-graphs/commit-graph-chain", b"pack/multi-pack-index")


class Comparison:
    """A repository beside its pool."""

    def __init__(
        self,
        pool: PoolFolder,
        common_dir: bytes,
        needed: Collection[bytes],
        shallow: Collection[bytes],
        has_holes: bool,
        unsealer: Unsealer,
    ) -> None:
        self._unsealer = unsealer
        self._has_holes = has_holes
        self._pool = pool
        self._common_dir = common_dir
        self._needed = needed
        folders = layout.object_folders(common_dir)
        self._own = Objects(folders, pool.hash_size)
        self._all = Objects([*folders, pool.path], pool.hash_size, shallow)
        self._shallow = shallow

    @functools.cached_property
    def _tips(self) -> set[bytes]:
        # Git never goes back to having no pack, so refs that outlived the last one prove nothing.
        if self._has_holes or not self._needed or (not self._own.packs() and self._pool.packs()):
            return set()
        return whole_tips(self._common_dir, self._own, self._shallow)

    def close(self) -> None:
        self._own.close()
        self._all.close()

    def missing(self) -> list[bytes]:
        """Those of `needed` that could not be brought back whole. See also `left_out`."""
        closure = self._closure()
        closure.walk(CHECKED_COMMITS if self._pool.has_whole_histories() else sys.maxsize)
        return closure.broken()

    def left_out(self, *, opening: bool) -> list[bytes]:
        """The credentials that are needed, and are neither sealed nor on disk.

        With `opening`, also those that the vault's key does not open.
        """
        has = self._unsealer.content if opening else self._unsealer.seems_to_have
        return self._needed_of(key for key in self._lost_credentials() if not has(key))

    def check_credentials(self, is_given_up: Callable[[bytes], bool] = lambda _: False) -> None:
        """Raises unless each one that is needed can be had."""
        lost = (key for key in self._lost_credentials() if not is_given_up(key))
        for key in self._needed_of(key for key in lost if not self._unsealer.content(key)):
            raise self._unsealer.problems.get(key) or Damaged(
                f"Git's object {key.decode()} is a credential, and was not kept.",
                hint="Put the file back as it was, or make the plan again.",
            )

    def bring_back(self, progress: Progress | None = None) -> None:
        """Call it before setting refs. It raises, before it writes, if anything is `missing`.

        A credential that cannot be had is passed over.
        """
        if not self._needed:
            return
        closure = self._closure()
        if self._has_holes or self._own.is_empty() or self._lost_most(closure):
            _refuse(self.missing())
            self._bring_all(progress)
            return
        closure.walk(progress=progress)
        _refuse(closure.broken())
        files, wanted = self._new_files(), set(closure.visited())
        credentials = self._lost_credentials()
        if os.path.isdir(self._pool.file(b"lfs")) or any(map(withheld.is_lfs, credentials)):
            wanted |= (lfs := lfs_names(self._all, closure.blobs))
            self._bring_lfs(lfs, files)
        self._bring_credentials(wanted.intersection(credentials), files)
        lost = [oid for oid in closure.visited() if oid not in self._own and oid in self._all]
        write_packs(self._all, lost, files)

    def _lost_credentials(self) -> list[bytes]:
        """Those that neither git nor, for the moment, the pool has in the clear."""

        def is_there(key: bytes) -> bool:
            if withheld.is_lfs(key):
                places = layout.in_repository(self._common_dir, key), self._pool.file(key)
                return any(map(os.path.exists, places))
            return key in self._all and (not self._has_holes or self._all.read(key) is not None)

        return [key for key in self._all.withheld if self._needed and not is_there(key)]

    def _needed_of(self, keys: Iterable[bytes]) -> list[bytes]:
        """Git is whole without an LFS file, and without what its remote has promised."""
        notes = self._all.withheld
        ids = {key for key in keys if not withheld.is_lfs(key) and notes[key] != withheld.PROMISED}
        if not ids:
            return []
        closure = self._closure()
        closure.walk()
        return sorted(ids.intersection(closure.visited()))

    def _bring_credentials(self, keys: Iterable[bytes], files: NewFiles) -> None:
        for key in sorted(keys):
            if (data := self._unsealer.content(key)) is not None:
                stored = data if withheld.is_lfs(key) else zlib.compress(data)
                files.write(withheld.clear_name(key), stored)
        files.sync()

    def _closure(self) -> Closure:
        return Closure(self._all, self._needed, self._tips)

    def _new_files(self) -> NewFiles:
        return NewFiles(functools.partial(layout.in_repository, self._common_dir))

    def _lost_most(self, closure: Closure) -> bool:
        commits = closure.commits(MOST_PICKED_COMMITS)
        return len(commits) == MOST_PICKED_COMMITS and commits[-1] not in self._own

    def _bring_all(self, progress: Progress | None) -> None:
        # LFS comes first. A run after a kill finds commits, and no longer comes this way.
        files = self._new_files()
        self._replace_spoilt(files)
        self._bring_lfs(set(map(layout.lfs_name, self._pool.lfs_ids())), files)
        self._bring_credentials(self._lost_credentials(), files)
        ids = list(layout.loose_ids(self._pool.path, self._pool.hash_size))
        packs = self._pool.packs()
        for done, oid in enumerate(ids):
            source = self._pool.file(name := layout.loose_name(oid))
            if oid not in self._own and loose.is_sound(source, oid):
                files.link_or_copy(source, name)
            if progress and done % 100 == 99:
                progress("bringing back git's objects", done, len(ids))
        for done, stem in enumerate(packs):
            if progress:
                progress("bringing back git's packs", done, len(packs))
            for name in self._lost_files_of(stem):
                files.link_or_copy(self._pool.file(name), name)
                files.sync()
        files.sync()

    def _replace_spoilt(self, files: NewFiles) -> None:
        spoilt = read_or_empty(self._pool.spoilt).splitlines()
        # What damaged those has most likely damaged git's caches too, and git makes them again.
        for name in _CACHES if spoilt else ():
            with contextlib.suppress(FileNotFoundError):
                fs.unlink(files.path_of(name))
        for name in spoilt:
            if os.path.exists(self._pool.file(name)):
                if (origin := layout.origin_of(name)) == name:
                    files.link_or_copy(self._pool.file(name), name)
                else:  # Its stand-in follows, as for a pack that is lost.
                    self._remove_pack(layout.unit_of(origin))
                    self._remove_pack(layout.unit_of(name))

    def _remove_pack(self, stem: bytes) -> None:
        for suffix in (b".idx", b".pack", b".promisor", b".bitmap", b".rev", b".mtimes"):
            with contextlib.suppress(FileNotFoundError):
                fs.unlink(layout.in_repository(self._common_dir, stem + suffix))
        self._all.close()
        self._own.close()

    def _lost_files_of(self, stem: bytes) -> Iterator[bytes]:
        is_sound = functools.partial(layout.is_sound_pack, hash_size=self._pool.hash_size)
        there = layout.in_repository(self._common_dir, stem)
        if (origin := layout.origin_of(stem)) != stem:
            if is_sound(layout.in_repository(self._common_dir, origin)):
                return
            self._remove_pack(origin)
        if is_sound(self._pool.file(stem)) and not is_sound(there):
            for suffix in layout.PACK_SUFFIXES:
                with contextlib.suppress(FileNotFoundError):
                    kept = os.stat(self._pool.file(stem + suffix))
                    if not _is_same_file(kept, there + suffix):
                        yield stem + suffix

    def _bring_lfs(self, names: set[bytes], files: NewFiles) -> None:
        for name in sorted(names):
            source = self._pool.file(name)
            if os.path.exists(source) and not os.path.exists(files.path_of(name)):
                files.link_or_copy(source, name)
        files.sync()


def _is_same_file(status: os.stat_result, path: bytes) -> bool:
    return os.path.exists(path) and os.path.samestat(status, os.stat(path))


def _refuse(broken: list[bytes]) -> None:
    if broken:
        raise Damaged(
            f"Some of what git's object {broken[0].decode()} needs was not kept, or is damaged.",
            hint=Hint.CHECK_STORE(),
        )

"""Keeping credentials out of a pool's clear files.

A link is made first and read afterwards, since it is no copy and protects the history meanwhile.
A copy is made only of what has been read. Each step is durable before the next, and any may be
done again:

1. Read the new objects, and add the credentials among them to `withheld`.
2. Seal each of those, if there is a vault.
3. Write a stand-in for each pack that holds one: the same pack without them.
4. Delete those packs, and the loose ones.

A hook does what is small. The rest is left to a `patient` run, in the background.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from agent_time_machine.store.home.quota import RoomLeft
from agent_time_machine.store.kept import layout, loose, space, withheld
from agent_time_machine.store.kept.folders import PackFile
from agent_time_machine.store.kept.keeping import Pass, Unlinked
from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.kept.locks import locked
from agent_time_machine.store.kept.objects import Objects
from agent_time_machine.store.kept.parsing import LARGEST_LFS_POINTER, lfs_id
from agent_time_machine.store.kept.spotting import Spotter
from agent_time_machine.store.kept.withheld import Keeper, Note
from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.platform import durable, fs
from agent_time_machine.store.platform.reading import read_or_empty

# What a run that is not patient takes on. An index of this size has about 1,000 objects.
MOST_LOOSE = 1000
LARGEST_INDEX = 32 << 10
LARGEST_PACK = 4 << 20
_LOCK_WAIT_S = 3
_BLOCK_BYTES = 4096


class Screening(contextlib.ExitStack):
    def __init__(
        self,
        pool: PoolFolder,
        common_dir: bytes,
        keeper: Keeper,
        room: Callable[[], RoomLeft],
        stop: Callable[[], bool],
    ) -> None:
        """`room` has what is free for copies as its `bulk`."""
        super().__init__()
        self._pool, self._common_dir, self._keeper = pool, common_dir, keeper
        self._room, self._stop = room, stop
        self._objects = Objects([pool.path, *layout.object_folders(common_dir)], pool.hash_size)
        self.callback(self._objects.close)
        self._withheld = self._objects.withheld
        self._spotter = Spotter(self._objects, keeper, os.path.dirname(common_dir))
        self._patient = False
        self.written = 0
        # Whether something is left that a patient run would do.
        self.is_unfinished = False
        # Whether a credential that should be sealed is not, for want of time or room.
        self.is_short = False
        # Whether another pass would find something else.
        self.has_changed_pool = False

    def withhold(self, ids: Iterable[bytes]) -> None:
        """These blobs and commits are credentials, unless a look at them shows otherwise."""
        notes = dict(filter(None, map(self._noted, {*ids} - self._withheld.keys())))
        if new := {key: note for key, note in notes.items() if key not in self._withheld}:
            withheld.add(self._pool, new)
            self._withheld |= new
            self.has_changed_pool = True

    def run(self, found: Pass, *, patient: bool) -> list[Unlinked]:
        """Returns those of the files that could not be linked that may be copied as they are."""
        self._patient = patient
        sources = {
            layout.unit_of(file.name): layout.unit_of(file.source)
            for file in found.unlinked
            if file.name.startswith(b"pack/")
        }
        unread = self._read_loose(found.queued)
        cleared = {file.name for file in found.unlinked}
        if unread:
            cleared = found.queued if unread.isdisjoint(found.queued) else set()
        clean: Collection[bytes] = ()
        with contextlib.ExitStack() as lock:
            try:
                lock.enter_context(locked(self._pool.screening, None if patient else 0))
            except Busy:
                self.is_unfinished = True
                self._seal()
            else:
                packs = sources | {stem: self._pool.file(stem) for stem in self._pool.packs()}
                self._objects.close()  # Git may have packed while we waited.
                self._read_packs(packs)
                self._withheld |= withheld.read(self._pool.path)
                if self._seal():
                    clean = self._expel(packs)
        names = {*map(withheld.clear_name, self._withheld)}

        def may_be_copied(name: bytes) -> bool:
            """The tree that names a loose blob is as new as it. Others may be named anywhere."""
            if name.startswith(b"pack/"):
                return not self.is_unfinished and layout.unit_of(name) in clean
            is_named_by_now = not self.is_unfinished if withheld.is_lfs(name) else name in cleared
            return is_named_by_now and name not in names

        return [file for file in found.unlinked if may_be_copied(file.name)]

    def _noted(self, oid: bytes) -> tuple[bytes, Note] | None:
        objects = self._objects
        if oid == loose.id_of(loose.with_header(loose.BLOB, b""), self._pool.hash_size):
            return None
        kind, data = objects.read(oid) or (None, b"")
        if kind is None:
            is_partial_clone = any(pack.is_promisor for pack in objects.packs())
            return oid, withheld.PROMISED if is_partial_clone else ()
        if kind == loose.COMMIT and (commit := objects.commit(oid)):
            return oid, (b"%d" % commit.time, commit.tree, *commit.parents)
        if len(data) < LARGEST_LFS_POINTER and (target := lfs_id(data)):
            return layout.lfs_name(target), ()
        return (oid, ()) if kind == loose.BLOB and not self._keeper.is_ordinary(data) else None

    def _read_loose(self, newest: set[bytes]) -> set[bytes]:
        """Returns those that are left. A long queue does not hold up the `newest`."""
        pool, done = self._pool, set[bytes]()
        waiting = pool.unread_names()
        is_few = self._patient or len(waiting) <= MOST_LOOSE
        for name in waiting if is_few else newest if len(newest) <= MOST_LOOSE else ():
            if not len(done) % 100 and self._stop():
                break
            self._spotter.read_loose(name.replace(b"/", b""))
            done.add(name)
        self.is_unfinished |= not done >= waiting
        if done:
            self._withhold_spotted()
            with locked(pool.stamps, _LOCK_WAIT_S):
                if left := pool.unread_names() - done:
                    durable.replace(os.fsdecode(pool.unread), b"\n".join(left), synced=False)
                else:
                    _remove(pool.unread)
        return waiting - done

    def _read_packs(self, packs: dict[bytes, bytes]) -> None:
        read = self._pool.read_packs()
        for name, stem in packs.items():
            if layout.origin_of(name) in read:
                continue
            if not (self._patient or layout.size_of(stem + b".idx") <= LARGEST_INDEX):
                self.is_unfinished = True
                continue
            with self._opened(stem) as pack:
                try:
                    is_read = self._spotter.read_pack(pack, self._stop)
                except OSError:  # Git has replaced it, or the disk fails. It stays unread.
                    continue
                except Exception:  # A damaged index can fail in any way. Nothing of it can be read.
                    is_read = True
            self._withhold_spotted()
            self.is_unfinished |= not is_read
            if is_read:
                durable.append(os.fsdecode(self._pool.read), b"\n" + layout.origin_of(name))
        if self._patient and not read <= (there := {*map(layout.origin_of, packs)}):
            durable.replace(
                os.fsdecode(self._pool.read), b"\n".join(self._pool.read_packs() & there)
            )

    def _withhold_spotted(self) -> None:
        self.withhold(self._spotter.found)
        self._spotter.found.clear()

    def _seal(self) -> bool:
        """Says whether it came to the end."""
        pool, recipients = self._pool, self._keeper.recipients() if self._withheld else ()
        copies = withheld.sealed_copies(pool) if recipients else {}
        for key in self._withheld if recipients else ():
            if (name := withheld.sealed_name(key, recipients)) in copies.get(key, ()):
                continue
            if (data := self._content(key)) is None:
                continue
            if self._stop():
                self.is_unfinished = self.is_short = True
                return False
            size, room = max(len(data), _BLOCK_BYTES), self._room()
            limit = room.edits if size <= max(room.small_file, _BLOCK_BYTES) else room.bulk
            if self.written + size > limit and not space.not_in_git(pool, [name]):
                self.is_short = True
                continue
            from agent_time_machine.store.home.sealing import seal

            sealed, path = seal(data, recipients), Path(os.fsdecode(pool.file(name)))
            with locked(pool.stamps, _LOCK_WAIT_S):
                durable.make_folder(path.parent)
                durable.replace(path, sealed, scratch=os.fsdecode(pool.file(b"info")))
            self.written += size
        return True

    def _content(self, key: bytes) -> bytes | None:
        if not withheld.is_lfs(key):
            found = self._objects.read(key) if key in self._objects else None
            return found and loose.with_header(*found)
        places = self._pool.file(key), layout.in_repository(self._common_dir, key)
        contents = map(read_or_empty, places)
        return next((data for data in contents if withheld.is_content_of(key, data)), None)

    def _expel(self, packs: dict[bytes, bytes]) -> set[bytes]:
        """Returns the packs that have been read, and hold no credential."""
        pool, read = self._pool, self._pool.read_packs()
        clean = {name for name in packs if layout.origin_of(name) in read}
        # While this stays the same, there is nothing to look for.
        digest = hashlib.sha256(b" ".join((*sorted(self._withheld), *sorted(clean)))).digest()
        if not self._withheld or (not self._patient and read_or_empty(pool.screened) == digest):
            return clean
        names = map(withheld.clear_name, self._withheld)
        is_done = self._delete([name for name in names if os.path.lexists(pool.file(name))])
        for name in sorted(clean):
            with self._opened(packs[name]) as pack:
                if not any(map(pack.offset, self._withheld)):
                    continue
                clean.remove(name)
                is_done = False
                is_here = pack.stem == pool.file(name)
                is_replaced = self._stand_in(name, pack, is_here)
            if is_here and is_replaced is not None:
                self._delete([name + suffix for suffix in layout.PACK_SUFFIXES], is_replaced)
        if is_done:
            durable.replace(os.fsdecode(pool.screened), digest, synced=False)
        return clean

    def _stand_in(self, name: bytes, pack: PackFile, is_here: bool) -> bool | None:
        """Says whether there was room for it. None if it is left for a patient run."""
        from agent_time_machine.store.kept.packing import write_stand_in

        pool = self._pool
        size = sum(layout.size_of(pack.stem + suffix) for suffix in layout.PACK_SUFFIXES)
        dropped = space.not_in_git(pool, [stem + b".pack" for stem in pool.packs()])
        # It takes the place of a file that takes space already, or of the stand-in for the pack
        # that `git gc` has just replaced.
        is_own = is_here and (name + b".pack" in dropped or _has_one_name(pack.stem + b".pack"))
        older = (one for one in dropped if layout.origin_of(one) != one)
        freed = sum(layout.size_of(pool.file(one)) for one in older)
        if not is_own and self.written + size - freed > self._room().bulk:
            return False
        is_small = size <= LARGEST_PACK and layout.size_of(pack.stem + b".idx") <= LARGEST_INDEX
        if not (self._patient or (is_small and not self._stop())):
            self.is_unfinished = True
            return None
        if not write_stand_in(pool, name, pack, self._withheld):
            pool.mark_broken()
        self.written += size
        self.has_changed_pool = True
        return True

    def _delete(self, names: list[bytes], is_replaced: bool = True) -> bool:
        """Says whether it did. It waits for an undo that is taking files from the pool."""
        try:
            if names:
                space.expel(self._pool, names, None if self._patient else 0, is_replaced)
                self.has_changed_pool = True
        except Busy:
            self.is_unfinished = True
            return False
        return True

    @contextlib.contextmanager
    def _opened(self, stem: bytes) -> Iterator[PackFile]:
        with contextlib.closing(PackFile(stem, self._pool.hash_size)) as pack:
            yield pack


def _has_one_name(path: bytes) -> bool:
    return os.stat(path).st_nlink == 1


def _remove(path: bytes) -> None:
    with contextlib.suppress(FileNotFoundError):
        fs.unlink(path)

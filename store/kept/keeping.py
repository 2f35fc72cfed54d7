"""Linking a repository's new files into its pool.

Git adds a file by renaming it into place, which changes its folder's stamp. So a pass costs one
`stat` for each of git's 257 folders, and a listing of those that changed.

Links and stamps are not synced. What a power cut takes from us git still has, and stamps from
before a restart are not believed.
"""

import contextlib
import errno
import os
import time
from array import array
from collections.abc import Callable, Iterable
from typing import NamedTuple

from agent_time_machine.store.kept import layout, withheld
from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.platform import durable, fs, linking
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.platform.reading import read_at, read_or_empty
from agent_time_machine.store.platform.stamps import is_fresh, stamp_of

_FOLDERS = [*layout.FAN_OUT, b"pack"]
_STAMP_BYTES = 8


class Unlinked(NamedTuple):
    """A file that has to be copied."""

    source: bytes
    name: bytes


class Pass:
    """One look at a repository, under the pool's lock."""

    def __init__(self, pool: PoolFolder, stamps_fd: int) -> None:
        self._pool = pool
        self._fd = stamps_fd
        self._now = time.time_ns()
        stored = read_at(stamps_fd, os.fstat(stamps_fd).st_size, 0)
        boot = linking.boot_id()
        self._is_first_since_restart = not stored.startswith(boot) or len(stored) % _STAMP_BYTES > 0
        self._known = set(array("q", b"" if self._is_first_since_restart else stored[len(boot) :]))
        self._settled: set[int] = set()
        self._can_link = True
        # The folders that git has.
        self._present: set[bytes] = set()
        self._has_listed_packs = False
        self.unlinked: list[Unlinked] = []
        # Whether a link was refused, as it is across file systems.
        self.must_copy = False
        self._spoilt: list[bytes] = []
        self._vanished: list[bytes] = []
        # How many files could not be looked at, or went while we looked, as under `git gc`.
        self.missed = 0
        # About how many bytes of our packs git has just replaced, so that they now take space.
        self.replaced = 0
        self._doomed = set(read_or_empty(pool.doomed).splitlines())
        self._was_pending = set(read_or_empty(pool.pending).splitlines())
        self._withheld = withheld.read(pool.path)
        self._credentials = set(map(withheld.clear_name, self._withheld))
        # The loose objects that this pass has put in the queue to be searched for credentials.
        self.queued: set[bytes] = set()

    def run(self, common_dir: bytes) -> None:
        self._rescue([layout.EVERYTHING])
        if self._is_first_since_restart:  # The queue is not synced either.
            ids = layout.loose_ids(self._pool.path, self._pool.hash_size)
            self._queue([*map(layout.loose_name, ids), *filter(_is_loose, self._was_pending)])
            self.queued.clear()
        for folder in layout.object_folders(common_dir):
            self._can_link = True
            # Loose objects come first: one that `git gc` takes from under us is in a pack by then.
            for name, status in self._statuses(folder, _FOLDERS).items():
                self._present.add(name)
                if (stamp := stamp_of(status)) in self._known:
                    self._settled.add(stamp)
                else:
                    take = self._take_packs if name == b"pack" else self._take_loose
                    self._take_folder(take, folder + b"/" + name, name, status)
        self._can_link = True
        self._take_lfs(common_dir + b"/lfs")
        self._note_vanished(common_dir)
        self._note_pending()
        self._note_spoilt()
        if self._settled != self._known or self._is_first_since_restart:
            data = linking.boot_id() + array("q", self._settled).tobytes()
            os.ftruncate(self._fd, durable.write_at(self._fd, data, 0))

    def _statuses(self, folder: bytes, names: list[bytes]) -> dict[bytes, os.stat_result]:
        try:
            with contextlib.closing(OpenFolder(folder + b"/.")) as opened:
                found = opened.statuses(names)
            for name in [name for name, status in found.items() if status.st_mode >> 12 == 0o12]:
                found[name] = fs.stat(folder + b"/" + name)
        except (FileNotFoundError, NotADirectoryError):
            return {}
        return found

    def _take_folder(
        self,
        take: Callable[[bytes, bytes], bool],
        source: bytes,
        name: bytes,
        status: os.stat_result,
    ) -> bool:
        """Says whether the folder need not be listed again until its stamp changes."""
        before = self._loose_ends()
        try:
            is_settled = take(source, name) and before == self._loose_ends()
        except PermissionError:
            self.missed += 1
            return False
        if is_settled := is_settled and not is_fresh(status, self._now):
            self._settled.add(stamp_of(status))
        return is_settled

    def _loose_ends(self) -> int:
        return len(self.unlinked) + len(self._spoilt) + self.missed

    def _is_spoilt(self, theirs: bytes, name: bytes) -> bool:
        """Whether a damaged file has taken the place of the one that we kept. Notes it, if so."""
        try:
            new, old = fs.stat(theirs), fs.stat(self._pool.file(name))
        except OSError:
            return False
        if os.path.samestat(new, old) or new.st_mtime_ns <= old.st_mtime_ns:
            return False
        # A copy on another disk is always another file, and git renews the dates of its own.
        if new.st_dev != old.st_dev and new.st_size == old.st_size:
            return False
        from agent_time_machine.store.kept.checksums import is_intact

        size = self._pool.hash_size
        if is_intact(theirs, name, size) or not is_intact(self._pool.file(name), name, size):
            return False
        self._spoilt.append(name)
        return True

    def _take_loose(self, source: bytes, folder: bytes) -> bool:
        length = 2 * self._pool.hash_size - 2
        theirs, ours = layout.names_in(source), set(layout.names_in(self._pool.file(folder)))
        self._rescue(folder + b"/" + name for name in theirs)
        self._miss_loose(folder, ours.difference(theirs))
        new = []
        for name in theirs:
            if self._credentials and self._is_withheld(folder + b"/" + name):
                continue
            if name in ours and (
                self._is_spoilt(source + b"/" + name, folder + b"/" + name)
                or not self._is_first_since_restart
            ):
                continue
            if layout.is_hex(name, length) and (
                name not in ours or self._drop_if_torn(source + b"/" + name, folder, name)
            ):
                new.append(folder + b"/" + name)
        self._queue([name for name in new if name not in self._was_pending])
        for name in new:
            self._link(source + name[len(folder) :], name)
        return True

    def _miss_loose(self, folder: bytes, names: Iterable[bytes]) -> None:
        self._vanished += [folder + b"/" + name for name in names]
        self._vanished += [name for name in self._credentials if name.startswith(folder + b"/")]

    def _note_vanished(self, common_dir: bytes) -> None:
        """A pack counts only if no other came in its place, as one does in `git gc`."""
        was = set(read_or_empty(self._pool.last_seen).split())
        packs = old = {name for name in was if name.startswith(b"pack/")}
        if self._has_listed_packs:
            stems = layout.pack_stems(layout.names_in(common_dir + b"/objects/pack"))
            packs = {b"pack/" + stem for stem in stems}
        self._vanished += old - packs if packs < old else ()
        for folder in was.intersection(layout.FAN_OUT) - self._present:
            self._miss_loose(folder, layout.names_in(self._pool.file(folder)))
        if self._vanished:
            every = {*self._vanished, *read_or_empty(self._pool.vanished).split()}
            durable.replace(os.fsdecode(self._pool.vanished), b"\n".join(every), synced=False)
        if (now := self._present | packs) != was:
            durable.replace(os.fsdecode(self._pool.last_seen), b"\n".join(now), synced=False)

    def _is_withheld(self, name: bytes) -> bool:
        """Git has this file, so if it is a credential, the sealed copy is rescued."""
        if is_withheld := name in self._credentials:
            keys = ((one, withheld.key_of(one)) for one in self._doomed)
            self._rescue([one for one, key in keys if key and withheld.clear_name(key) == name])
        return is_withheld

    def _queue(self, names: list[bytes]) -> None:
        """It comes before the links, so that a kill leaves none that will never be read."""
        if names:
            unread = os.fsdecode(self._pool.unread)
            with open(unread, "ab", buffering=0, opener=durable.open_private) as file:
                durable.write_all(file.fileno(), b"\n" + b"\n".join(names))
            self.queued.update(names)

    def _drop_if_torn(self, theirs: bytes, folder: bytes, name: bytes) -> bool:
        """Git does not sync a loose object, so a power cut can empty it, and our link with it."""
        ours = self._pool.file(folder + b"/" + name)
        with contextlib.suppress(FileNotFoundError):
            if (size := fs.stat(ours).st_size) and size == fs.stat(theirs).st_size:
                return False
            from agent_time_machine.store.kept import loose

            if not loose.is_sound(ours, folder + name):
                fs.unlink(ours)
                return True
        return False

    def _take_packs(self, source: bytes, folder: bytes) -> bool:
        theirs, ours = layout.names_in(source), set(layout.names_in(self._pool.file(folder)))
        kept, self._has_listed_packs = layout.pack_stems([*ours]), True
        stand_ins = {layout.origin_of(stem): stem for stem in kept if _stands_in(stem)}
        origins = set(map(layout.origin_of, theirs))
        in_git = {name for name in ours if layout.origin_of(name) in origins}
        self._rescue(folder + b"/" + name for name in (*theirs, *in_git))
        is_settled, arrived = True, 0
        for stem in layout.pack_stems(theirs):
            names = [stem + suffix for suffix in layout.PACK_SUFFIXES if stem + suffix in theirs]
            if stem not in kept and (stand_in := stand_ins.get(layout.origin_of(stem))):
                self._check_original(source + b"/" + stem, folder + b"/" + stand_in)
                continue
            if not (new := [name for name in names if name not in ours]):
                spoilt = [self._is_spoilt(source + b"/" + n, folder + b"/" + n) for n in names]
                if not any(spoilt):
                    self._link_again(source + b"/" + stem, self._pool.file(folder + b"/" + stem))
                continue
            if layout.is_sound_pack(source + b"/" + stem, self._pool.hash_size):
                self._rescue(list(filter(withheld.key_of, self._doomed)))
                if self._has_credentials(source + b"/" + stem, folder + b"/" + stem):
                    self.unlinked += [Unlinked(source + b"/" + n, folder + b"/" + n) for n in new]
                    continue
                for name in new:
                    self._link(source + b"/" + name, folder + b"/" + name)
                    arrived += layout.size_of(self._pool.file(folder + b"/" + name))
            else:
                # `cp` may still be writing it, which the folder's stamp would not show.
                is_settled = False
                self.missed += not all(os.path.exists(source + b"/" + name) for name in names)
        if arrived:
            dropped = (self._pool.file(folder + b"/" + name) for name in ours - in_git)
            self.replaced += min(arrived, sum(map(layout.size_of, dropped)))
        return is_settled

    def _has_credentials(self, theirs: bytes, name: bytes) -> bool:
        """Whether it has been read, and found to. It then waits for room for its stand-in."""
        if not self._withheld or layout.origin_of(name) not in self._pool.read_packs():
            return False
        from agent_time_machine.store.kept.folders import PackFile

        with contextlib.closing(PackFile(theirs, self._pool.hash_size)) as pack:
            return any(map(pack.offset, self._withheld))

    def _check_original(self, theirs: bytes, stand_in: bytes) -> None:
        """As `_is_spoilt`, for a pack that we keep a stand-in for."""
        for suffix in (b".pack", b".idx"):
            with contextlib.suppress(OSError):
                ours = self._pool.file(stand_in + suffix)
                if (written := fs.stat(theirs + suffix).st_mtime_ns) <= fs.stat(ours).st_mtime_ns:
                    continue
                from agent_time_machine.store.kept.checksums import is_intact

                if not is_intact(theirs + suffix, stand_in + suffix, self._pool.hash_size):
                    self._spoilt.append(stand_in + suffix)
                else:  # Git has only renewed its date.
                    os.utime(ours, ns=(written, written))

    def _link_again(self, theirs: bytes, ours: bytes) -> None:
        """`git gc` writes a pack anew even if it comes out the same, which leaves ours a copy."""
        for suffix in (b".pack", b".idx"):
            with contextlib.suppress(OSError):
                new, old = fs.stat(theirs + suffix), fs.stat(ours + suffix)
                if new.st_dev != old.st_dev or new.st_ino == old.st_ino:
                    continue
                if layout.is_same_pack(theirs, ours, self._pool.hash_size):
                    scratch = os.fsdecode(self._pool.file(b"info"))
                    linking.hard_link(
                        theirs + suffix, link := os.fsencode(durable.temporary_name(scratch))
                    )
                    fs.replace(link, ours + suffix)

    def _take_lfs(self, lfs: bytes) -> None:
        """LFS has a folder for nearly every object, but writes each in one of two others first."""
        top = self._statuses(lfs, [b"objects", b"tmp", b"incomplete"])
        if b"objects" not in top:
            return
        firsts = self._statuses(lfs + b"/objects", list(layout.FAN_OUT))
        gate = [*top.values(), *firsts.values()]
        if b"tmp" in top and self._known.issuperset(map(stamp_of, gate)):
            self._settled |= set(map(stamp_of, gate))
            return
        is_settled = not any(is_fresh(status, self._now) for status in gate)
        for first in firsts:
            above = lfs + b"/objects/" + first
            for second, status in self._statuses(above, layout.names_in(above)).items():
                if (stamp := stamp_of(status)) in self._known:
                    self._settled.add(stamp)
                else:
                    source, name = above + b"/" + second, b"/".join((b"lfs", first, second))
                    is_settled &= self._take_folder(self._take_lfs_folder, source, name, status)
        if is_settled:
            self._settled |= set(map(stamp_of, gate))

    def _take_lfs_folder(self, source: bytes, folder: bytes) -> bool:
        for name in filter(layout.is_lfs_id, layout.names_in(source)):
            self._rescue([folder + b"/" + name])
            if self._is_withheld(folder + b"/" + name):
                continue
            if not os.path.exists(self._pool.file(folder + b"/" + name)):
                self._link(source + b"/" + name, folder + b"/" + name)
        return True

    def _rescue(self, names: Iterable[bytes]) -> None:
        """Git has these files, so a snapshot that collection has not seen may need them."""
        if self._doomed and not self._doomed.isdisjoint(names):
            fs.unlink(self._pool.doomed)
            self._doomed.clear()

    def _link(self, source: bytes, name: bytes) -> None:
        place = self._pool.file(name)
        try:
            if self._can_link:
                try:
                    linking.hard_link(source, place)
                except FileNotFoundError:
                    os.makedirs(os.path.dirname(place), 0o700, exist_ok=True)
                    linking.hard_link(source, place)
                return
        except FileExistsError:
            return
        except FileNotFoundError:
            self.missed += not os.path.islink(source)
            return
        except OSError as error:
            self._can_link = error.errno != errno.EXDEV
        self.must_copy = True
        self.unlinked.append(Unlinked(source, name))

    def _note_spoilt(self) -> None:
        if (listed := b"\n".join(sorted(self._spoilt))) == read_or_empty(self._pool.spoilt):
            return
        if listed:
            durable.replace(os.fsdecode(self._pool.spoilt), listed, synced=False)
        else:
            fs.unlink(self._pool.spoilt)

    def _note_pending(self) -> None:
        """Keep the list of what is to be copied, and notice if git dropped any of it first."""
        was, now = self._was_pending, {file.name for file in self.unlinked}
        if gone := [
            n for n in was - now - self._credentials if not os.path.exists(self._pool.file(n))
        ]:
            kept = set(map(layout.origin_of, self._pool.packs()))
            if not kept.issuperset(layout.origin_of(layout.unit_of(name)) for name in gone):
                self._pool.mark_broken()
        if now and now != was:
            durable.replace(os.fsdecode(self._pool.pending), b"\n".join(now), synced=False)
        elif not now and os.path.exists(self._pool.pending):
            for name in layout.names_in(self._pool.partial):
                with contextlib.suppress(FileNotFoundError):
                    fs.unlink(self._pool.partial + b"/" + name)
            fs.unlink(self._pool.pending)


def _is_loose(name: bytes) -> bool:
    return name[2:3] == b"/"


def _stands_in(stem: bytes) -> bool:
    return layout.origin_of(stem) != stem

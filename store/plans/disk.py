"""The only code that writes in a person's folder.

Every path is reached from the root folder by folder, so no link is followed. A file is written
beside its place, synced, and renamed over what stands there once that is checked again. Files go
through this in batches, since the disk syncs a hundred together nearly as fast as one.
"""

import contextlib
import errno
import os
import stat
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from agent_time_machine.store.home import vault
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Entry, Kind, alike, is_folder
from agent_time_machine.store.model.former import Link
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.plans import Step, only_mode_differs
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.platform import durable, fs, reading
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.platform.stamps import stamp_of

_UNKNOWN = Entry(Kind.GAP, mark="unreadable")
_LARGEST = 1 << 30
_BATCH_FILES, _BATCH_BYTES = 100, 32 << 20
# These speak of one path. Any other failure, such as a full disk, stops the plan.
_OWN_FAULT = (errno.EACCES, errno.EPERM, errno.EBUSY, errno.ENAMETOOLONG, errno.EILSEQ)
_MOVED_ON = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EEXIST, errno.EISDIR)


class _Changed(Exception):
    pass


class Disk:
    def __init__(
        self,
        root: bytes,
        plan_id: str,
        read: Callable[[Entry], Iterable[bytes]],
        *,
        synced: bool = True,
    ) -> None:
        self._is_synced = synced
        self._root = root
        self._prefix = f".tm-{plan_id}-".encode()
        self._read = read
        # What was left alone, and why.
        self.refused: dict[bytes, Message] = {}
        # What is seen to once the files are written: links with what they hold, and dates.
        self.links: list[tuple[Link, Entry]] = []
        self.dates: dict[bytes, int] = {}
        self._open: tuple[bytes, OpenFolder] | None = None
        # Written and not yet in place: each path's step, temporary name and descriptor.
        self._written: dict[bytes, tuple[Step, bytes, int | None]] = {}
        self._written_bytes = 0
        self._replaced: list[int] | None = None

    @contextlib.contextmanager
    def freeing_later(self) -> Iterator[None]:
        """Keep replaced files open, and let a thread close them. Only for a local Linux disk.

        Freeing a file's blocks can take longer than writing the new one, as with `discard`.
        """
        replaced: list[int] = []
        self._replaced = replaced
        try:
            yield
        finally:
            self._replaced = None
            threading.Thread(target=lambda: [*map(os.close, replaced)], daemon=True).start()

    def carry_out(self, steps: Sequence[Step], progress: Progress | None = None) -> None:
        moves = [s for s in steps if s.moved_from]
        above = {parent for s in moves for parent in paths.parents(s.path)}
        # A move comes after the folders that it needs, and before the one that it empties goes.
        early = [s for s in steps if s.moved_from or (s.path in above and s.expected is None)]
        folders = {paths.split(p)[0] for s in steps for p in (s.path, s.moved_from or s.path)}
        steps = [s for s in steps if not s.moved_from]
        backwards = steps[::-1]
        phases = [
            (self._open_up, [s for s in steps if is_folder(s.expected)]),
            (self._put, early),
            (self._remove, [s for s in backwards if _is_removed_first(s)]),
            (self._put, [s for s in steps if s.wanted is not None and s not in early]),
            (self._close_up, [s for s in backwards if is_folder(s.wanted or s.expected)]),
        ]
        total, done = sum(len(some) for _, some in phases), 0
        try:
            for act, some in phases:
                if act == self._close_up:
                    self._link_and_date()
                for step in some:
                    if step.path not in self.refused or act == self._close_up:
                        self._attempt(act, step)
                    done += 1
                    if progress is not None:
                        progress("writing files", done, total)
                    if len(self._written) >= _BATCH_FILES or self._written_bytes >= _BATCH_BYTES:
                        self._put_in_place()
                self._put_in_place()
            # A folder that was replaced by a link must not be opened through it.
            replaced = {step.path for step in steps if not is_folder(step.wanted)}
            kept = (folder for folder in folders if not paths.within(folder, replaced))
            if self._is_synced:
                durable.sync_all([os.fsdecode(paths.join(self._root, folder)) for folder in kept])
        finally:
            for path in [*self._written]:
                self._discard(path)
            self.close()

    def holds(self, path: bytes, entry: Entry | None) -> bool:
        try:
            folder, name = self._place(path)
        except (FileNotFoundError, NotADirectoryError):
            return entry is None
        except OSError:
            return False
        return alike(entry_at(folder, name, entry), entry)

    def has_moved(self, step: Step) -> bool:
        return self.holds(step.moved_from, None) and not self.holds(step.path, None)

    def tidy_up(self, steps: Sequence[Step]) -> None:
        """After a kill: remove temporary files, and give what was written its mode and date."""
        for folder in {paths.split(step.path)[0] for step in steps}:
            with contextlib.suppress(OSError):
                opened = self._folder(folder)
                for name in opened.names():
                    if name.startswith(self._prefix):
                        opened.remove(name)
        wanted = {step.path: step.wanted for step in steps}
        self.dates = {p: date for p, date in self.dates.items() if self._is_written(p, wanted[p])}
        with contextlib.suppress(OSError):
            self._link_and_date()
        for step in reversed(steps):
            with contextlib.suppress(OSError):
                self._close_up_if_open(step)
        self.refused.clear()
        self.close()

    def close(self) -> None:
        if self._open is not None:
            self._open[1].close()
            self._open = None

    def _is_written(self, path: bytes, wanted: Entry | None) -> bool:
        return not is_folder(wanted) and self.holds(path, wanted)

    def _close_up_if_open(self, step: Step) -> None:
        """A folder with any other mode than the one that we work in is someone else's doing."""
        was = step.expected if is_folder(step.expected) else None
        final = step.wanted if is_folder(step.wanted) else was
        if final is None or step.moved_from:
            return
        folder = self._folder(step.path)
        mode = stat.S_IMODE(folder.status().st_mode)
        if was is None and mode & ~stat.S_ISGID == 0o700:  # A new one may inherit that bit.
            folder.set_mode(final.mode)
        elif was is not None and mode == was.mode | 0o700 != was.mode:
            folder.set_mode(was.mode)

    def _attempt(self, act: Callable[[Step], None], step: Step) -> None:
        try:
            act(step)
        except _Changed:
            self.refused.setdefault(step.path, Conflict.CHANGED_WHILE_APPLYING())
        except OSError as error:
            if error.errno == errno.ENOTEMPTY:
                reason = Conflict.FOLDER_NOT_EMPTY()
            elif error.errno in _MOVED_ON:
                reason = Conflict.CHANGED_WHILE_APPLYING()
            elif error.errno in _OWN_FAULT:
                reason = Conflict.CANNOT_WRITE(str(error.strerror))
            else:
                raise
            self.refused.setdefault(step.path, reason)

    def _open_up(self, step: Step) -> None:
        assert step.expected is not None
        if step.expected.mode & 0o700 != 0o700:
            self._folder(step.path).set_mode(step.expected.mode | 0o700)

    def _close_up(self, step: Step) -> None:
        final = step.expected if step.path in self.refused else step.wanted
        if final is not None and final.kind is Kind.FOLDER:
            self._folder(step.path).set_mode(final.mode)

    def _remove(self, step: Step) -> None:
        if not step.path:
            os.rmdir(self._root)
            return
        folder, name = self._place(step.path)
        if is_folder(step.expected):
            folder.remove_folder(name)
        else:
            _expect(folder, name, step.expected)
            folder.remove(name)

    def _put(self, step: Step) -> None:
        wanted = step.wanted
        assert wanted is not None
        if step.moved_from:
            self._move(step)
            return
        if wanted.kind is Kind.FOLDER:
            if not step.path:
                os.makedirs(self._root, exist_ok=True)
            elif not is_folder(step.expected):
                folder, name = self._place(step.path)
                # Where one workspace lies in another, the other's part may have made it.
                if not is_folder(entry_at(folder, name, None)):
                    folder.make_folder(name)
                folder.set_owner(name, folder.status())
            return
        folder, name = self._place(step.path)
        # A mode belongs to all of a file's names, and one of them may not be ours.
        if only_mode_differs(step) and folder.status(name).st_nlink == 1:
            _expect(folder, name, step.expected)
            with reading.opened(folder, name) as fd:
                durable.set_mode(fd, wanted.mode)
            return
        self._write_temporary(step, folder, name, wanted)

    def _link_and_date(self) -> None:
        for link, entry in self.links:
            if link.path not in self.refused and link.target not in self.refused:
                self._attempt(partial(self._link, link), Step(link.path, entry, entry))
        # The date of a file that was there already stands for its new name too.
        joined = {link.path for link, _ in self.links}
        for path in sorted(self.dates.keys() - self.refused.keys() - joined):
            with contextlib.suppress(OSError):  # Some file systems keep no dates.
                folder, name = self._place(path)
                folder.set_date(name, self.dates[path])

    def _link(self, link: Link, step: Step) -> None:
        source, target = self._place(link.target)
        with contextlib.closing(OpenFolder(b".", source)) as held:
            folder, name = self._place(link.path)
            if not os.path.samestat(held.status(target), folder.status(name)):
                _expect(held, target, step.wanted)
                _expect(folder, name, step.wanted)
                temporary = self._prefix + b"link.tmp"
                folder.make_hard_link(temporary, held, target)
                folder.rename(temporary, name)
            if link.is_touched:
                folder.set_date(name, None)

    def _move(self, step: Step) -> None:
        source, old = self._place(step.moved_from)
        with contextlib.closing(OpenFolder(b".", source)) as held:
            folder, name = self._place(step.path)
            _expect(folder, name, None)
            held.rename(old, name, folder)

    def _write_temporary(self, step: Step, folder: OpenFolder, name: bytes, wanted: Entry) -> None:
        pieces = self._read(wanted)
        try:
            like = folder.status(name)
        except FileNotFoundError:
            like = folder.status()
        temporary = b"%s%d.tmp" % (self._prefix, len(self._written))
        if wanted.kind is Kind.LINK:
            folder.make_link(temporary, b"".join(pieces))
            self._written[step.path] = step, temporary, None
            folder.set_owner(temporary, like)
            return
        fd = folder.create(temporary)
        self._written[step.path] = step, temporary, fd
        for piece in pieces:
            self._written_bytes += len(piece)
            durable.write_all(fd, piece)
        folder.set_owner(temporary, like)
        durable.set_mode(fd, wanted.mode)

    def _put_in_place(self) -> None:
        if self._is_synced:
            durable.sync_open([fd for _, _, fd in self._written.values() if fd is not None])
        for step, _, _ in [*self._written.values()]:
            if step.path not in self.refused:
                self._attempt(self._rename, step)
            self._discard(step.path)
        self._written_bytes = 0

    def _rename(self, step: Step) -> None:
        _, temporary, fd = self._written[step.path]
        folder, name = self._place(step.path)
        _expect(folder, name, None if _is_removed_first(step) else step.expected)
        held = self._replaced
        if held is not None and step.expected and len(held) < _BATCH_FILES:
            held += folder.pin(name)
        folder.rename(temporary, name)
        self._written[step.path] = step, b"", fd

    def _discard(self, path: bytes) -> None:
        _, temporary, fd = self._written.pop(path)
        if fd is not None:
            os.close(fd)
        if temporary:
            with contextlib.suppress(OSError):
                self._place(path)[0].remove(temporary)

    def _place(self, path: bytes) -> tuple[OpenFolder, bytes]:
        if not path:
            return self._folder(b""), b"."
        folder, name = paths.split(path)
        return self._folder(folder), name

    def _folder(self, path: bytes) -> OpenFolder:
        if self._open is None or self._open[0] != path:
            self.close()
            folder = OpenFolder(self._root)
            for name in paths.parts(path):
                with contextlib.closing(folder) as parent:
                    folder = OpenFolder(name, parent)
            self._open = path, folder
        return self._open[1]


def _is_removed_first(step: Step) -> bool:
    """A rename can put a file over a file or link, but nothing over or in place of a folder."""
    if step.expected is None:
        return False
    return step.wanted is None or is_folder(step.expected) != is_folder(step.wanted)


def _expect(folder: OpenFolder, name: bytes, expected: Entry | None) -> None:
    if not alike(entry_at(folder, name, expected), expected):
        raise _Changed


def entry_at(folder: OpenFolder, name: bytes, like: Entry | None) -> Entry | None:
    try:
        mode = folder.status(name).st_mode
        if stat.S_ISDIR(mode):
            return Entry(Kind.FOLDER, stat.S_IMODE(mode))
        if stat.S_ISLNK(mode):
            return Entry(Kind.LINK, 0, object_id(BLOB, folder.read_link(name)))
        if like is not None and like.area is Area.SEALED:
            mark = vault.mark_like(reading.read_once(folder, name, _LARGEST).data, like.mark)
            return Entry(Kind.FILE, stat.S_IMODE(mode), area=Area.SEALED, mark=mark)
        return Entry(Kind.FILE, stat.S_IMODE(mode), _id_of(folder, name, like.oid if like else b""))
    except FileNotFoundError:
        return None
    except (OSError, reading.Changing):
        return _UNKNOWN


def _id_of(folder: OpenFolder, name: bytes, like: bytes) -> bytes:
    with reading.opened(folder, name) as fd:
        status = fs.fstat(fd)
        if not stat.S_ISREG(status.st_mode):
            raise reading.Changing
        oid = chunks.id_like(reading.blocks(fd, status.st_size), status.st_size, like)
        # A large file takes seconds, in which the part that was read first may have been written.
        if stamp_of(folder.status(name)) != stamp_of(status):
            raise reading.Changing
        return oid

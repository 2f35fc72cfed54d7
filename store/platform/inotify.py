"""inotify. Emptying its queue is a barrier: every ordinary write before it has been seen."""

import contextlib
import ctypes
import errno
import os
import re
import threading
import time
from collections.abc import Iterable

import inotify_simple
from inotify_simple import INotify, flags

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.wanted import DEEP, REREAD, Wanted
from agent_time_machine.store.platform import mounts
from agent_time_machine.store.platform.stamps import inode_of

# Left to itself, it runs ldconfig to find the C library that is already loaded.
inotify_simple._libc = ctypes.CDLL(None, use_errno=True)

_MOVED = int(flags.MOVED_FROM | flags.MOVED_TO)
_CAME_OR_WENT = int(_MOVED | flags.CREATE | flags.DELETE)
_SELF_GONE = int(flags.DELETE_SELF | flags.MOVE_SELF | flags.UNMOUNT)
_MASK = int(
    _CAME_OR_WENT
    | flags.DELETE_SELF
    | flags.MOVE_SELF
    | flags.MODIFY
    | flags.CLOSE_WRITE
    | flags.ATTRIB
    | flags.ONLYDIR
    | flags.DONT_FOLLOW
    | flags.EXCL_UNLINK
)
_IS_FOLDER, _OVERFLOW, _REMOVED = int(flags.ISDIR), int(flags.Q_OVERFLOW), int(flags.IGNORED)
# Another machine, or the host of a container, can write to these without any event.
_SILENT = re.compile(r"nfs|cifs|smb|9p|fuse(?!blk)|virtiofs|vboxsf|drvfs|ceph|lustre|afs|fakeowner")
# Past this many events, one scan of everything is cheaper than remembering each.
_MOST_EVENTS = 100_000


class Watcher:
    def __init__(self, root: bytes) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._paths: dict[int, bytes] = {}
        self._watches: dict[bytes, int] = {}
        self._waking: dict[str, int] = {}
        self._wanted = Wanted(DEEP)
        self._events = 0
        self._inode = 0
        self._inotify: INotify | None = None
        # Why events cannot be relied on. Once set, every look scans.
        self.failure = _silent_file_system(os.fsdecode(root))
        self.overflows = 0
        # On the monotonic clock: the first and last event since `take`.
        self.first_event = self.last_event = 0.0
        try:
            self._inotify = INotify(nonblocking=True)
        except OSError as error:
            self.failure = f"inotify cannot be used ({error.strerror}); see max_user_instances"

    def fileno(self) -> int | None:
        return None if self._inotify is None else int(self._inotify.fileno())

    def watch(self, path: bytes) -> None:
        with self._lock:
            if path in self._watches or self.failure or self._inotify is None:
                return
            try:
                watch = self._inotify.add_watch(paths.join(self._root, path), _MASK)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.ENOMEM):
                    self.failure = "the system's watches are used up; raise max_user_watches"
                    self._drop(b"")  # A partial watch is of no use, so free them for others.
                return
            # The same folder under a new name: its move is still in the queue.
            self._watches.pop(self._paths.get(watch, path), None)
            self._paths[watch], self._watches[path] = path, watch

    def wake_on(self, folders: Iterable[str]) -> None:
        """An event in one of these, given by its absolute path, counts, but names no path."""
        with self._lock:
            for folder in folders:
                if folder not in self._waking and self._inotify is not None:
                    with contextlib.suppress(OSError):
                        self._waking[folder] = self._inotify.add_watch(folder, _MASK)

    def unwatch(self, path: bytes) -> None:
        with self._lock:
            if path in self._watches:
                self._drop(path)

    def drain(self) -> None:
        with self._lock:
            self._drain()

    def take(self) -> Wanted:
        """Everything that may have changed since the last call."""
        with self._lock:
            self._drain()
            inode = inode_of(self._root, follow=False)
            if inode != self._inode:
                self._inode = inode
                self._drop(b"")
            wanted, self._wanted = self._wanted, Wanted()
            self._events, self.first_event = 0, 0.0
            if self.failure or b"" not in self._watches:
                wanted.flags |= DEEP
            return wanted

    def is_quiet(self) -> bool:
        """Whether it is certain that nothing has changed since the last `take`."""
        with self._lock:
            self._drain()
            watched = self.has_root and inode_of(self._root, follow=False) == self._inode
            return watched and not (self.failure or self._wanted)

    @property
    def has_root(self) -> bool:
        return b"" in self._watches

    def close(self) -> None:
        with self._lock:
            if self._inotify is not None:
                self._inotify.close()
                self._inotify = None

    def _drain(self) -> None:
        # Bounded, or a program that keeps writing would keep us here for ever.
        for _ in range(4):
            events = self._inotify.read(timeout=0) if self._inotify else []
            if not events:
                return
            for watch, mask, _cookie, name in events:
                self._note(watch, mask, os.fsencode(name))

    def _note(self, watch: int, mask: int, name: bytes) -> None:
        folder = self._paths.get(watch)
        if mask & _OVERFLOW:
            self.overflows += 1
            self._drop(b"")  # Folders may have moved unseen.
            self._wanted.flags |= DEEP
        elif folder is None:
            if watch not in self._waking.values():
                return
            if mask & (_REMOVED | _SELF_GONE):
                self._waking = {path: one for path, one in self._waking.items() if one != watch}
        elif mask & (_REMOVED | _SELF_GONE):
            if mask & _REMOVED or folder:
                self._forget(folder)
            else:
                self._drop(b"")
            self._wanted.add(folder, DEEP)
        else:
            path = paths.join(folder, name)
            self._events += 1
            if mask & _IS_FOLDER and mask & _CAME_OR_WENT and path in self._watches:
                self._drop(path) if mask & _MOVED else self._forget(path)
            if self._events > _MOST_EVENTS:
                self._wanted.flags |= DEEP
            elif mask & _IS_FOLDER:
                self._wanted.add(path, DEEP if mask & _CAME_OR_WENT else REREAD)
            else:
                self._wanted.add(path, REREAD)
        self.last_event = time.monotonic()
        self.first_event = self.first_event or self.last_event

    def _drop(self, top: bytes) -> None:
        under = top + b"/"
        for path in [p for p in self._watches if not top or p == top or p.startswith(under)]:
            self._forget(path)

    def _forget(self, path: bytes) -> None:
        watch = self._watches.pop(path)
        del self._paths[watch]
        if self._inotify is not None:
            with contextlib.suppress(OSError):
                self._inotify.rm_watch(watch)


class NameWatcher:
    """Becomes readable when a name comes or goes in one of a few folders, or the folder does."""

    def __init__(self) -> None:
        self._inotify = INotify(nonblocking=True)
        self._watches: set[int] = set()

    def fileno(self) -> int:
        return int(self._inotify.fileno())

    def watch_only(self, folders: Iterable[bytes]) -> None:
        """Forgets earlier events, and passes over a folder that is not there. May raise OSError."""
        self._inotify.read(timeout=0)
        watches = set()
        for folder in folders:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                watches.add(self._inotify.add_watch(folder, _CAME_OR_WENT | _SELF_GONE))
        for watch in self._watches - watches:
            with contextlib.suppress(OSError):
                self._inotify.rm_watch(watch)
        self._watches = watches

    def close(self) -> None:
        self._inotify.close()


def _silent_file_system(root: str) -> str:
    kinds = {place.rstrip("/") + "/": kind for place, kind in mounts.mount_table().items()}
    root = root.rstrip("/") + "/"
    own = max((place for place in kinds if root.startswith(place)), key=len, default=None)
    for place, kind in kinds.items():
        if (place == own or place.startswith(root)) and _SILENT.match(kind):
            return f"a {kind} file system does not report every change"
    return ""

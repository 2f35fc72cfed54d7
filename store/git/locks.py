"""Changing git's files under git's own locks: whoever creates FILE.lock may replace FILE.

Git cannot tell a dead process's lock from a live one's. Ours say whose they are: each is a hard
link to an owner file, `tm_ID.lock`, which holds its own name and is flocked while we run. New
content waits in `tm_ID.N.lock`, and is renamed into place. Git passes over all such names.
"""

from __future__ import annotations

import contextlib
import os
import stat
import time
from collections.abc import Iterator

from agent_time_machine.store.git.errors import GitLocked
from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.platform import durable, fs, holders, lock_files
from agent_time_machine.store.platform.reading import read_or_empty

# As long as git waits for packed-refs.lock.
PATIENCE_SECONDS = 1.0
_OUR_NAME = lazy_pattern(rb"(tm_[0-9a-f]{16})(?:\.\d+)?\.lock")
_SIGNATURE = b"agent-time-machine "
_OUR_CONTENT = lazy_pattern(_SIGNATURE + rb"(tm_[0-9a-f]{16})\.lock\n")


class Locks:
    """Locks on any number of files in or below `folder`, and the changes made under them.

    Leaving the `with` block syncs what was committed, drops what was only staged, and unlocks.
    New files and folders get the permissions of `folder`, so a shared repository stays shared.
    """

    def __init__(self, folder: bytes) -> None:
        self._stem = folder + b"/tm_" + os.urandom(8).hex().encode()
        self._owner = self._stem + b".lock"
        self._content = _SIGNATURE + os.path.basename(self._owner) + b"\n"
        self._folder_mode = stat.S_IMODE(fs.stat(folder).st_mode)
        self._file_mode = self._folder_mode & 0o666
        self._held: set[bytes] = set()
        self._staged: dict[bytes, bytes] = {}
        self._count = 0
        self._unsynced_files: list[bytes] = []
        self._unsynced_folders: set[bytes] = set()

    def __enter__(self) -> Locks:
        with contextlib.ExitStack() as stack:
            fd = lock_files.create(self._owner, self._content, self._file_mode)
            stack.callback(os.close, fd)
            stack.callback(_remove, self._owner)
            lock_files.hold(fd)
            # Otherwise a power cut could leave locks that are empty, and so nobody's.
            durable.sync_file(fd)
            self._leave = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._leave:
            try:
                self.sync()
            finally:
                for path in (*self._staged.values(), *(held + b".lock" for held in self._held)):
                    _remove(path)

    def take(self, path: bytes) -> None:
        """Lock `path`, making its folders if need be. Raises `GitLocked` after a short wait."""
        lock = path + b".lock"
        deadline = time.monotonic() + PATIENCE_SECONDS
        while path not in self._held:
            try:
                self.make_folder(os.path.dirname(path))
                lock_files.link_or_create(self._owner, lock, self._content, self._file_mode)
                self._held.add(path)
            except (FileExistsError, FileNotFoundError):  # git removes folders that are empty
                if time.monotonic() >= deadline:
                    raise GitLocked(lock) from None
                time.sleep(0.005)

    def holds(self, path: bytes) -> bool:
        return path in self._held

    def release(self, path: bytes) -> None:
        if path in self._held:
            self._held.remove(path)
            _remove(path + b".lock")

    def stage(self, path: bytes, data: bytes, mode: int | None = None) -> None:
        """Write what `commit` will put at `path`. By default, a file keeps its permissions."""
        if mode is None:
            mode = stat.S_IMODE(fs.stat(path).st_mode) if os.path.isfile(path) else self._file_mode
        self._count += 1
        waiting = b"%s.%d.lock" % (self._stem, self._count)
        os.close(lock_files.create(waiting, data, mode))
        self._staged[path] = waiting
        self._unsynced_files.append(waiting)

    def commit(self, path: bytes) -> None:
        """Rename what was staged into place. The lock stays held."""
        durable.sync_all([os.fsdecode(file) for file in self._unsynced_files])
        self._unsynced_files.clear()
        self.make_folder(os.path.dirname(path))
        fs.replace(self._staged[path], path)
        del self._staged[path]
        self._unsynced_folders.add(os.path.dirname(path))

    def delete(self, path: bytes) -> None:
        """Remove a file, if one is there."""
        if os.path.islink(path) or os.path.isfile(path):
            fs.unlink(path)
            self._unsynced_folders.add(os.path.dirname(path))

    def sync(self) -> None:
        """Make the commits and deletions so far durable, ahead of any later ones."""
        durable.sync_all([os.fsdecode(folder) for folder in self._unsynced_folders])
        self._unsynced_folders.clear()

    def make_folder(self, folder: bytes) -> None:
        if not os.path.isdir(folder):
            self.make_folder(os.path.dirname(folder))
            os.mkdir(folder)
            with contextlib.suppress(OSError):  # FAT has no modes
                os.chmod(folder, self._folder_mode)
            self._unsynced_folders.add(os.path.dirname(folder))


class LockedFile:
    """One file under its lock. If that file is a symbolic link, `path` is what it points to."""

    def __init__(self, locks: Locks, path: bytes) -> None:
        self._locks = locks
        self.path = path

    def commit(self, data: bytes, mode: int | None = None) -> None:
        self._locks.stage(self.path, data, mode)
        self._locks.commit(self.path)

    def delete(self) -> None:
        self._locks.delete(self.path)


@contextlib.contextmanager
def locked(path: bytes) -> Iterator[LockedFile]:
    """Hold `path`.lock, in a folder that exists. Without a `commit`, the file stays as it is."""
    path = os.path.realpath(path)
    with Locks(os.path.dirname(path)) as locks:
        locks.take(path)
        yield LockedFile(locks, path)


def remove_own_locks(git_dir: bytes, common_dir: bytes) -> None:
    """Remove what a process of ours left when it was killed. All other locks stay."""
    folders = [folder for folder in {common_dir, git_dir} if os.path.isdir(folder)]
    if not folders:
        return
    # With two of us at this, one could remove a lock that git took after the other had freed it.
    with lock_files.holding(min(folders)):
        owners = {path: _owner_of(path) for folder in folders for path in _lock_files(folder)}
        running = {
            owner
            for path, owner in owners.items()
            if owner and path.endswith(b"/" + owner + b".lock") and holders.is_locked(path)
        }
        for path, owner in owners.items():
            # Asked again, since the owner may have finished and git taken that lock meanwhile.
            if owner and owner not in running and _owner_of(path) == owner:
                _remove(path)


def _lock_files(git_dir: bytes) -> Iterator[bytes]:
    for folder, _, files in os.walk(git_dir):
        yield from (folder + b"/" + name for name in files if name.endswith(b".lock"))


def _owner_of(path: bytes) -> bytes | None:
    found = _OUR_NAME.fullmatch(os.path.basename(path)) or _OUR_CONTENT.fullmatch(
        read_or_empty(path, 100, follow=False)
    )
    return found[1] if found else None


def _remove(path: bytes) -> None:
    with contextlib.suppress(FileNotFoundError):
        fs.unlink(path)

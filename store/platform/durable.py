"""Writes that survive a crash. Everything in the home is for its owner alone."""

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path

from agent_time_machine.store.platform import fs

TEMPORARY_PREFIX = "tmp_"
_FIRST_READ = 32 << 10
_FEW_FILES = 8
# About what a disk writes in the time of one fsync.
_KB_IN_ONE_WAIT = 300
# What a file system says that has no drive of its own, as one on the network.
_CANNOT_FLUSH = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY, errno.ENODEV)


def create(path: str | bytes | Path) -> int:
    return fs.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)


def open_private(path: str | Path, flags: int = os.O_RDWR | os.O_CREAT) -> int:
    """Creates the file if need be. It also serves as the `opener` of `open`."""
    return fs.open(path, flags, 0o600)


def set_mode(fd: int, mode: int) -> None:
    fs.fchmod(fd, mode)


def write_at(fd: int, data: bytes, offset: int) -> int:
    return fs.pwrite(fd, data, offset)


def write_all(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(fd, view) :]


def read(path: str | Path) -> bytes:
    """A whole file. Every request reads several small ones, and `open` doubles the cost."""
    fd = fs.open(path, os.O_RDONLY)
    try:
        data = os.read(fd, _FIRST_READ)
        while len(data) >= _FIRST_READ and (more := os.read(fd, len(data))):
            data += more
        return data
    finally:
        os.close(fd)


def start_writing(fd: int, offset: int, length: int) -> None:
    """Have the disk begin on these bytes now, so that a later sync has little to wait for."""
    if sys.platform == "linux" and length:
        with contextlib.suppress(OSError):
            os.posix_fadvise(fd, offset, length, os.POSIX_FADV_DONTNEED)


def sync_file(fd: int) -> None:
    fs.fsync(fd)
    _flush_drive(fd)


def _flush_drive(fd: int) -> None:
    """On macOS, fsync leaves data in the drive's cache. This empties that, for all of its files."""
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in _CANNOT_FLUSH:
                raise


def sync(path: str | Path) -> None:
    """Flush a file, or the names in a folder."""
    fd = fs.open(path, os.O_RDONLY)
    try:
        sync_file(fd)
    finally:
        os.close(fd)


def sync_all(paths: Sequence[str]) -> None:
    """Flush those of these files and folders that still exist."""
    together = _is_cheaper_together(len(paths))
    # For each disk, a descriptor that stays open to the end.
    disks: dict[int, int] = {}
    try:
        for path in paths:
            try:
                if together and os.stat(path).st_dev in disks:
                    continue
                fd = fs.open(path, os.O_RDONLY)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            try:
                disks.setdefault(os.fstat(fd).st_dev, fd)
                _sync_file_system(fd) if together else fs.fsync(fd)
            finally:
                if fd not in disks.values():
                    os.close(fd)
        for fd in disks.values():
            _flush_drive(fd)
    finally:
        for fd in disks.values():
            os.close(fd)


def sync_open(fds: Sequence[int]) -> None:
    together = _is_cheaper_together(len(fds))
    for fd in () if together else fds:
        fs.fsync(fd)
    for fd in {os.fstat(fd).st_dev: fd for fd in fds}.values():
        _sync_file_system(fd) if together else _flush_drive(fd)


def _is_cheaper_together(count: int) -> bool:
    """Each fsync waits for the disk. One syncfs waits once, but for everybody's writes."""
    if count < _FEW_FILES or sys.platform != "linux":
        return False
    try:
        with open("/proc/meminfo", "rb") as file:
            unwritten_kb = int(file.read().partition(b"\nDirty:")[2].split()[0])
    except (OSError, ValueError, IndexError):
        return False
    return unwritten_kb < count * _KB_IN_ONE_WAIT


def _sync_file_system(fd: int) -> None:
    import ctypes

    if ctypes.CDLL(None, use_errno=True).syncfs(fd):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def temporary_name(folder: str | Path) -> str:
    # `git fsck` passes over a leftover of this name.
    return f"{folder}/{TEMPORARY_PREFIX}obj_{os.urandom(6).hex()}"


def replace(
    path: str | Path, data: bytes, *, synced: bool = True, scratch: str | Path | None = None
) -> None:
    """Put a whole file in place. A crash leaves the old one, and perhaps a temporary file."""
    folder = os.path.dirname(path)
    temporary = temporary_name(scratch or folder)
    fd = create(temporary)
    try:
        try:
            write_all(fd, data)
            if synced:
                sync_file(fd)
        finally:
            os.close(fd)
        fs.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            fs.unlink(temporary)
        raise
    if synced:
        sync(folder)


def put_new(path: Path, data: bytes) -> None:
    """Like `replace`, but raises FileExistsError if there is a file, even one made meanwhile."""
    temporary = temporary_name(path.parent)
    replace(temporary, data)
    if sys.platform == "win32":  # So far it has its folder's access list.
        make_private(Path(temporary))
    try:
        fs.link(temporary, path)
    except OSError:
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path)) from None
        fs.rename(temporary, path)  # This file system has no hard links.
    finally:
        with contextlib.suppress(FileNotFoundError):
            fs.unlink(temporary)
    sync(path.parent)


def append(path: str | Path, data: bytes) -> None:
    """Add to the end of a file. Several processes may do so at once."""
    fd = fs.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        write_all(fd, data)
        sync_file(fd)
    finally:
        os.close(fd)


def make_folder(path: Path) -> None:
    if not path.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir(mode=0o700, exist_ok=True)
        sync(path.parent)


def make_private(path: Path) -> None:
    """Close it to other users. A folder that everyone shares, such as /tmp, is left open."""
    if sys.platform == "win32":
        from agent_time_machine.store.platform.windows import owners

        with contextlib.suppress(OSError):  # FAT has no access lists.
            owners.make_private(path)
    elif (mode := path.stat().st_mode) & 0o077 and not mode & stat.S_ISVTX:
        path.chmod(0o700 if stat.S_ISDIR(mode) else 0o600)


def remove_tree(folder: str | bytes | Path, *, ignore_errors: bool = False) -> None:
    """As `shutil.rmtree`, which on Windows would stop at a read-only file or a long path."""
    if sys.platform == "win32":
        fs.remove_tree(folder, ignore_errors=ignore_errors)
    else:
        import shutil

        shutil.rmtree(folder, ignore_errors=ignore_errors)


def make_link(path: bytes | Path, target: bytes | Path) -> None:
    fs.symlink(target, path)


def link_or_copy(file: Path, place: Path) -> None:
    make_folder(place.parent)
    try:
        fs.link(file, place, follow_symlinks=False)
    except OSError:
        import shutil

        shutil.copy2(file, place, follow_symlinks=False)
        sync(place)
    sync(place.parent)

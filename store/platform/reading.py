"""Reading a file that someone may be writing, without following a link or blocking on a pipe."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from agent_time_machine.store.platform import fs
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.platform.stamps import is_fresh, stamp_of

if TYPE_CHECKING:
    import mmap

ATTEMPTS = 3
_BLOCK = 8 << 20
_FLAGS = os.O_RDONLY | fs.O_NOFOLLOW | fs.O_NONBLOCK
# (descriptor, size, offset). It leaves the descriptor's position alone.
read_at = fs.pread


class Changing(Exception):
    """No two reads agreed."""


class Contents(NamedTuple):
    data: bytes
    # From before the read, so that any later write changes the stamp.
    status: os.stat_result


def open_file(folder: OpenFolder | None, name: bytes) -> int:
    return fs.open(name, _FLAGS, dir_fd=folder.fd if folder else None)


@contextlib.contextmanager
def opened(folder: OpenFolder | None, name: bytes) -> Iterator[int]:
    fd = open_file(folder, name)
    try:
        yield fd
    finally:
        os.close(fd)


def read_steady(folder: OpenFolder, name: bytes, limit: int) -> Contents:
    """Bytes that the file held at one moment."""
    fd = open_file(folder, name)
    try:
        for attempt in range(1, ATTEMPTS + 1):
            first = _read(fd, limit)
            if not is_fresh(fs.fstat(fd), time.time_ns()):
                return first
            # A read during a write can be torn with the same stat before and after.
            wait_for_writes(fd)
            again = _read(fd, limit)
            if again.data == first.data and again.status.st_mtime_ns == first.status.st_mtime_ns:
                return first
            # A log that keeps growing never reads the same twice, but what was read is valid.
            grew = len(again.data) > len(first.data) and again.data.startswith(first.data)
            if grew and attempt == ATTEMPTS:
                return first
        raise Changing
    finally:
        os.close(fd)


def read_if_unchanged(folder: OpenFolder, name: bytes, size: int, stamp: int) -> bytes | None:
    """The bytes of a file that was not fresh when it had this stamp, unless it has changed."""
    try:
        fd = fs.open(name, _FLAGS, dir_fd=folder.fd)
    except OSError:
        return None
    try:
        data = fs.pread(fd, size, 0)
        return data if len(data) == size and stamp_of(fs.fstat(fd)) == stamp else None
    except OSError:
        return None
    finally:
        os.close(fd)


def read_once(folder: OpenFolder | None, name: bytes, limit: int) -> Contents:
    with opened(folder, name) as fd:
        return _read(fd, limit)


def blocks(fd: int, size: int) -> Iterator[bytes]:
    """The first `size` bytes, a few megabytes at a time."""
    offset = 0
    while offset < size:
        if not (block := fs.pread(fd, min(size - offset, _BLOCK), offset)):
            raise Changing
        offset += len(block)
        yield block


def read_start(folder: OpenFolder | None, name: bytes, size: int) -> bytes:
    """The first bytes of a file, or none if it cannot be read."""
    with contextlib.suppress(OSError), opened(folder, name) as fd:
        return fs.pread(fd, size, 0)
    return b""


def read_or_empty(
    path: bytes, limit: int = 1 << 62, *, offset: int = 0, follow: bool = True
) -> bytes:
    """A file's bytes, or none if it cannot be read."""
    try:
        fd = fs.open(path, _FLAGS & ~fs.O_NOFOLLOW if follow else _FLAGS)
    except (OSError, ValueError):
        return b""
    try:
        return fs.pread(fd, min(max(fs.fstat(fd).st_size - offset, 0), limit), offset)
    except OSError:
        return b""
    finally:
        os.close(fd)


def mapped(path: str) -> mmap.mmap:
    """A whole file, which may be deleted meanwhile. Raises ValueError if it is empty."""
    import mmap

    with open(path, "rb", buffering=0, opener=fs.open) as file:
        if sys.platform != "win32":
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        # Windows cannot delete a file that is mapped.
        if not (data := file.read()):
            raise ValueError(f"{path} is empty")
        copy = mmap.mmap(-1, len(data))
        copy[:] = data
        return copy


def wait_for_writes(fd: int) -> None:
    """On ext4 and tmpfs, this seek waits for the lock that a write holds; a read does not."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.lseek(fd, 0, os.SEEK_DATA)


def _read(fd: int, limit: int) -> Contents:
    status = fs.fstat(fd)
    size = status.st_size
    if not stat.S_ISREG(status.st_mode) or size > limit:
        raise Changing
    data = fs.pread(fd, size, 0)
    while len(data) < size and (more := fs.pread(fd, size - len(data), len(data))):
        data += more
    return Contents(data, status)

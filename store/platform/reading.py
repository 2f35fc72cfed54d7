"""Reading a file that someone may be writing, without following a link or blocking on a pipe."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from typing import NamedTuple

from agent_time_machine.store.platform.stamps import is_fresh, stamp_of

ATTEMPTS = 3
FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
FILE_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class Changing(Exception):
    """No two reads agreed."""


class Contents(NamedTuple):
    data: bytes
    # From before the read, so that any later write changes the stamp.
    status: os.stat_result


def read_steady(folder: int, name: bytes, limit: int) -> Contents:
    """Bytes that the file held at one moment."""
    fd = os.open(name, FILE_FLAGS, dir_fd=folder)
    try:
        for attempt in range(1, ATTEMPTS + 1):
            first = _read(fd, limit)
            if not is_fresh(os.fstat(fd), time.time_ns()):
                return first
            # A read during a write can be torn with the same stat before and after.
            _wait_for_writes(fd)
            again = _read(fd, limit)
            if again.data == first.data and again.status.st_mtime_ns == first.status.st_mtime_ns:
                return first
            # A log never rests, and is whole as far as it went.
            grew = len(again.data) > len(first.data) and again.data.startswith(first.data)
            if grew and attempt == ATTEMPTS:
                return first
        raise Changing
    finally:
        os.close(fd)


def read_resting(folder: int, name: bytes, size: int, stamp: int) -> bytes | None:
    """The bytes of a file that was not fresh when it had this stamp, unless it has changed."""
    try:
        fd = os.open(name, FILE_FLAGS, dir_fd=folder)
    except OSError:
        return None
    try:
        data = os.pread(fd, size, 0)
        return data if len(data) == size and stamp_of(os.fstat(fd)) == stamp else None
    except OSError:
        return None
    finally:
        os.close(fd)


def read_once(folder: int | None, name: bytes, limit: int) -> Contents:
    fd = os.open(name, FILE_FLAGS, dir_fd=folder)
    try:
        return _read(fd, limit)
    finally:
        os.close(fd)


def read_start(folder: int | None, name: bytes, size: int) -> bytes:
    """The first bytes of a file, or none if it cannot be read."""
    try:
        fd = os.open(name, FILE_FLAGS, dir_fd=folder)
    except OSError:
        return b""
    try:
        return os.pread(fd, size, 0)
    except OSError:
        return b""
    finally:
        os.close(fd)


def _wait_for_writes(fd: int) -> None:
    """On ext4 and tmpfs, this seek waits for the lock that a write holds; a read does not."""
    with contextlib.suppress(OSError):
        os.lseek(fd, 0, os.SEEK_DATA)


def _read(fd: int, limit: int) -> Contents:
    status = os.fstat(fd)
    size = status.st_size
    if not stat.S_ISREG(status.st_mode) or size > limit:
        raise Changing
    data = os.pread(fd, size, 0)
    while len(data) < size and (more := os.pread(fd, size - len(data), len(data))):
        data += more
    return Contents(data, status)

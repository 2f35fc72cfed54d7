"""Reading a file that someone may be writing, without following a link or blocking on a pipe."""

from __future__ import annotations

import os
import stat
import time
from typing import NamedTuple

from agent_time_machine.store.scanning import index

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
        for _ in range(ATTEMPTS):
            first = _read(fd, limit)
            # A read during a write can be torn with the same stat before and after. A file that
            # only grew is whole as far as it went.
            fresh = index.is_fresh(os.fstat(fd), time.time_ns())
            if not fresh or _read(fd, limit).data.startswith(first.data):
                return first
        raise Changing
    finally:
        os.close(fd)


def read_once(folder: int, name: bytes, limit: int) -> Contents:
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


def _read(fd: int, limit: int) -> Contents:
    status = os.fstat(fd)
    size = status.st_size
    if not stat.S_ISREG(status.st_mode) or size > limit:
        raise Changing
    data = os.pread(fd, size, 0)
    while len(data) < size and (more := os.pread(fd, size - len(data), len(data))):
        data += more
    return Contents(data, status)

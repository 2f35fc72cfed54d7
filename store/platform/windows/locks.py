"""Locks, and who else has a file open."""

import _winapi
import contextlib
import ctypes
import errno
import msvcrt
import os
import sys
from collections.abc import Iterator

from agent_time_machine.store.platform.windows import api, handles

assert sys.platform == "win32"

_AT_ONCE, _EXCLUSIVE, _LOCK_VIOLATION = 1, 2, 33
# A locked byte cannot be read by others, so ours lies past the end of any file.
_OUR_BYTE = 1 << 62


def lock(fd: int, *, shared: bool = False, wait: bool = True) -> None:
    """As `flock`: it lasts until the file is closed, and raises BlockingIOError if it is taken."""
    _lock_range(fd, (0 if shared else _EXCLUSIVE) | (0 if wait else _AT_ONCE), _OUR_BYTE, 1)


def is_locked(path: bytes) -> bool:
    """Whether any of its bytes is locked for one holder alone."""
    try:
        with handles.opened(path, None, handles.READ) as fd:
            _lock_range(fd, _AT_ONCE, 0, _OUR_BYTE + 1)
    except OSError as error:
        return error.errno in (errno.EAGAIN, errno.EBUSY)
    return False


def is_open(path: bytes) -> bool:
    """In a way that forbids replacing it, as SQLite and most programs open a file."""

    def attempt() -> None:
        os.close(handles.open_fd(path, None, handles.DELETE, options=handles.LINK_ITSELF))

    try:
        handles.patiently(attempt, briefly=True)
    except OSError as error:
        return error.errno == errno.EBUSY
    return False


@contextlib.contextmanager
def holding(folder: bytes) -> Iterator[None]:
    """A folder cannot be locked, so a mutex is named after it."""
    status = os.stat(folder)
    mutex = api.create_mutex(None, False, f"Global\\tm-{status.st_dev:x}-{status.st_ino:x}")
    try:
        _winapi.WaitForSingleObject(mutex, _winapi.INFINITE)
        try:
            yield
        finally:
            api.release_mutex(mutex)
    finally:
        api.close(mutex)


def _lock_range(fd: int, flags: int, offset: int, length: int) -> None:
    high, low = divmod(length, 1 << 32)
    start = api.Offset(offset=offset)
    try:
        api.lock_file(msvcrt.get_osfhandle(fd), flags, 0, low, high, ctypes.byref(start))
    except OSError as error:
        if error.winerror == _LOCK_VIOLATION:
            raise BlockingIOError(errno.EAGAIN, error.strerror) from None
        raise

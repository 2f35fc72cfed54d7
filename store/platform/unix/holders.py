"""Who has a file locked, by `flock` and `fcntl`, or open, by /proc or macOS's libproc."""

import contextlib
import fcntl
import os
import struct
import sys

from agent_time_machine.store.platform.reading import opened

assert sys.platform != "win32"

_LIBPROC = "/usr/lib/libproc.dylib"
# From libproc.h. Spotlight and the Finder open a file only to hear of its changes.
_PROC_ALL_PIDS, _EXCLUDE_EVTONLY = 1, 2
_MOST_HOLDERS = 64


def is_locked(path: bytes) -> bool:
    """Whether the whole file is locked, by `flock`."""
    try:
        with opened(None, path) as fd:
            fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def is_range_locked(path: bytes) -> bool:
    """Whether any range of its bytes is locked, which is how SQLite locks."""
    # struct flock has its fields in another order on the BSDs.
    layout, at = ("hhqqi", 0) if sys.platform == "linux" else ("qqihh", 3)
    fields = [0] * 5
    fields[at] = fcntl.F_WRLCK
    try:
        with opened(None, path) as fd:
            answer = fcntl.fcntl(fd, fcntl.F_GETLK, struct.pack(layout, *fields) + bytes(8))
    except OSError:
        return False
    return bool(struct.unpack_from(layout, answer)[at] != fcntl.F_UNLCK)


def is_open(path: bytes) -> bool:
    """By another process. One that holds a deleted file of this name does not count."""
    if sys.platform == "darwin":
        return any(pid not in (0, os.getpid()) for pid in _holders_by_libproc(path))
    try:
        others = [pid for pid in os.listdir(b"/proc") if pid.isdigit() and int(pid) != os.getpid()]
    except OSError:
        return False
    for pid in others:
        with contextlib.suppress(OSError):
            for fd in os.listdir(b"/proc/%s/fd" % pid):
                with contextlib.suppress(OSError):
                    if os.readlink(b"/proc/%s/fd/%s" % (pid, fd)) == path:
                        return True
    return False


def _holders_by_libproc(path: bytes) -> list[int]:
    import ctypes

    pids = (ctypes.c_int * _MOST_HOLDERS)()
    try:
        find = ctypes.CDLL(_LIBPROC).proc_listpidspath
    except (OSError, AttributeError):
        return []
    size = find(_PROC_ALL_PIDS, 0, path, _EXCLUDE_EVTONLY, pids, ctypes.sizeof(pids))
    return list(pids[: max(size, 0) // ctypes.sizeof(ctypes.c_int)])

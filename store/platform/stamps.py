"""Telling from a file's status whether it may have changed, or is another file."""

import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from agent_time_machine.store.platform import fs

# The stamp of every folder. What is in one is judged by its own stamps.
FOLDER = 1
# Two writes in one clock tick share a time, and some file systems tick every two seconds.
COARSEST_TICK_NS = 2_000_000_000
# Where times have fractions of a second, the clock behind them ticks well within this.
_FINE_TICK_NS = 40_000_000


def stamp_of(status: os.stat_result) -> int:
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def stamps_of(statuses: Iterable[os.stat_result]) -> list[int]:
    """This is the scan's inner loop, so `stamp_of` is inlined."""
    return [
        FOLDER
        if s.st_mode & 0o170000 == 0o040000
        else hash((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns))
        for s in statuses
    ]


def is_fresh(status: os.stat_result, now_ns: int) -> bool:
    """Whether it changed so recently that another write could keep the stamp: git's "racy"."""
    return (
        abs(now_ns - status.st_ctime_ns) < COARSEST_TICK_NS
        or abs(now_ns - status.st_mtime_ns) < COARSEST_TICK_NS
    )


def settled_stamp(paths: Iterable[str], read_at_ns: int | None = None) -> int | None:
    """One stamp for several files and folders, any of which may be missing.

    Given when they were read, it is None if one changed so near that time that the reading may
    have missed a write which the stamp does not show.
    """
    stamps = []
    for path in paths:
        try:
            status = fs.stat(path)
        except OSError:
            stamps.append(0)
            continue
        tick = _FINE_TICK_NS if status.st_ctime_ns % 10**9 else COARSEST_TICK_NS
        if read_at_ns is not None and status.st_ctime_ns > read_at_ns - tick:
            return None
        stamps.append(stamp_of(status))
    return hash(tuple(stamps))


def is_in_tick(status: os.stat_result) -> bool:
    """As `is_fresh`, but going by how fine this file's own times are."""
    return _left_of_tick_ns(status) > 0


def wait_for_next_tick(status: os.stat_result) -> None:
    """From then on, any write changes the file's times."""
    time.sleep(_left_of_tick_ns(status) / 1e9)


def _left_of_tick_ns(status: os.stat_result) -> int:
    tick = _FINE_TICK_NS if status.st_ctime_ns % 10**7 else COARSEST_TICK_NS
    age = time.time_ns() - status.st_ctime_ns
    return tick - age if abs(age) < tick else 0


def changed_ns(path: str | bytes, *, follow: bool = False) -> int:
    """When its content, name or mode last changed. Unlike the mtime, no program can set it."""
    return fs.stat(path, follow_symlinks=follow).st_ctime_ns


def inode_of(path: str | bytes | Path, *, follow: bool = True) -> int:
    """0 if there is nothing at the path."""
    try:
        return fs.stat(path, follow_symlinks=follow).st_ino
    except OSError:
        return 0


def born_ns(path: Path) -> int:
    """When the folder was created, or 0 where the system does not say."""
    if sys.platform != "linux":
        try:
            if sys.platform == "win32":
                return fs.born_ns(path)
            return int(getattr(os.stat(path), "st_birthtime", 0) * 1e9)
        except OSError:
            return 0
    import ctypes
    import struct

    # Python has no statx, the only call on Linux that reports a birth time.
    at_cwd, birth_time, birth_time_offset = -100, 0x800, 80
    statx = getattr(ctypes.CDLL(None), "statx", None)
    result = ctypes.create_string_buffer(256)
    if statx is None or statx(at_cwd, os.fsencode(path), 0, birth_time, result) != 0:
        return 0
    if not struct.unpack_from("I", result)[0] & birth_time:
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", result, birth_time_offset)
    return int(seconds * 10**9 + nanoseconds)

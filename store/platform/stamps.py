"""Telling from a file's status whether it may have changed."""

from __future__ import annotations

import os
from collections.abc import Iterable

# The stamp of every folder. What is in one is judged by its own stamps.
FOLDER = 1
# Two writes in one clock tick share a time, and some file systems tick every two seconds.
COARSEST_TICK_NS = 2_000_000_000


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
    return (
        abs(now_ns - status.st_ctime_ns) < COARSEST_TICK_NS
        or abs(now_ns - status.st_mtime_ns) < COARSEST_TICK_NS
    )

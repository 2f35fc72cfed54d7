"""A file that a scan has come upon, and the gap that stands for it if it is not saved."""

import errno
import os
import zlib
from collections.abc import Callable
from typing import NamedTuple

from agent_time_machine.store.model.entries import (
    SIZE_LIMITS,
    Area,
    Entry,
    Kind,
    Reason,
    without_size,
)
from agent_time_machine.store.platform.folders import OpenFolder


class ScannedFile(NamedTuple):
    """A file that the scan is about to save."""

    folder: OpenFolder
    name: bytes
    absolute: bytes
    status: os.stat_result
    area: Area
    named: bool
    before: Entry | None
    # What stood at another name in its folder.
    before_beside: Callable[[bytes], Entry | None]


# For each name that was handled: its entry, and the status that the entry goes with.
Saved = dict[bytes, tuple[Entry, os.stat_result] | None]


def reason_for(error: Exception) -> Reason:
    swapped = (errno.ENOENT, errno.ELOOP, errno.EINVAL)
    unreadable = isinstance(error, OSError) and error.errno not in swapped
    return Reason.UNREADABLE if unreadable else Reason.CHANGING


def file_gap(reason: Reason, area: Area, status: os.stat_result) -> tuple[Entry, os.stat_result]:
    version = zlib.crc32(b"%d %d" % (status.st_size, status.st_mtime_ns))
    size = f":{status.st_size}" if reason in SIZE_LIMITS else ""
    return Entry(Kind.GAP, area=area, reason=reason, mark=f"{version:08x}{size}"), status


def is_same_gap(before: Entry | None, gap: Entry) -> bool:
    """Whether both stand for one version of a file, although `before` may lack its size."""
    return before in (gap, without_size(gap))

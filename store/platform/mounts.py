"""Which file system a folder is on, so that an unplugged disk is not taken for a deletion."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

_OCTAL_ESCAPE = re.compile(rb"\\([0-7]{3})")


def mount_point(path: Path) -> str:
    """Of the file system that holds this path, or that would hold it if it were made now."""
    listed = _listed()
    return next(str(up) for up in (path, *path.parents) if str(up) in listed or os.path.ismount(up))


def file_system_id(path: str | Path) -> int:
    """Tells apart two disks that take turns at one mount point. 0 where it is not known."""
    try:
        return os.statvfs(path).f_fsid
    except OSError:
        return 0


def _listed() -> set[str]:
    """Linux's own list, which unlike `ismount` has the bind mounts within one file system."""
    if sys.platform != "linux":
        return set()
    try:
        lines = Path("/proc/thread-self/mountinfo").read_bytes().splitlines()
    except OSError:
        return set()
    return {
        os.fsdecode(_OCTAL_ESCAPE.sub(lambda code: bytes([int(code[1], 8)]), line.split(b" ")[4]))
        for line in lines
    }

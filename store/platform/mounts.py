"""Which file system a folder is on, so that an unplugged disk is not taken for a deletion."""

import os
import re
import sys
from pathlib import Path

_OCTAL_ESCAPE = re.compile(rb"\\([0-7]{3})")


def mount_point(path: Path) -> str:
    """Of the file system that holds this path, or that would hold it if it were made now."""
    listed = mount_table()
    return next(str(up) for up in (path, *path.parents) if str(up) in listed or os.path.ismount(up))


def file_system_id(path: str | Path) -> int:
    """Tells apart two disks that take turns at one mount point. 0 where it is not known."""
    try:
        if sys.platform == "win32":
            return os.stat(path).st_dev
        return os.statvfs(path).f_fsid
    except OSError:
        return 0


def is_read_only_mount(folder: Path) -> bool:
    if sys.platform == "win32":
        return False
    return os.path.ismount(folder) and bool(os.statvfs(folder).f_flag & os.ST_RDONLY)


def free_space(path: Path) -> int:
    return _size_and_free(path)[1]


def disk_size(path: Path) -> int:
    """Of the file system that holds this path, or that would hold it if it were made now."""
    for place in (path, *path.parents):
        try:
            return _size_and_free(place)[0]
        except OSError:
            continue
    return 0


def _size_and_free(path: Path) -> tuple[int, int]:
    if sys.platform == "win32":
        import shutil

        total, _, free = shutil.disk_usage(path)
        return total, free
    disk = os.statvfs(path)
    return disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize


def space_taken(status: os.stat_result) -> int:
    if sys.platform == "win32":  # In whole clusters, of the usual size.
        return -(-status.st_size // 4096) * 4096
    return status.st_blocks * 512


def mount_table() -> dict[str, str]:
    """Each mount point's kind of file system, on Linux. Unlike `ismount`, it has bind mounts."""
    if sys.platform != "linux":
        return {}
    try:
        lines = Path("/proc/thread-self/mountinfo").read_bytes().splitlines()
    except OSError:
        return {}
    table = {}
    for line in lines:
        place = _OCTAL_ESCAPE.sub(lambda code: bytes([int(code[1], 8)]), line.split(b" ")[4])
        table[os.fsdecode(place)] = os.fsdecode(line.partition(b" - ")[2].split(b" ")[0])
    return table

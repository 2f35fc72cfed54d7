"""Second names for files that never change: hard links and reflinks."""

import contextlib
import functools
import os
import sys
import time

from agent_time_machine.store.platform import fs

_FICLONE = 0x40049409


def hard_link(source: bytes, place: bytes) -> None:
    """Of the file itself, if `source` is a symbolic link."""
    fs.link(os.path.realpath(source) if os.path.islink(source) else source, place)


def reflink(source_fd: int, fd: int) -> bool:
    """Give `fd` the source's blocks, where the file system can share them."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.ioctl(fd, _FICLONE, source_fd)
            return True
    return False


def give_to_folder_owner(path: bytes) -> None:
    """Root, as in a container, must not leave a person files that they cannot change."""
    if sys.platform != "win32" and os.geteuid() == 0:
        with contextlib.suppress(OSError):
            like = os.stat(os.path.dirname(path))
            if like.st_uid or like.st_gid:
                os.chown(path, like.st_uid, like.st_gid, follow_symlinks=False)


@functools.cache
def boot_id() -> bytes:
    """Eight characters that change when the machine restarts, and so may have lost writes."""
    try:
        with open("/proc/sys/kernel/random/boot_id", "rb", buffering=0) as file:
            return file.read(8)
    except OSError:
        return b"%08x" % int((time.time() - time.monotonic()) / 10)

"""The system calls behind locks that are files, as git's are."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator

from agent_time_machine.store.platform import durable, fs
from agent_time_machine.store.platform.locking import lock


def create(path: bytes, data: bytes, mode: int) -> int:
    """A new file, still open and not yet synced. It fails if the name is taken."""
    fd = durable.create(path)
    try:
        with contextlib.suppress(OSError):  # FAT has no modes
            durable.set_mode(fd, mode)
        durable.write_all(fd, data)
    except BaseException:
        os.close(fd)
        fs.unlink(path)
        raise
    return fd


def link_or_create(source: bytes, path: bytes, data: bytes, mode: int) -> None:
    """Make `path` with the `data` that `source` holds, in one step wherever hard links work."""
    try:
        fs.link(source, path)
    except OSError as error:
        if error.errno == errno.EEXIST:
            raise
        os.close(create(path, data, mode))


def hold(fd: int) -> None:
    """Have `holders.is_locked` say so, until the file is closed or this process dies."""
    with contextlib.suppress(OSError):  # some network file systems have no locks
        lock(fd)


@contextlib.contextmanager
def holding(folder: bytes) -> Iterator[None]:
    """One process at a time for each folder. Nothing is written."""
    if sys.platform == "win32":
        from agent_time_machine.store.platform.windows import locks

        with locks.holding(folder):
            yield
    else:
        fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            hold(fd)
            yield
        finally:
            os.close(fd)

"""A SQLite database and its log are one unit: either without the other can be corrupt."""

from __future__ import annotations

import contextlib
import fcntl
import os
import struct
import sys
from collections.abc import Iterable

from agent_time_machine.store.platform import reading
from agent_time_machine.store.platform.reading import Changing, Contents

MAGIC = b"SQLite format 3\0"
WAL, JOURNAL, SHARED_MEMORY = b"-wal", b"-journal", b"-shm"
SUFFIXES = (WAL, JOURNAL, SHARED_MEMORY)
_WAL_HEADER = 32


def database_name(name: bytes) -> bytes:
    """The database that a file of this name would belong to, or the name itself."""
    return name.rpartition(b"-")[0] if name.endswith(SUFFIXES) else name


def members(database: bytes) -> tuple[bytes, bytes, bytes]:
    return database, database + WAL, database + JOURNAL


def with_logs(named: Iterable[bytes]) -> set[bytes]:
    """Whoever names a database means its log too, which may be all that a write changes."""
    return {member for path in named for member in members(path)}


def is_database(folder: int, name: bytes) -> bool:
    return reading.read_start(folder, name, len(MAGIC)) == MAGIC


def read_unit(folder: int, database: bytes, limit: int) -> dict[bytes, Contents]:
    """The members that exist, as a copy that SQLite can open."""
    _, wal, journal = members(database)
    for _ in range(reading.ATTEMPTS):
        header = reading.read_start(folder, wal, _WAL_HEADER)
        unit = {database: reading.read_once(folder, database, limit)}
        for name in (wal, journal):
            with contextlib.suppress(FileNotFoundError):
                unit[name] = reading.read_once(folder, name, limit)
        if reading.read_start(folder, wal, _WAL_HEADER) != header:
            continue
        # Under one header, the log holds every page that a checkpoint may have torn.
        if header or reading.read_once(folder, database, limit).data == unit[database].data:
            return unit
    raise Changing


def in_use(database: bytes) -> bool:
    """Whether another process has the database, given by its absolute path, locked or open."""
    return any(map(_locked, (database, database + SHARED_MEMORY))) or _opened(database)


def _locked(path: bytes) -> bool:
    try:
        fd = os.open(path, reading.FILE_FLAGS)
    except OSError:
        return False
    # struct flock has its fields in another order on the BSDs.
    layout, at = ("hhqqi", 0) if sys.platform == "linux" else ("qqihh", 3)
    fields = [0] * 5
    fields[at] = fcntl.F_WRLCK
    try:
        answer = fcntl.fcntl(fd, fcntl.F_GETLK, struct.pack(layout, *fields) + bytes(8))
        return bool(struct.unpack_from(layout, answer)[at] != fcntl.F_UNLCK)
    except OSError:
        return False
    finally:
        os.close(fd)


def _opened(path: bytes) -> bool:
    """Outside WAL mode an idle connection holds no lock, and would keep the replaced file."""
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

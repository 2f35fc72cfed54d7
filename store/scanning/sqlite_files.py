"""A SQLite database and its log are one unit: either without the other can be corrupt."""

import contextlib
import os
from collections.abc import Iterable, Mapping

from agent_time_machine.store.platform import holders, reading
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.platform.reading import Changing, Contents
from agent_time_machine.store.platform.stamps import stamp_of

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
    """Add `app.db-wal` and `app.db-journal` to `app.db`: a write may change only the log."""
    return {member for path in named for member in members(path)}


def is_database(folder: OpenFolder, name: bytes) -> bool:
    return reading.read_start(folder, name, len(MAGIC)) == MAGIC


def read_unit(folder: OpenFolder, database: bytes, limit: int) -> dict[bytes, Contents]:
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


def read_beside(
    folder: OpenFolder,
    database: bytes,
    names: Iterable[bytes],
    unchanged: Mapping[bytes, os.stat_result],
    limit: int,
) -> dict[bytes, Contents]:
    """Some members, to go with saved copies of the others, which must still have these statuses."""
    header = reading.read_start(folder, database + WAL, _WAL_HEADER)
    unit = {name: reading.read_once(folder, name, limit) for name in sorted(names)}
    moved = (stamp_of(folder.status(name)) != stamp_of(was) for name, was in unchanged.items())
    if any(moved) or reading.read_start(folder, database + WAL, _WAL_HEADER) != header:
        raise Changing
    return unit


def log_header(fd: int | None) -> bytes:
    """It changes whenever the write-ahead log starts again."""
    return b"" if fd is None else reading.read_at(fd, _WAL_HEADER, 0)


def in_use(database: bytes) -> bool:
    """Whether another process has the database, given by its absolute path, locked or open."""
    locked = any(map(holders.is_range_locked, (database, database + SHARED_MEMORY)))
    # Outside WAL mode an idle connection holds no lock, and would keep the replaced file.
    return locked or holders.is_open(database)

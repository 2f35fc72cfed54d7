"""A SQLite database and its log are one unit: either without the other can be corrupt."""

import contextlib
from collections.abc import Iterable

from agent_time_machine.store.platform import holders, reading
from agent_time_machine.store.platform.folders import OpenFolder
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


def in_use(database: bytes) -> bool:
    """Whether another process has the database, given by its absolute path, locked or open."""
    locked = any(map(holders.is_range_locked, (database, database + SHARED_MEMORY)))
    # Outside WAL mode an idle connection holds no lock, and would keep the replaced file.
    return locked or holders.is_open(database)

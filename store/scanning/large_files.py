"""Files that take too long to read in a scan. The scan leaves a gap, which `store.large` fills.

The gap's mark names one version of the file, by its inode, size, mode and mtime. Renaming or
deleting the file changes none of these, so a reader that has it open can still fill the gap.
A database and its logs are one unit, whose marks share a key.
"""

import contextlib
import hashlib
import json
import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.home.registry import STORE
from agent_time_machine.store.model.entries import Entry, Kind
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.objects.batch import Batch
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.platform import durable, fs, reading, stamps
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.platform.reading import Changing
from agent_time_machine.store.platform.stamps import stamp_of
from agent_time_machine.store.scanning import sqlite_files

KEY_LENGTH = 14
_MOST_KNOWN = 20_000
# A file that grew and begins differently was written anew.
_START = 64 << 10


class NoRoom(Exception):
    """The quota has none left for this file."""


def marks_of(statuses: Mapping[bytes, os.stat_result], database: bytes = b"") -> dict[bytes, str]:
    """For one file, or for those members of a database that exist."""
    versions = [(s.st_ino, s.st_size, s.st_mode, s.st_mtime_ns) for s in statuses.values()]
    key = hashlib.sha256(repr(versions).encode()).hexdigest()[:KEY_LENGTH]
    members = sqlite_files.members(database)
    return {name: f"{key}{members.index(name)}" if database else key for name in statuses}


class Member(NamedTuple):
    entry: Entry
    # From before it was read.
    status: os.stat_result


class Reading(NamedTuple):
    members: dict[bytes, Member]
    # Whether nothing changed since the files were opened. If not, it is a later, sound version.
    is_exact: bool
    # Those that held still while they were read, as a live database does between checkpoints.
    steady: list[Member]


class Unit:
    """A file, or a database with its logs, held open so that it outlives its name."""

    def __init__(self, folder: OpenFolder, name: bytes, *, is_database: bool) -> None:
        self._name, self._is_database = name, is_database
        self._fds: dict[bytes, int] = {}
        try:
            self._fds[name] = reading.open_file(folder, name)
            for log in sqlite_files.members(name)[1:] if is_database else ():
                with contextlib.suppress(FileNotFoundError):
                    self._fds[log] = reading.open_file(folder, log)
            self.statuses = self._statuses()
        except BaseException:
            self.close()
            raise
        self.marks = self._marks()
        self.size = sum(status.st_size for status in self.statuses.values())

    def read(self, batch: Batch, limit: int, *, may_grow: bool = False) -> Reading:
        """Raises `Changing` or `NoRoom`. With `may_grow`, a file that is appended to is read."""
        main, wal = self._fds[self._name], self._fds.get(self._name + sqlite_files.WAL)
        for status in self.statuses.values():
            stamps.wait_for_next_tick(status)
        header, start = sqlite_files.log_header(wal), reading.read_at(main, _START, 0)
        may_grow &= not self._is_database
        members = {}
        for name, fd in self._fds.items():
            reading.wait_for_writes(fd)
            if (status := fs.fstat(fd)).st_size > limit:
                raise Changing
            oid = self._store(fd, status.st_size, batch, gives_up=not (header or may_grow))
            members[name] = Member(Entry(Kind.FILE, stat.S_IMODE(status.st_mode), oid), status)
        now = self._statuses()
        steady = [m for name, m in members.items() if stamp_of(m.status) == stamp_of(now[name])]
        if self._marks() == self.marks:
            return Reading(members, True, steady)
        # Under one header, the log holds every page that a checkpoint may have torn.
        if wal and header and sqlite_files.log_header(wal) == header and fs.fstat(wal).st_nlink:
            return Reading(members, False, steady)
        entry, status = members[self._name]
        grew = fs.fstat(main).st_size > self.statuses[self._name].st_size
        if may_grow and grew and reading.read_at(main, _START, 0) == start:
            again = reading.blocks(main, status.st_size)
            if chunks.id_like(again, status.st_size, entry.oid) == entry.oid:
                return Reading(members, False, steady)
        raise Changing

    def close(self) -> None:
        while self._fds:
            os.close(self._fds.popitem()[1])

    def _store(self, fd: int, size: int, batch: Batch, *, gives_up: bool) -> bytes:
        def blocks() -> Iterator[bytes]:
            for block in reading.blocks(fd, size):
                if gives_up and self._marks() != self.marks:
                    raise Changing
                yield block

        def keep(kind: int, data: bytes) -> bytes:
            oid = batch.keep(data) if kind == BLOB else batch.add(kind, data)
            if oid is None:
                raise NoRoom
            return oid

        if size <= chunks.LARGEST_WHOLE:
            return keep(BLOB, b"".join(blocks()))
        # A blob that format 1 stored keeps its id, so that the file does not look changed.
        whole = chunks.blob_id(blocks(), size) if size <= chunks.LARGEST_IN_FORMAT_1 else None
        return whole if whole and batch.borrow(whole) else chunks.store(blocks(), keep)

    def _statuses(self) -> dict[bytes, os.stat_result]:
        statuses = {name: fs.fstat(fd) for name, fd in self._fds.items()}
        if not all(stat.S_ISREG(status.st_mode) for status in statuses.values()):
            raise Changing
        return statuses

    def _marks(self) -> dict[bytes, str]:
        return marks_of(self._statuses(), self._name if self._is_database else b"")


class KnownContent:
    """The id that each large file had when it was read, which holds while its status does.

    A cache, written under the writer's lock. Losing it costs another reading.
    """

    def __init__(self, folder: Path) -> None:
        self._file = folder / "large.json"
        self._scratch = folder / STORE  # Where the next prune finds what a crash leaves.
        self._loaded: dict[str, str] | None = None

    def holds(self, status: os.stat_result, oid: bytes) -> bool:
        return self._rows().get(str(status.st_ino)) == _row(status, oid)

    def note(self, members: list[Member]) -> None:
        rows = self._rows()
        for entry, status in members:
            rows.pop(str(status.st_ino), None)
            rows[str(status.st_ino)] = _row(status, entry.oid)
        newest = dict([*rows.items()][-_MOST_KNOWN:])
        with contextlib.suppress(OSError):
            durable.replace(
                self._file, json.dumps(newest).encode(), synced=False, scratch=self._scratch
            )

    def _rows(self) -> dict[str, str]:
        if self._loaded is None:
            try:
                self._loaded = dict(json.loads(durable.read(self._file)))
            except (OSError, ValueError, TypeError):
                self._loaded = {}
        return self._loaded


def _row(status: os.stat_result, oid: bytes) -> str:
    return f"{stamp_of(status)} {oid.hex()}"

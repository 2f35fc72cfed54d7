"""Each snapshot's edits and changed lines, kept so that they need not be worked out again.

The file is derived and disposable. A row counts only while its checksum holds, which covers the
commit that the ledger now gives for its snapshot. So a row that is missing, damaged or left from a
rewritten snapshot costs time, and never changes an answer.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from agent_time_machine.store.changes import Edits
from agent_time_machine.store.history.edits import Edit, changes_of, compared, edits_in
from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.platform import durable
from agent_time_machine.store.text.lines import Hunk, split_lines
from agent_time_machine.store.workspace import Workspace

FILE = "search.db"
# In every checksum, so that raising it makes all rows stale.
_FORMAT = 1
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA secure_delete = ON;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS parts (
    place INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, more INTEGER NOT NULL,
    edits BLOB NOT NULL, lines BLOB NOT NULL);
"""
# A row's place is its snapshot's number, then its own among that snapshot's parts.
_PART_BITS = 20
_PART_BYTES = 256 << 10
_COMPRESS_FROM = 1024
_PAGE = 200
_SIFTED_BYTES = 8 << 10
_WAIT_SECONDS = 0.25

_Row = tuple[int, int, int, bytes, bytes]


class Part(NamedTuple):
    """Some of one snapshot's edits."""

    listed: bytes
    # Hunk after hunk, the removed lines and then the added ones, each ended by a newline.
    lines: bytes

    def edits(self) -> list[Edit]:
        return [
            Edit(
                *(encode_path(path), encode_path(path if old_path is None else old_path)),
                *(bytes.fromhex(before), bytes.fromhex(after)),
                tuple(Hunk(*hunk) for hunk in hunks),
            )
            for path, old_path, before, after, hunks in json.loads(self.listed)
        ]

    def versions(self, path: bytes) -> tuple[bytes, bytes] | None:
        """Before and after, if the part has an edit of this file that keeps its name."""
        name = decode_path(path)
        for listed, old_path, before, after, _ in json.loads(self.listed.decode()):
            if listed == name and old_path is None and before and after:
                return bytes.fromhex(before), bytes.fromhex(after)
        return None

    def texts(self) -> Iterator[tuple[Edit, Edits]]:
        """Each edit with the text of its hunks."""
        lines = iter(split_lines(self.lines))
        for edit in self.edits():
            texts = {
                hunk: (
                    b"".join(itertools.islice(lines, hunk.old_end - hunk.old_start)),
                    b"".join(itertools.islice(lines, hunk.new_end - hunk.new_start)),
                )
                for hunk in edit.hunks
            }
            yield edit, texts


def drop_index(workspace: Workspace) -> None:
    """Erase the index. Do it after rewriting history, to be rid of the old text at once."""
    for name in (FILE, f"{FILE}-journal"):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(workspace.folder / name)


def update_index(workspace: Workspace, progress: Progress | None = None) -> None:
    """Index every snapshot, and let go of those that were pruned."""
    with Index(workspace) as index:
        every = workspace.snapshots.outlines()
        index.keep_only(every)
        for done, (_, parts) in enumerate(index.read(every)):
            for _ in parts:
                pass
            if progress is not None and done % _PAGE == 0:
                progress("indexing", done, len(every))


class Index:
    """Open it before listing the snapshots: what it then writes cannot outlive `drop_index`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._unwritten: list[_Row] = []
        self._unwritten_bytes = 0
        # The ids of snapshots that could not be read whole.
        self.damaged: list[str] = []
        self._sql: sqlite3.Connection | None = None
        self._open()

    def __enter__(self) -> Index:
        return self

    def __exit__(self, *_: object) -> None:
        self._flush()
        self._close()

    def read(self, wanted: Sequence[Outline]) -> Iterator[tuple[Outline, Iterator[Part]]]:
        """The parts of each snapshot. Those that are not indexed yet are worked out, and kept."""
        for outline, row in self._first_rows(wanted):
            yield outline, self._parts(outline, row)

    def sifted(
        self, wanted: Sequence[Outline], may_match: Callable[[bytes], bool]
    ) -> Iterator[tuple[Outline, Iterator[Part]]]:
        """As `read`, but it tries a page of snapshots' lines at once, and most can be left out."""
        for page in self._pages(wanted):
            small = {
                outline.seq: row[4]
                for outline, row in page
                if row and not row[2] and _is_sound(outline, row) and len(row[4]) < _SIFTED_BYTES
            }
            if not may_match(b"".join(map(_unpacked, small.values()))):
                page = [each for each in page if each[0].seq not in small]
            for outline, row in page:
                yield outline, self._parts(outline, row)

    def indexed(self, wanted: Sequence[Outline]) -> Iterator[tuple[Outline, Iterator[Part] | None]]:
        """As `read`, but with None for a snapshot that would have to be worked out."""
        for outline, row in self._first_rows(wanted):
            yield outline, self._parts(outline, row) if row else None

    def is_current(self) -> bool:
        """A quick look, which trusts the rows that it counts."""
        ours = f"SELECT count(*), max(place >> {_PART_BITS}) FROM parts WHERE place & ? = 0"
        snapshots = self._workspace.snapshots
        theirs = [(snapshots.count(), latest.seq if (latest := snapshots.latest()) else None)]
        return self._query(ours, (1 << _PART_BITS) - 1) == theirs

    def keep_only(self, kept: Sequence[Outline]) -> None:
        numbers = json.dumps([outline.seq for outline in kept])
        unwanted = f"place >> {_PART_BITS} NOT IN (SELECT value FROM json_each(?))"
        self._query(f"DELETE FROM parts WHERE {unwanted}", numbers)

    def _first_rows(self, wanted: Sequence[Outline]) -> Iterator[tuple[Outline, _Row | None]]:
        return itertools.chain.from_iterable(self._pages(wanted))

    def _pages(self, wanted: Sequence[Outline]) -> Iterator[list[tuple[Outline, _Row | None]]]:
        for start in range(0, len(wanted), _PAGE):
            page = wanted[start : start + _PAGE]
            places = [outline.seq << _PART_BITS for outline in page]
            marks = ",".join("?" * len(page))
            found = self._query(f"SELECT * FROM parts WHERE place IN ({marks})", *places)
            rows = {row[0]: row for row in found}
            yield list(zip(page, map(rows.get, places), strict=True))

    def _parts(self, outline: Outline, row: _Row | None) -> Iterator[Part]:
        given = 0
        while row is not None and _is_sound(outline, row):
            yield Part(_unpacked(row[3]), _unpacked(row[4]))
            given += 1
            if not row[2]:
                return
            row = next(iter(self._query("SELECT * FROM parts WHERE place = ?", row[0] + 1)), None)
        first = outline.seq << _PART_BITS
        for number, (part, more) in enumerate(self._worked_out(outline)):
            if number >= given:
                if outline.id not in self.damaged:  # It may be mended.
                    self._keep(outline, first + number, more, part)
                yield part

    def _worked_out(self, outline: Outline) -> Iterator[tuple[Part, bool]]:
        workspace = self._workspace
        listed: list[object] = []
        texts: list[bytes] = []
        size = 0
        edits: list[Edit] = []
        with self._noting_damage(outline):
            if snapshot := workspace.snapshots.get(outline.id):
                edits = edits_in(workspace, changes_of(workspace, snapshot))
        for bare in edits:
            if size > _PART_BYTES:
                yield _part(listed, texts), True
                listed, texts, size = [], [], 0
            with self._noting_damage(outline):
                (path, old_path, before, after, hunks), old, new = compared(workspace, bare)
                renamed = None if old_path == path else decode_path(old_path)
                listed.append([decode_path(path), renamed, before.hex(), after.hex(), hunks])
                size += len(path) + 100
                for old_start, old_end, new_start, new_end in hunks:
                    texts.append(
                        b"\n".join([*old[old_start:old_end], *new[new_start:new_end], b""])
                    )
                    size += len(texts[-1])
        yield _part(listed, texts), False

    @contextlib.contextmanager
    def _noting_damage(self, outline: Outline) -> Iterator[None]:
        try:
            yield
        except Damaged:
            # One that was pruned while we read it is not damaged.
            if outline.id not in self.damaged and self._workspace.snapshots.get(outline.id):
                self.damaged.append(outline.id)

    def _keep(self, outline: Outline, place: int, more: bool, part: Part) -> None:
        edits, lines = _packed(part.listed), _packed(part.lines)
        self._unwritten.append((place, _checksum(outline, more, edits, lines), more, edits, lines))
        self._unwritten_bytes += len(edits) + len(lines)
        if self._unwritten_bytes > _PART_BYTES:
            self._flush()

    def _flush(self) -> None:
        rows, self._unwritten, self._unwritten_bytes = self._unwritten, [], 0
        if rows and (sql := self._sql) is not None:
            with self._tolerating(), sql:
                sql.execute("BEGIN IMMEDIATE")
                sql.executemany("REPLACE INTO parts VALUES (?,?,?,?,?)", rows)
                # A rewritten snapshot may have fewer parts than it had.
                ends = [(row[0], row[0] | (1 << _PART_BITS) - 1) for row in rows if not row[2]]
                sql.executemany("DELETE FROM parts WHERE place > ? AND place <= ?", ends)

    def _query(self, statement: str, *values: Any) -> list[Any]:
        if self._sql is not None:
            with self._tolerating():
                return self._sql.execute(statement, values).fetchall()
        return []

    def _open(self, *, mend: bool = True) -> None:
        path = self._workspace.folder / FILE
        writable = os.access(path.parent, os.W_OK)
        with self._tolerating(mend=mend):
            if writable and not path.exists():
                os.close(durable.open_private(path))
            uri = f"{path.as_uri()}?mode={'rw' if writable else 'ro'}"
            self._sql = sqlite3.connect(uri, _WAIT_SECONDS, isolation_level=None, uri=True)
            if writable:
                fresh = not path.stat().st_size
                self._sql.executescript(_SCHEMA if fresh else _SCHEMA.split(";", 1)[1])

    def _close(self) -> None:
        if self._sql is not None:
            self._sql.close()
            self._sql = None

    @contextlib.contextmanager
    def _tolerating(self, *, mend: bool = True) -> Iterator[None]:
        """A busy, full or read-only index is done without, and a damaged one is begun again."""
        try:
            yield
        except (OSError, UnicodeDecodeError, sqlite3.Error) as error:
            name = getattr(error, "sqlite_errorname", "")
            passing = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_READONLY", "SQLITE_CANTOPEN")
            if isinstance(error, OSError) or name.startswith((*passing, "SQLITE_IOERR")):
                return
            self._close()
            if mend:
                with contextlib.suppress(OSError):
                    drop_index(self._workspace)
                    self._open(mend=False)


def _part(listed: list[object], texts: list[bytes]) -> Part:
    return Part(json.dumps(listed, separators=(",", ":")).encode(), b"".join(texts))


def _packed(data: bytes) -> bytes:
    return b"z" + zlib.compress(data, 3) if len(data) >= _COMPRESS_FROM else b"=" + data


def _unpacked(data: bytes) -> bytes:
    return zlib.decompress(data[1:]) if data[0] == ord("z") else data[1:]


def _checksum(outline: Outline, more: int, edits: bytes, lines: bytes) -> int:
    return zlib.crc32(lines, zlib.crc32(edits, zlib.crc32(outline.commit, 2 * _FORMAT + more)))


def _is_sound(outline: Outline, row: _Row) -> bool:
    try:
        return row[1] == _checksum(outline, row[2], row[3], row[4])
    except TypeError:  # Damage can change even a value's type.
        return False

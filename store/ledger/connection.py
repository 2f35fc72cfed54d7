"""The SQLite file, its schema, and its two kinds of transaction."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agent_time_machine.store.model.errors import Damaged, TimeMachineError, cannot_write
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.platform import durable

_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN;
-- An index of the commits. All of it can be rebuilt from them.
CREATE TABLE snapshots (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, time REAL NOT NULL,
    cause TEXT NOT NULL, agent TEXT, session TEXT, turn TEXT, call TEXT,
    churn INTEGER NOT NULL, git_commit BLOB NOT NULL, record TEXT NOT NULL);
CREATE INDEX snapshots_by_time ON snapshots (time);
CREATE INDEX snapshots_by_session ON snapshots (session, turn) WHERE session IS NOT NULL;
CREATE TABLE changes (
    seq INTEGER NOT NULL REFERENCES snapshots ON DELETE CASCADE, path BLOB NOT NULL,
    change TEXT NOT NULL, kind TEXT NOT NULL, ignored INTEGER NOT NULL,
    added INTEGER, removed INTEGER, PRIMARY KEY (seq, path)) WITHOUT ROWID;
CREATE INDEX changes_by_path ON changes (path, seq);
CREATE TABLE labels (
    seq INTEGER NOT NULL REFERENCES snapshots ON DELETE CASCADE, name TEXT NOT NULL,
    pinned INTEGER NOT NULL, PRIMARY KEY (seq, name)) WITHOUT ROWID;
CREATE TABLE undoings (
    seq INTEGER NOT NULL REFERENCES snapshots ON DELETE CASCADE, target TEXT NOT NULL,
    PRIMARY KEY (seq, target)) WITHOUT ROWID;
CREATE INDEX undoings_by_target ON undoings (target);
-- Only here.
CREATE TABLE runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, key TEXT NOT NULL,
    agent TEXT NOT NULL, session TEXT NOT NULL, started REAL NOT NULL, ended REAL,
    changed INTEGER NOT NULL DEFAULT 0, snapshot TEXT NOT NULL DEFAULT '',
    output TEXT NOT NULL DEFAULT '', record TEXT NOT NULL);
CREATE INDEX runs_by_end ON runs (ended);
CREATE TABLE sessions (
    agent TEXT NOT NULL, session TEXT NOT NULL, turn TEXT NOT NULL, prompt TEXT NOT NULL,
    last_event REAL NOT NULL, told_seq INTEGER NOT NULL, PRIMARY KEY (agent, session));
CREATE TABLE plans (
    id TEXT PRIMARY KEY, time REAL NOT NULL, status TEXT NOT NULL, digest TEXT NOT NULL,
    safety TEXT NOT NULL DEFAULT '', snapshot TEXT NOT NULL DEFAULT '', record TEXT NOT NULL);
CREATE INDEX plans_by_status ON plans (status, digest);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
-- Objects and refs that are durable here, and not yet known to be durable in git.
CREATE TABLE logged_objects (oid BLOB PRIMARY KEY, loose BLOB NOT NULL);
CREATE TABLE logged_refs (id TEXT PRIMARY KEY, git_commit BLOB NOT NULL);
COMMIT;
"""


class Connection:
    """One connection that threads take turns on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._synced: bool | None = None
        with self._translated():
            self._sql = self._connect()
            self._inode = path.stat().st_ino
            self._sql.execute("PRAGMA foreign_keys = ON")
            self._sql.execute("PRAGMA fullfsync = ON")  # Only macOS has it, and needs it.
            # The log is soon written over in place, which syncs faster than growing it.
            self._sql.execute("PRAGMA wal_autocheckpoint = 200")
            self._sql.execute("PRAGMA journal_size_limit = 1048576")

    @staticmethod
    def create(path: Path) -> None:
        os.close(durable.create(path))
        connection = Connection(path)
        with connection._translated():
            # Nothing points at the file yet, so one sync does for SQLite's dozen.
            connection._sql.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
        connection.close()
        durable.sync(path)
        durable.sync(path.parent)

    def query(self, statement: str, *values: Any) -> list[Any]:
        try:
            with self._lock:
                return self._sql.execute(statement, values).fetchall()
        except sqlite3.DatabaseError:  # A hook makes thirty of these, so only a failure pays.
            with self._translated():
                raise

    def value(self, statement: str, *values: Any) -> Any:
        rows = self.query(statement, *values)
        return rows[0][0] if rows else None

    def column(self, statement: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.query(statement, *values)]

    def write(self, statement: str, *values: Any) -> None:
        """In the transaction that is open, or else in an unsynced one of its own."""
        with self.transaction(synced=False):
            self.query(statement, *values)

    def insert_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._lock, self._translated():
            self._sql.executemany(statement, rows)

    @contextmanager
    def transaction(self, *, synced: bool) -> Iterator[None]:
        """Either kind survives a kill. Only a synced one is sure to survive a power cut."""
        with self._lock:
            if self._sql.in_transaction:
                yield
                return
            if synced != self._synced:
                self.query(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
                self._synced = synced
            self.query("BEGIN IMMEDIATE")
            try:
                yield
                self.query("COMMIT")
            finally:
                if self._sql.in_transaction:
                    self.query("ROLLBACK")

    def check(self) -> None:
        if self.value("PRAGMA integrity_check(1)") != "ok":
            raise self.damaged("is damaged")

    def damaged(self, problem: str) -> Damaged:
        return Damaged(
            f"The ledger {self.path} {problem}.",
            hint=Hint.REBUILD_LEDGER(),
        )

    def shrink(self, *, wholly: bool = False) -> None:
        """Give free pages back. `wholly` writes the file again, so that no deleted row is left."""
        with self._lock, self._translated():
            # As a script, since `execute` would stop after the first page.
            self._sql.executescript("VACUUM" if wholly else "PRAGMA incremental_vacuum")
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def replaced(self) -> bool:
        """Whether the file was deleted or rebuilt since it was opened."""
        try:
            return self.path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def close(self) -> None:
        with self._lock:
            self._sql.close()

    def _connect(self) -> sqlite3.Connection:
        def connect(options: str) -> sqlite3.Connection:
            uri = f"{self.path.as_uri()}?{options}"
            return sqlite3.connect(uri, 30, isolation_level=None, check_same_thread=False, uri=True)

        if os.access(self.path.parent, os.W_OK):
            return connect("mode=rw")
        # In a sandbox. With no log to read, SQLite would still try to create one.
        return connect("mode=ro" if os.path.exists(f"{self.path}-wal") else "immutable=1")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            known = self._explain(error)
            if known is None:
                raise
            raise known from error

    def _explain(self, error: sqlite3.DatabaseError) -> TimeMachineError | None:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "no such table" in str(error):
            problem = "is damaged"
        elif not self.path.exists():
            problem = "is missing"
        elif name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")):
            return cannot_write(self.path.parent, error)
        else:
            return None
        return self.damaged(problem)


class Table:
    """The statements about one kind of row."""

    def __init__(self, sql: Connection) -> None:
        self._sql = sql

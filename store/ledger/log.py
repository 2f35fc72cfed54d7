"""The write-ahead log, which makes a small snapshot durable with a single sync.

A one-file snapshot is about ten git objects and a ref. Syncing each with its folder would cost
twenty waits on the disk. They go instead into the ledger transaction that creates the snapshot,
are then written to git without waiting, and leave the log once `settle` has synced them there.
"""

from __future__ import annotations

import os

from agent_time_machine.store import durable
from agent_time_machine.store.ledger.connection import Connection
from agent_time_machine.store.objects.database import Database

Loose = list[tuple[bytes, bytes]]


class Log:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def append(self, objects: Loose, refs: dict[str, bytes]) -> None:
        """Needs a synced transaction."""
        self._sql.insert_many("REPLACE INTO logged_objects VALUES (?, ?)", objects)
        self._sql.insert_many("REPLACE INTO logged_refs VALUES (?, ?)", refs.items())

    def find(self, oid: bytes) -> bytes | None:
        found: bytes | None = self._sql.value("SELECT loose FROM logged_objects WHERE oid = ?", oid)
        return found

    def length(self) -> int:
        """Rows are only added, or all removed together, so the last row's number counts them."""
        return sum(
            self._sql.value(f"SELECT max(rowid) FROM {table}") or 0
            for table in ("logged_objects", "logged_refs")
        )

    def settle(self, database: Database) -> None:
        """Make git hold everything in the log durably, mending what a crash left, then empty it."""
        if not self.length():
            return
        folders = set()
        for (oid,) in self._sql.query("SELECT oid FROM logged_objects"):
            if database.find_loose(oid) is None:
                database.write_loose(oid, self.find(oid) or b"")
            durable.sync(database.loose_path(oid))
            folders.add(os.path.dirname(database.loose_path(oid)))
        for folder in (*folders, f"{database.path}/objects"):
            durable.sync(folder)
        refs = self._sql.query("SELECT id, git_commit FROM logged_refs")
        for snapshot_id, commit in refs:
            database.write_ref(snapshot_id, commit)
            durable.sync(database.ref_path(snapshot_id))
        if refs:
            durable.sync(os.path.dirname(database.ref_path(refs[0][0])))
        # Synced, or a power cut could bring back the ref of a snapshot that was pruned since.
        with self._sql.transaction(synced=True):
            self._sql.query("DELETE FROM logged_objects")
            self._sql.query("DELETE FROM logged_refs")

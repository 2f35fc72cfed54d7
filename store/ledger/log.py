"""The write-ahead log, which makes a small snapshot durable with a single sync.

A one-file snapshot is about ten git objects and a ref. Syncing each with its folder would cost
twenty waits on the disk. They go instead into the ledger transaction that creates the snapshot,
are then written to git without waiting, and leave the log once `settle` has synced them there.
"""

import os

from agent_time_machine.store.ledger.connection import Table
from agent_time_machine.store.objects.database import Database
from agent_time_machine.store.platform import durable

Loose = list[tuple[bytes, bytes]]

_LENGTH = "SELECT " + " + ".join(
    f"ifnull((SELECT max(rowid) FROM {table}) - (SELECT min(rowid) FROM {table}) + 1, 0)"
    for table in ("logged_objects", "logged_refs")
)


class Log(Table):
    def append(self, objects: Loose, refs: dict[str, bytes]) -> None:
        """Needs a synced transaction. A ref with an empty commit is to be deleted."""
        self._sql.insert_many("REPLACE INTO logged_objects VALUES (?, ?)", objects)
        self._sql.insert_many("REPLACE INTO logged_refs VALUES (?, ?)", refs.items())

    def find(self, oid: bytes) -> bytes | None:
        found: bytes | None = self._sql.value("SELECT loose FROM logged_objects WHERE oid = ?", oid)
        return found

    def length(self) -> int:
        """About how many objects and refs wait. Rows leave oldest first, so none is counted."""
        return int(self._sql.value(_LENGTH))

    def write_out(self, database: Database, oids: list[bytes], ids: list[str]) -> None:
        """Give git these objects and refs, unsynced. Needs the lock.

        They are read from the log, so nothing comes back that was settled and dropped meanwhile.
        """
        for oid in oids:
            if loose := self.find(oid):
                database.write_loose(oid, loose)
        for name in ids:
            if commit := self._sql.value("SELECT git_commit FROM logged_refs WHERE id = ?", name):
                database.refs.write(name, commit)

    def sync_objects(self, database: Database) -> list[bytes]:
        """The slow half of `settle`, which needs no lock. Mends what a crash left."""
        oids = self._sql.column("SELECT oid FROM logged_objects")
        for oid in oids:
            if database.find_loose(oid) is None and (loose := self.find(oid)):
                database.write_loose(oid, loose)
        if files := [*map(database.loose_path, oids)]:
            durable.sync_all([*files, *{*map(os.path.dirname, files)}, f"{database.path}/objects"])
        return oids

    def settle(self, database: Database, synced: list[bytes] | None = None) -> None:
        """Make git hold the log durably, then empty it. Needs the lock.

        Given what `sync_objects` returned, newer objects stay in the log.
        """
        if not self.length():
            return
        synced = self.sync_objects(database) if synced is None else synced
        if refs := dict(self._sql.query("SELECT id, git_commit FROM logged_refs")):
            database.refs.pack(refs)
        # Synced, or a power cut could bring back the ref of a snapshot that was pruned since.
        with self._sql.transaction(synced=True):
            self._sql.insert_many("DELETE FROM logged_objects WHERE oid = ?", zip(synced))
            self._sql.query("DELETE FROM logged_refs")

"""Fixed costs that the quick tests leave out. The slow and host groups pay them all."""

import os
import shutil

from agent_time_machine.store.ledger.connection import Connection
from agent_time_machine.store.platform import durable
from agent_time_machine.store.remote import scan


def skip_syncs(monkeypatch):
    """In this process, nothing waits for the disk. Only a power cut could tell the difference."""
    connect, query = Connection._connect, Connection.query

    def query_unsynced(self, statement, *values):
        if statement.startswith("PRAGMA synchronous ="):
            statement = "PRAGMA synchronous = OFF"
        return query(self, statement, *values)

    def connect_unsynced(self):
        connection = connect(self)
        connection.execute("PRAGMA synchronous = OFF")
        return connection

    # Like a sync, fstat fails on a descriptor that is closed.
    monkeypatch.setattr(os, "fsync", os.fstat)
    monkeypatch.setattr(durable, "_sync_file_system", os.fstat)
    monkeypatch.setattr(Connection, "_connect", connect_unsynced)
    monkeypatch.setattr(Connection, "query", query_unsynced)


def share_scanner_rules(monkeypatch, folder):
    """The secret scanner takes seconds to compile its rules, so one folder keeps them for all."""
    load = scan._scanner
    monkeypatch.setattr(scan, "_scanner", lambda _: load(folder))


def copy_scanner_rules(folder, home):
    """So that another process finds the compiled rules in this home."""
    scan._scanner(folder)
    shutil.copytree(folder, home.path / "scanner", dirs_exist_ok=True)

import sqlite3
from contextlib import closing


def test_a_write_that_reaches_only_the_log_belongs_to_the_call_that_names_the_database(any_project):
    project = any_project
    with closing(sqlite3.connect(project.root / "dev.db", isolation_level=None)) as server:
        server.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
        project.snapshot({".gitignore": "dev.db*\n"})

        with project.call(named=["dev.db"]) as call:
            server.execute("INSERT INTO t VALUES (1)")

    snapshots = project.ctx.workspace.snapshots
    made = snapshots.get(call.id)
    assert [row.path for row in snapshots.changes(made)] == [b"dev.db-wal"]
    assert not made.ignored_only

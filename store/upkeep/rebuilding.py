"""A ledger made from the git store alone, for one that is lost or a timeline that was pulled."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from agent_time_machine.store.home.registry import STORE
from agent_time_machine.store.ledger.connection import Connection
from agent_time_machine.store.ledger.runs import Runs
from agent_time_machine.store.ledger.snapshots import Snapshots
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Run, Snapshot
from agent_time_machine.store.objects.commits import read_commit
from agent_time_machine.store.objects.database import Database
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.platform import durable, fs
from agent_time_machine.store.recording.writer import change_rows
from agent_time_machine.store.workspace import LEDGER


def rebuild_ledger(folder: Path, progress: Progress | None = None) -> list[str]:
    """Replace the ledger in a timeline's folder. Returns the ids that could not be read.

    Needs the writer's lock. The new file is whole before it takes the old one's place.
    """
    fresh = Path(durable.temporary_name(folder))
    try:
        Connection.create(fresh)
        with (
            contextlib.closing(Connection(fresh)) as sql,
            contextlib.closing(Database(folder / STORE, lambda _: None)) as database,
        ):
            unreadable = index_commits(sql, database, database.refs.all(), progress)
        # The old log goes first: SQLite would play it over the new file.
        for suffix in ("-wal", "-shm"):
            (folder / f"{LEDGER}{suffix}").unlink(missing_ok=True)
        durable.sync(folder)
        fs.replace(fresh, folder / LEDGER)
        durable.sync(folder)
    finally:
        fresh.unlink(missing_ok=True)
    return unreadable


def index_commits(
    sql: Connection,
    database: Database,
    commits: Mapping[str, bytes],
    progress: Progress | None = None,
) -> list[str]:
    """Add these snapshots to a ledger. Returns the ids of those that could not be read."""
    found: list[tuple[Snapshot, bytes]] = []
    unreadable = []
    for snapshot_id, commit in commits.items():
        try:
            found.append((read_commit(commit, database.read)._replace(id=snapshot_id), commit))
        except Damaged:
            unreadable.append(snapshot_id)
    snapshots, runs, trees = Snapshots(sql), Runs(sql), Trees(database.read)
    with sql.transaction(synced=True):
        for done, (snapshot, commit) in enumerate(sorted(found, key=lambda pair: pair[0][1:3])):
            if snapshots.at(snapshot.seq):
                snapshot = snapshot._replace(seq=snapshots.next_seq())
            rows = []
            with contextlib.suppress(Damaged):  # Its other paths may still be restored.
                changes = trees.diff(trees.root(snapshot.before), trees.root(snapshot.after))
                rows = change_rows([*changes], database.read)
            snapshots.put(snapshot, commit, rows)
            if snapshot.call:
                runs.put(Run(snapshot.call, snapshot.time, snapshot.time, snapshot.id))
                runs.mark_changed(snapshot.call.id)
            if progress is not None:
                progress("rebuilding the ledger", done, len(found))
    return unreadable

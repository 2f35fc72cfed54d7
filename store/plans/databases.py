"""Which paths of a plan make up a SQLite database."""

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Change, Entry, Kind
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.objects.database import EMPTY_BLOB
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.platform import reading
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.scanning import sqlite_files
from agent_time_machine.store.scanning.sqlite_files import MAGIC, in_use, members

__all__ = ["has_log", "in_use", "is_checkpointed", "is_database", "members", "telling"]


def is_database(absolute: bytes) -> bool:
    return reading.read_start(None, absolute, len(MAGIC)) == MAGIC


def telling(path: bytes, entry: Entry | None) -> Entry | None:
    """A reader leaves an empty log, which says the same as none."""
    is_log = sqlite_files.database_name(path) != path
    return None if is_log and entry is not None and entry.oid == EMPTY_BLOB else entry


def is_checkpointed(trees: Trees, change: Change, root: Entry | None) -> bool:
    """Whether this is a log that went while its database stayed, which is no deletion."""
    database = sqlite_files.database_name(change.path)
    gone = database != change.path and change.after is None
    return gone and trees.lookup(root, database) is not None


def has_log(tracker: Tracker, database: bytes, root: Entry | None) -> bool:
    """Whether the state has a database here with a log. One without is put back like any file."""
    trees, (above, name) = tracker.trees, paths.split(database)
    main, *logs = map(trees.children(trees.lookup(root, above)).get, members(name))
    if main is None or main.kind is not Kind.FILE:
        return False
    is_logged = any(log is not None and log.kind is Kind.FILE for log in logs)
    return is_logged and next(chunks.stream(main.oid, tracker.writer.batch.read)).startswith(MAGIC)

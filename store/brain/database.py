"""The agent's SQLite database: copying it while the agent runs, and replacing it safely."""

import contextlib
import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from agent_time_machine.store.model.errors import Busy, CannotWrite, Damaged, cannot_write
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.platform import durable, fs, open_files

_COMPANIONS = ("-wal", "-shm", "-journal")
_COUNTED = ("sessions", "messages")
_LOCK_TIMEOUT_SECONDS = 60
_JOURNAL_MODE_OFFSET = 18


class Copy(NamedTuple):
    fd: int
    size: int
    connection: sqlite3.Connection


@contextlib.contextmanager
def copy_of(path: Path, scratch: Path) -> Iterator[Copy]:
    """A consistent copy. Its file is unlinked while still empty, so a kill leaves no data."""
    with contextlib.ExitStack() as stack:
        fd, name = tempfile.mkstemp(prefix=durable.TEMPORARY_PREFIX, dir=scratch)
        stack.callback(open_files.hide, name)
        stack.callback(os.close, fd)
        try:
            try:
                writer = stack.enter_context(contextlib.closing(sqlite3.connect(name)))
                writer.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                reader = stack.enter_context(_reading(Path(name)))
            finally:
                open_files.hide(name)
            with _reading(path) as source:
                # In one step: a copy in several starts again whenever the agent writes.
                source.execute("BEGIN")
                source.execute("SELECT count(*) FROM sqlite_master").fetchone()
                source.backup(writer)
            writer.close()
        except sqlite3.Error as error:
            raise _failure(path, scratch, error) from error
        # Marked as a database with no WAL, it is whole as one file. The agent turns WAL on again.
        if size := os.fstat(fd).st_size:
            durable.write_at(fd, b"\1\1", _JOURNAL_MODE_OFFSET)
        yield Copy(fd, size, reader)


def check(connection: sqlite3.Connection, what: str, hint: Text) -> dict[str, int]:
    """SQLite's integrity check. Returns the number of sessions and messages."""
    try:
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
        names = [name for (name,) in connection.execute(tables)]
        try:
            verdicts = connection.execute("PRAGMA integrity_check(1)").fetchall()
        except sqlite3.OperationalError as error:
            # A full-text index may need a tokenizer that only the agent has.
            if "no such" not in str(error):
                raise
            each = "SELECT * FROM pragma_integrity_check(?)"
            verdicts = [row for name in names for row in connection.execute(each, (name,))]
        problem = next((text for (text,) in verdicts if text != "ok"), None)
        if problem is None:
            return {
                table: connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
                for table in _COUNTED
                if table in names
            }
    except sqlite3.Error as error:
        problem = str(error)
    raise Damaged(f"{what} fails SQLite's integrity check: {' '.join(problem.split())}.", hint=hint)


def check_file(path: Path, what: str, hint: Text) -> None:
    with contextlib.closing(sqlite3.connect(path)) as connection:
        check(connection, what, hint)


def has_own_messages(path: Path, fill: Callable[[IO[bytes]], object], scratch: Path) -> bool:
    """Whether the database holds a message that the one which `fill` writes does not.

    One that is damaged or has no messages holds none: that is when an archive is needed.
    """
    try:
        with _reading(path) as ours:
            rows = ours.execute("SELECT * FROM messages")
            columns = ", ".join('"{}"'.format(c[0].replace('"', '""')) for c in rows.description)
            ours.text_factory = bytes
            own = {hash(row) for row in rows}
    except sqlite3.Error as error:
        return error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
    if not own:
        return False
    fd, name = tempfile.mkstemp(prefix=durable.TEMPORARY_PREFIX, dir=scratch)
    with contextlib.ExitStack() as stack:
        stack.callback(open_files.hide, name)
        file = stack.enter_context(os.fdopen(fd, "wb"))
        try:
            theirs = stack.enter_context(_reading(Path(name)))
        finally:
            open_files.hide(name)
        fill(file)
        file.flush()
        theirs.text_factory = bytes
        with contextlib.suppress(sqlite3.Error):
            own.difference_update(map(hash, theirs.execute(f"SELECT {columns} FROM messages")))
    return bool(own)


def stamp(path: Path) -> list[tuple[int, int]]:
    """Differs once the database has been written to."""
    found = (file.stat() for file in (path, Path(f"{path}-wal")) if file.exists())
    return [(status.st_size, status.st_mtime_ns) for status in found if status.st_size]


def swap(new: Path, path: Path, keep: Path) -> None:
    """Put a checked file in the database's place. The old one goes to the folder `keep`.

    The old files are hard-linked there first, so a crash at any point leaves them whole there.
    """
    files = [path, *(Path(f"{path}{end}") for end in _COMPANIONS)]
    old = [file for file in files if os.path.lexists(file)]
    for file in old:
        durable.link_or_copy(file, keep / file.name)
    try:
        for file in old:
            if file != path:  # SQLite would play the old log over the new database.
                file.unlink()
        durable.sync(path.parent)
        fs.replace(new, path)
        durable.sync(path.parent)
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
    except (OSError, sqlite3.Error) as error:
        for file in files:
            if file in old:
                fs.replace(keep / file.name, file)
            else:
                file.unlink(missing_ok=True)
        raise CannotWrite(
            f"The restored {path.name} could not be put in place ({error}), and the old one stays.",
            hint="Check the folder's disk and permissions, then try again.",
        ) from error


def _reading(path: Path) -> contextlib.closing[sqlite3.Connection]:
    uri = f"{path.as_uri()}?mode=ro"
    return contextlib.closing(
        sqlite3.connect(uri, _LOCK_TIMEOUT_SECONDS, uri=True, check_same_thread=False)
    )


def _failure(path: Path, scratch: Path, error: sqlite3.Error) -> Exception:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR_WRITE")):
        return cannot_write(scratch, error)
    if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return Busy(f"{path} stayed locked, and was not copied.", hint="Try again in a moment.")
    return Damaged(
        f"{path} cannot be copied: {error}. The last archive stays as it is.",
        hint=Hint.RESTORE_DAMAGED_DATABASE(),
    )

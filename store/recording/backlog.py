"""The large files that the newest snapshot holds as gaps, and which of them to read next."""

import os
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agent_time_machine.store.model import file_names
from agent_time_machine.store.model.entries import Entry, Reason, is_ignored
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.platform import fs
from agent_time_machine.store.scanning.large_files import KEY_LENGTH
from agent_time_machine.store.scanning.sqlite_files import database_name
from agent_time_machine.store.workspace import Workspace

_UNREAD, _ATTEMPTS = "unread", "unread attempts"
_HOUR, _MINUTE = 3600, 60
# How often in an hour a path is read with nobody asking for it.
_DATABASE_READINGS, _LOG_READINGS, _OTHER_READINGS = 60, 2, 6


class Unread(NamedTuple):
    """One version of a large file, or of a database with its logs."""

    key: str
    # Where it is now. Of a database, the main file.
    path: bytes
    # Every path at which a snapshot has one of its gaps, and the first such snapshot's number.
    places: tuple[bytes, ...]
    since: int
    is_ignored: bool
    is_database: bool

    @property
    def is_log(self) -> bool:
        return file_names.is_log_or_cache(self.path) and not self.is_database

    def size_in(self, root: bytes) -> int:
        try:
            return fs.lstat(os.path.join(root, self.path)).st_size
        except OSError:
            return 0


def unread(workspace: Workspace) -> list[Unread]:
    """Needs no lock."""
    return [
        Unread(key, encode_path(path), (*map(encode_path, places),), *rest)
        for key, path, places, *rest in workspace.facts.get(_UNREAD) or ()
    ]


def put(workspace: Workspace, backlog: Iterable[Unread]) -> None:
    rows = [
        (one.key, decode_path(one.path), [*map(decode_path, one.places)], *one[3:])
        for one in backlog
    ]
    workspace.facts.put(_UNREAD, rows or None)


def after_snapshots(
    workspace: Workspace, trees: Trees, states: Sequence[tuple[int, Entry | None, Entry | None]]
) -> list[Unread] | None:
    """The backlog after snapshots with these numbers and states, or None if it stays the same."""
    old = unread(workspace)
    known = {one.key: one for one in old}
    for seq, before, after in states:
        for path, gap in _new_gaps(trees, before, after):
            if key := key_of(gap):
                is_database = gap.mark != key
                main = database_name(path) if is_database and gap.mark[-1] != "0" else path
                places, since = known[key][2:4] if key in known else ((), seq)
                places = (*dict.fromkeys([*places, path]),)
                known[key] = Unread(key, main, places, since, is_ignored(gap), is_database)
    newest = states[-1][2]
    new = [one for one in known.values() if key_of(trees.lookup(newest, one.path)) == one.key]
    return None if new == old else new


def rebuild(workspace: Workspace) -> None:
    """From the newest snapshot, for a ledger that was made again. Needs the lock."""
    if latest := workspace.snapshots.latest():
        states = [(0, None, workspace.trees.root(latest.after))]
        if (found := after_snapshots(workspace, workspace.trees, states)) is not None:
            put(workspace, found)


def _new_gaps(trees: Trees, before: Entry | None, after: Entry | None) -> list[tuple[bytes, Entry]]:
    try:
        return [*trees.gaps(after, apart_from=before)]
    except Damaged:
        return [*trees.gaps(after)]


def key_of(entry: Entry | None) -> str:
    """Empty for anything but the gap of a large file that waits to be read."""
    return entry.mark[:KEY_LENGTH] if entry is not None and entry.reason is Reason.UNREAD else ""


def due(workspace: Workspace, *, for_call: bool = False) -> list[Unread]:
    """What may be read though nobody named it: in the background, or before a command runs.

    An ignored file or a database may change all the time, so it has an allowance. The background
    takes at most half of that, once a minute, which leaves the rest for commands.
    """
    if not (backlog := unread(workspace)):
        return []
    attempts, now = workspace.facts.get(_ATTEMPTS) or {}, time.time()

    def is_due(one: Unread) -> bool:
        earlier = attempts.get(decode_path(one.path), ())
        ages = [(key, now - when) for key, when in earlier if 0 <= now - when < _HOUR]
        if any(key == one.key and age < _MINUTE for key, age in ages):
            return False
        others = _LOG_READINGS if one.is_log else _OTHER_READINGS
        allowance = _DATABASE_READINGS if one.is_database else others
        if for_call:
            return len(ages) < allowance and not (one.is_log and one.is_ignored)
        rested = len(ages) < allowance / 2 and all(age >= _MINUTE for _, age in ages)
        return rested or not (one.is_ignored or one.is_database)

    return [*filter(is_due, backlog)]


def note_attempt(workspace: Workspace, chosen: Sequence[Unread]) -> None:
    now, earlier = time.time(), workspace.facts.get(_ATTEMPTS) or {}
    attempts = {
        path: recent[-_DATABASE_READINGS:]
        for path, rows in earlier.items()
        if (recent := [row for row in rows if now - row[1] < _HOUR])
    }
    for one in chosen:
        attempts.setdefault(decode_path(one.path), []).append((one.key, now))
    workspace.facts.put(_ATTEMPTS, attempts)

"""What was ignored when it was saved. It stays private when the rule that ignored it goes.

A state cannot say this by itself. Overwrite `.gitignore`, and the next snapshot has the very same
content among the ordinary files.
"""

import functools
from typing import NamedTuple

from agent_time_machine.store.ledger.changes import PathChange
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Entry, Reason, is_folder
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects.database import EMPTY_BLOB
from agent_time_machine.store.objects.trees import has_ignored
from agent_time_machine.store.workspace import Workspace

# A shorter line is in any two files by chance.
_SHORTEST_TELLING_LINE = 8
# Stands for the content of an excluded path. It was never read, so any new file may have it.
_EXCLUDED = b"excluded"


class _Version(NamedTuple):
    """A version of a file whose content was ignored when it was first saved."""

    # The file had no content before it.
    is_first: bool
    # It came from an ignored file of another name, as in `mv private public`.
    moved_here: bool


class IgnoredEarlier:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._changes: dict[bytes, list[PathChange]] = {}
        for change in workspace.changes.while_ignored():
            self._changes.setdefault(change.path, []).append(change)
        self._oldest = workspace.snapshots.oldest()
        self._snapshot = functools.cache(workspace.snapshots.at)
        self._root = functools.cache(workspace.trees.root)
        self._versions = functools.cache(self._saved_while_ignored)
        self._departures = functools.cache(self._departures_in)

    def was_saved_ignored(self, path: bytes, oid: bytes) -> bool:
        """Whether this version was ignored, under this name, when it was saved."""
        version = self._versions(path).get(oid)
        return version is not None and not version.moved_here

    def comes_from_ignored(self, path: bytes, oid: bytes) -> bool:
        """Whether the file began as an ignored one, and this version still has a line from then."""
        versions = self._versions(path)
        if oid in versions or not self.began_ignored(path):
            return oid in versions
        lines = self._lines(oid)
        return any(not lines.isdisjoint(self._lines(old)) for old in reversed(versions))

    def began_ignored(self, path: bytes) -> bool:
        return any(version.is_first for version in self._versions(path).values())

    def suspects(self) -> set[bytes]:
        """Every path that may ever have been ignored, and some more. Most folders stay unopened."""
        found = set(self._changes)
        read = (one for each in self._changes.values() for one in each if one.change == "saved")
        tops = [(s.after, one.path) for one in read if (s := self._snapshot(one.seq))]
        tops += [(self._oldest.before, b"")] if self._oldest else []
        todo = [(path, self._entry(state, path)) for state, path in tops]
        for path, entry in todo:
            if _is_ignored(entry):
                found.add(path)
            elif entry is not None and is_folder(entry) and has_ignored(entry):
                children = self._workspace.trees.children(entry).items()
                todo += [(paths.join(path, name), child) for name, child in children]
        return found

    def was_ignored_at_its_end(self, path: bytes) -> bool:
        """For a file that is gone, perhaps along with the `.gitignore` that named it."""
        if any(one.change == "deleted" for one in self._changes.get(path, ())):
            return True
        latest = self._workspace.snapshots.latest()
        return latest is not None and _is_ignored(self._entry(latest.after, path))

    def _saved_while_ignored(self, path: bytes, below: int = 1 << 62) -> dict[bytes, _Version]:
        """Oldest first, as far as the snapshots before the number `below` tell."""
        versions: dict[bytes, _Version] = {}
        # The oldest state speaks for the snapshots that were pruned.
        first = self._oldest and self._entry(self._oldest.before, path)
        if first is not None and _is_ignored(first):
            versions[first.oid] = _Version(True, False)
        changes = (one for at in (path, *paths.parents(path)) for one in self._changes.get(at, ()))
        seqs = sorted({change.seq for change in changes if change.seq < below})
        for snapshot in filter(None, map(self._snapshot, seqs)):
            before, after = self._entry(snapshot.before, path), self._entry(snapshot.after, path)
            earlier = before.oid if before is not None and before.is_content else None
            # An unchanged file that a new rule ignores was saved before, as an ordinary one.
            if after is None or not after.is_content or after.oid == earlier:
                continue
            moved = self._moved_from_ignored(snapshot, after.oid) if before is None else None
            if moved or (moved is None and _is_ignored(after)):
                versions.setdefault(after.oid, _Version(not earlier, not _is_ignored(after)))
        return versions

    def _moved_from_ignored(self, snapshot: Snapshot, oid: bytes) -> bool | None:
        """A file that is moved stays as private as it was. None if it was not moved."""
        departures = self._departures(snapshot.seq)
        if (source := departures.get(oid)) is not None:
            return oid in self._versions(source, snapshot.seq)
        return True if _EXCLUDED in departures else None

    def _departures_in(self, seq: int) -> dict[bytes, bytes]:
        """The path of each blob that a snapshot deleted."""
        snapshot, found = self._snapshot(seq), {}
        for row in self._workspace.snapshots.changes(snapshot) if snapshot else ():
            entry = snapshot and row.change == "deleted" and self._entry(snapshot.before, row.path)
            if entry and (entry.is_content or entry.reason is Reason.EXCLUDED):
                found[entry.oid or _EXCLUDED] = row.path
        found.pop(EMPTY_BLOB, None)
        return found

    def _entry(self, state: bytes, path: bytes) -> Entry | None:
        """Damage to an old state must not block a request that does not need that state."""
        try:
            return self._workspace.trees.lookup(self._root(state), path)
        except Damaged:
            return None

    def _lines(self, oid: bytes) -> set[bytes]:
        found = self._workspace.objects.find(oid)
        lines = map(bytes.strip, found[1].splitlines()) if found else ()
        return {line for line in lines if len(line) >= _SHORTEST_TELLING_LINE}


def _is_ignored(entry: Entry | None) -> bool:
    return entry is not None and entry.is_content and entry.area is Area.IGNORED

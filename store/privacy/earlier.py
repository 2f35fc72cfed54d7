"""What was ignored when it was saved. It stays private when the rule that ignored it goes.

A state cannot say this by itself. Overwrite `.gitignore`, and the next snapshot has the very same
content among the ordinary files.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator

from agent_time_machine.store.ledger.changes import PathChange
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Entry
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.workspace import Workspace

# A shorter line is in any two files by chance.
_SHORTEST_TELLING_LINE = 8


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

    def was_saved_ignored(self, path: bytes, oid: bytes) -> bool:
        """Whether this version of the file was ignored when it was saved."""
        return oid in self._versions(path)

    def keeps_ignored_lines(self, path: bytes, oid: bytes) -> bool:
        """Whether the file began as an ignored one, and this version still has a line from then."""
        if not self.began_ignored(path):
            return False
        lines = self._lines(oid)
        return any(not lines.isdisjoint(self._lines(old)) for old in reversed(self._versions(path)))

    def began_ignored(self, path: bytes) -> bool:
        return any(self._versions(path).values())

    def was_ignored_at_its_end(self, path: bytes) -> bool:
        """For a file that is gone, perhaps along with the `.gitignore` that named it."""
        if any(one.change == "deleted" for one in self._changes.get(path, ())):
            return True
        latest = self._workspace.snapshots.latest()
        return latest is not None and _is_ignored(self._entry(latest.after, path))

    def _saved_while_ignored(self, path: bytes) -> dict[bytes, bool]:
        """For each such version, oldest first: whether it was the file's first."""
        versions: dict[bytes, bool] = {}
        for before, after in self._transitions(path):
            earlier = before.oid if before is not None and before.is_content else None
            # An unchanged file that a new rule ignores was saved before, as an ordinary one.
            if after is not None and _is_ignored(after) and after.oid != earlier:
                versions.setdefault(after.oid, earlier is None)
        return versions

    def _transitions(self, path: bytes) -> Iterator[tuple[Entry | None, Entry | None]]:
        if self._oldest is not None:  # It speaks for the snapshots that were pruned.
            yield None, self._entry(self._oldest.before, path)
        changes = (one for at in (path, *paths.parents(path)) for one in self._changes.get(at, ()))
        for seq in sorted({change.seq for change in changes}):
            snapshot: Snapshot | None = self._snapshot(seq)
            if snapshot is not None:
                yield self._entry(snapshot.before, path), self._entry(snapshot.after, path)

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

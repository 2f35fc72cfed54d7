"""The snapshot that wrote each line of a file, found by walking its edits backwards."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from agent_time_machine.store.history.edits import (
    LEAST_LIKENESS,
    Edit,
    changes_of,
    compared,
    edits_in,
    is_ordinary,
    likeness,
    read_lines,
)
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.timeline import Cause, Effect
from agent_time_machine.store.search.index import Index
from agent_time_machine.store.text.lines import Hunk, hunks
from agent_time_machine.store.workspace import Workspace

# Agents often move a file in two calls: one writes the new file, and one deletes the old.
_MOVE_WITHIN = 10
_MOST_MOVES_COMPARED = 50
_LONGEST_DETOUR = 20
_SETTLED = -1


def blame(
    workspace: Workspace, index: Index, path: bytes, oid: bytes, length: int, wanted: range
) -> list[str | None]:
    """A snapshot's id for each wanted line of the newest version; None where it was pruned.

    A line that was there when the file was first saved goes to the snapshot that saved it.
    """
    walk = _Walk(workspace, index, oid, length, wanted)
    place: tuple[bytes, int] | None = path, 1 << 62
    while place is not None:
        place = walk.follow(*place)
    return [walk.owners.get(line) for line in wanted]


class _Walk:
    def __init__(
        self, workspace: Workspace, index: Index, oid: bytes, length: int, wanted: range
    ) -> None:
        self._workspace = workspace
        self._index = index
        self.owners: dict[int, str | None] = {}
        self._wanted = len(wanted)
        # The version that the walk has reached, and which of today's lines each of its lines is.
        self._oid = oid
        self._lines = [line if line in wanted else _SETTLED for line in range(length)]

    def follow(self, path: bytes, below: int) -> tuple[bytes, int] | None:
        """Walks back under one name. Returns the name before it, and where to go on from."""
        for outline, edit in self._without_detours(self._edits(path, below)):
            if not edit.after:  # Whatever made the file again was pruned.
                return None
            try:
                self._reach(edit.after, None)
                if not edit.before and (moved := self._moved_from(outline, edit)):
                    self._reach(moved[2], outline.id)
                    return moved[:2]
            except Damaged:
                self._index.damaged.append(outline.id)
                return None
            self._step(edit.hunks, edit.before, outline.id)
            if len(self.owners) == self._wanted:
                return None
            if edit.old_path != path:
                return edit.old_path, outline.seq
        return None

    def _edits(self, path: bytes, below: int) -> Iterator[tuple[Outline, Edit]]:
        """Newest first, as far as they can be read."""
        touched = SnapshotQuery(before_seq=below, changed=Changed(within=[path]))
        for outline, parts in self._index.indexed(self._workspace.snapshots.outlines(touched)):
            try:
                edits = (edit for part in parts or () for edit in part.edits())
                edit = next((e for e in edits if e.path == path), None) or self._edit(outline, path)
            except Damaged:
                self._index.damaged.append(outline.id)
                return
            if edit is not None:
                yield outline, edit

    def _without_detours(
        self, edits: Iterator[tuple[Outline, Edit]]
    ) -> Iterator[tuple[Outline, Edit]]:
        """Whatever brought the file back as it was, such as `git stash pop`, wrote none of it."""
        ahead: list[tuple[Outline, Edit]] = []
        while ahead := [*ahead, *itertools.islice(edits, _LONGEST_DETOUR - len(ahead))]:
            outline, edit = ahead.pop(0)
            # No detour reaches over a move, which the walk has to follow.
            in_place = itertools.takewhile(lambda one: one[1].old_path == one[1].path, ahead)
            befores = [older.before for _, older in in_place]
            comes_back = edit.after and edit.old_path == edit.path and edit.after in befores
            if comes_back and not self._is_deliberate(outline):
                del ahead[: befores.index(edit.after) + 1]
            else:
                yield outline, edit

    def _is_deliberate(self, outline: Outline) -> bool:
        """An undo, or a file tool's edit."""
        snapshot = self._workspace.snapshots.get(outline.id)
        by_tool = snapshot and snapshot.call and snapshot.call.effect is Effect.FILES
        return snapshot is None or snapshot.cause is Cause.RESTORE or bool(by_tool)

    def _edit(self, outline: Outline, path: bytes) -> Edit | None:
        """What the index cannot say. A file that was first saved here counts as written here."""
        workspace = self._workspace
        snapshot = workspace.snapshots.get(outline.id)
        if snapshot is None:
            return None
        before, after = (workspace.trees.at(s, path) for s in (snapshot.before, snapshot.after))
        if after is None and before and is_ordinary(before):
            return Edit(path, path, before.oid, b"")
        if after is None or not is_ordinary(after):
            return None
        edit = Edit(path, path, before.oid if before and is_ordinary(before) else b"", after.oid)
        if before is None:
            whole = edits_in(workspace, changes_of(workspace, snapshot))
            edit = next((each for each in whole if each.path == path), edit)
        return compared(workspace, edit)[0]

    def _reach(self, oid: bytes, owner: str | None) -> None:
        if oid != self._oid:
            old, new = (read_lines(self._workspace, each) for each in (oid, self._oid))
            self._step(hunks(old, new), oid, owner)

    def _step(self, changes: Sequence[Hunk], oid: bytes, owner: str | None) -> None:
        for old_start, old_end, new_start, new_end in reversed(changes):
            for line in self._lines[new_start:new_end]:
                if line != _SETTLED:
                    self.owners[line] = owner
            self._lines[new_start:new_end] = [_SETTLED] * (old_end - old_start)
        self._oid = oid

    def _moved_from(self, outline: Outline, made: Edit) -> tuple[bytes, int, bytes] | None:
        """A like file that was deleted or emptied at about this time: its path, number, content."""
        workspace = self._workspace
        gone = workspace.changes.emptied_near(
            outline.seq, _MOVE_WITHIN, made.path, _MOST_MOVES_COMPARED
        )
        own = workspace.snapshots.get(outline.id)
        if not gone or own is None or workspace.trees.at(own.before, made.path) is not None:
            return None
        lines = Counter(read_lines(workspace, made.after))

        def like(seq: int, path: bytes, *, before: bool) -> tuple[float, bytes]:
            snapshot = workspace.snapshots.at(seq)
            state = snapshot and (snapshot.before if before else snapshot.after)
            entry = workspace.trees.at(state, path) if state else None
            if entry is None or not is_ordinary(entry):
                return 0, b""
            return likeness(lines, Counter(read_lines(workspace, entry.oid))), entry.oid

        rated = []
        for seq, path, _ in gone:
            share, oid = like(min(seq, outline.seq), path, before=True)
            # What stayed where it was has been copied, not moved.
            if share >= LEAST_LIKENESS > like(seq, path, before=False)[0]:
                rated.append((share, path, min(seq, outline.seq), oid))
        return max(rated)[1:] if rated else None

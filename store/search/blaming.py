"""The snapshot that wrote each line of a file. The index spares the engine most of its reading."""

from functools import cached_property, lru_cache, partial

from agent_time_machine.store.changes import Blobs, Edits, Lineage, Oid, writers
from agent_time_machine.store.history.edits import read_text
from agent_time_machine.store.history.steps import Timeline, Touching, is_opaque
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.search.index import Index
from agent_time_machine.store.workspace import Workspace

_STEPS_KEPT = 32


def blame(
    workspace: Workspace, index: Index, path: bytes, oid: bytes, wanted: range
) -> list[str | None]:
    """A snapshot's id for each wanted line of the newest version, from 0; None if it was pruned.

    A line that was there when the file was first saved goes to the snapshot that saved it.
    """
    timeline, first = _IndexedTimeline(workspace, index), workspace.snapshots.oldest()
    lineage = Lineage(timeline.steps(first) if first else [], timeline.blobs)
    owners: dict[int, str | None] = {}
    try:
        for written in writers(path, oid, (n + 1 for n in wanted), lineage, timeline.may_change):
            owners |= dict.fromkeys(written.lines, written.step)
    except Damaged:
        # The lines that are left go to nobody. Indexing notes which snapshots cannot be read.
        for _, parts in index.read(workspace.snapshots.outlines(_changing(path))):
            list(parts)
    return [owners.get(line + 1) for line in wanted]


class _PlainTexts(Blobs):
    """A new encoding or line ending changes no line."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(partial(read_text, workspace), is_opaque)
        self.indexed: dict[tuple[Oid, Oid], Edits] = {}

    def edits(self, before: Oid, after: Oid) -> Edits:
        known = self.indexed.get((before, after))
        return super().edits(before, after) if known is None else known


class _IndexedTimeline(Timeline):
    def __init__(self, workspace: Workspace, index: Index) -> None:
        super().__init__(workspace)
        self._index = index
        self.blobs = self._texts = _PlainTexts(workspace)
        self._changed_text = lru_cache(_STEPS_KEPT)(self._changed_text_of)

    def touching(self, after_seq: int, path: bytes) -> Touching:
        found = super().touching(after_seq, path)
        outlines = self.workspace.snapshots.outlines(_changing(path))
        for outline, parts in self._index.indexed(outlines):
            for edit, texts in (each for part in parts or () for each in part.texts_in(path)):
                if edit.old_path == path and edit.before and edit.after:
                    found[outline.seq] = edit.before, edit.after
                    self._texts.indexed[edit.before, edit.after] = texts
        return found

    def may_change(self, id: str | None, lines: set[bytes]) -> bool:
        """The index holds no ignored file, so no line is followed into one."""
        return id not in self._outlines or any(line in self._changed_text(id) for line in lines)

    @cached_property
    def _outlines(self) -> dict[str | None, Outline]:
        return {outline.id: outline for outline in self.workspace.snapshots.outlines()}

    def _changed_text_of(self, id: str | None) -> bytes:
        ((_, parts),) = self._index.read([self._outlines[id]])
        return b"".join(part.lines for part in parts)


def _changing(path: bytes) -> SnapshotQuery:
    return SnapshotQuery(changed=Changed(exactly=[path]))

"""The snapshot that wrote each line of a file. The index spares the engine most of its reading."""

from functools import cached_property, partial

from agent_time_machine.store.changes import Blobs, Edits, Lineage, Oid, writers
from agent_time_machine.store.history.edits import read_text
from agent_time_machine.store.history.steps import Timeline, Touching, is_opaque
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.search.index import Index, Part
from agent_time_machine.store.workspace import Workspace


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
        for written in writers(path, oid, (n + 1 for n in wanted), lineage, timeline.may_remove):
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
        self._parts: dict[str | None, list[Part] | None] = {}

    def touching(self, after_seq: int, path: bytes) -> Touching:
        found = super().touching(after_seq, path)
        outlines = self.workspace.snapshots.outlines(_changing(path))
        for outline, parts in self._index.indexed(outlines):
            for edit, texts in (each for part in parts or () for each in part.texts()):
                if edit.path == edit.old_path == path and edit.before and edit.after:
                    found[outline.seq] = edit.before, edit.after
                    self._texts.indexed[edit.before, edit.after] = texts
        return found

    def may_remove(self, ids: list[str | None], lines: set[bytes]) -> bool:
        """The index holds no ignored file, so a line that left one is taken to be new."""
        if None in ids:
            return True
        known = {id: self._parts.get(id) for id in ids}
        unread = [self._outlines[id] for id in ids if known[id] is None and id in self._outlines]
        known |= {outline.id: [*parts] for outline, parts in self._index.read(unread)}
        # The next question is about the same steps, or older ones.
        self._parts = known
        return any(
            not lines.isdisjoint(map(bytes.strip, removed.split(b"\n")))
            for parts in known.values()
            for part in parts or ()
            if any(line in part.lines for line in lines)
            for _, texts in part.texts()
            for removed, _ in texts.values()
        )

    @cached_property
    def _outlines(self) -> dict[str | None, Outline]:
        return {outline.id: outline for outline in self.workspace.snapshots.outlines()}


def _changing(path: bytes) -> SnapshotQuery:
    return SnapshotQuery(changed=Changed(exactly=[path]))

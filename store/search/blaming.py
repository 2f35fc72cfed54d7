"""The snapshot that wrote each line of a file. The index spares the engine most of its reading."""

from functools import partial

from agent_time_machine.store.changes import Blobs, Edits, Lineage, Oid, writers
from agent_time_machine.store.history.backwards import Backwards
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
    timeline = _IndexedTimeline(workspace, index)
    first, last = workspace.snapshots.oldest(), workspace.snapshots.latest()
    back = Backwards(timeline, first, last) if first and last else Lineage([], timeline.blobs)
    owners: dict[int, str | None] = {}
    try:
        for written in writers(path, oid, (n + 1 for n in wanted), back, timeline.may_remove):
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
        # The part of the index that has each edit.
        self.indexed: dict[tuple[Oid, Oid], Part] = {}

    def edits(self, before: Oid, after: Oid) -> Edits:
        part = self.indexed.get((before, after))
        for edit, texts in part.texts() if part else ():
            if (edit.before, edit.after) == (before, after):
                return texts
        return super().edits(before, after)


class _IndexedTimeline(Timeline):
    def __init__(self, workspace: Workspace, index: Index) -> None:
        super().__init__(workspace)
        self._index = index
        self.blobs = self._texts = _PlainTexts(workspace)
        self._parts: dict[str | None, list[Part] | None] = {}

    def versions_in(self, path: bytes, outlines: list[Outline]) -> Touching:
        found = super().versions_in(path, outlines)
        for outline, parts in self._index.indexed(outlines):
            for part in parts or ():
                if sides := part.versions(path):
                    found[outline.seq], self._texts.indexed[sides] = sides, part
        return found

    def may_remove(self, ids: list[str | None], lines: set[bytes]) -> bool:
        """The index holds no ignored file, so a line that left one is taken to be new."""
        if None in ids:
            return True
        known = {id: self._parts.get(id) for id in ids}
        missing = [id for id in ids if id and known[id] is None]
        unread = self.workspace.snapshots.outlines(SnapshotQuery(ids=missing))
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


def _changing(path: bytes) -> SnapshotQuery:
    return SnapshotQuery(changed=Changed(exactly=[path]))

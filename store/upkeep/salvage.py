"""Rebuilding a state that has lost objects, with a gap in place of each."""

import functools
from collections.abc import Set

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Entry, Kind, Reason
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects import chunks, layout
from agent_time_machine.store.objects.database import object_id
from agent_time_machine.store.objects.layout import Add
from agent_time_machine.store.workspace import Workspace

# Stands for a lost object. It is an empty set of notes, and a tree with no rows.
_NOTHING = b"{}"


class Salvage:
    def __init__(self, workspace: Workspace, lost: Set[bytes]) -> None:
        self._objects = workspace.objects
        self._lost = lost
        self._done: dict[tuple[Entry, bool], Entry] = {}
        self._misses = 0
        self._is_lost = functools.cache(self._lacks_a_part)
        # Where something was lost. A folder that several states share is named once.
        self.paths: set[bytes] = set()

    def is_whole(self, snapshot: Snapshot) -> bool:
        states = (snapshot.before, snapshot.after)
        return all([layout.encode_state(self.root(s), object_id) == s for s in states])  # noqa: C419

    def root(self, state: bytes, add: Add = object_id) -> Entry | None:
        """By default nothing is stored, and the result is good only for comparing."""
        misses = self._misses
        try:
            root = layout.decode_state(state, self._read)
        except Damaged:
            return self._gap(b"", Area.FILES)
        if self._misses > misses and (root is None or root.oid == layout.NO_TREE * 4):
            return self._gap(b"", Area.FILES)
        return self._entry(b"", root, self._misses > misses, add)

    def _entry(self, path: bytes, entry: Entry | None, incomplete: bool, add: Add) -> Entry | None:
        if entry is None or entry.kind is Kind.GAP:
            return entry
        if entry.is_content:
            return self._gap(path, entry.area) if self._is_lost(entry.oid) else entry
        if (entry, incomplete) not in self._done:
            self._done[entry, incomplete] = self._folder(path, entry, incomplete, add)
        return self._done[entry, incomplete]

    def _folder(self, path: bytes, folder: Entry, incomplete: bool, add: Add) -> Entry:
        misses = self._misses
        try:
            old = layout.decode_folder(folder.oid, self._read)
        except Damaged:
            return self._gap(path, folder.area)
        if self._misses > misses:
            # The lost tree may have held names or gaps at any depth. They must not look deleted.
            self.paths.add(path)
            incomplete = True
        if incomplete and self._lists_chunks(folder):  # The note that made it a file is lost.
            return self._gap(path, folder.area)
        new = {n: self._entry(paths.join(path, n), one, incomplete, add) for n, one in old.items()}
        if new == old and not incomplete:
            return folder
        reason = Reason.DAMAGED if incomplete else folder.reason
        return layout.folder_entry(layout.encode_folder(new, folder.area, add), folder.mode, reason)

    def _lacks_a_part(self, content: bytes) -> bool:
        return any(oid in self._lost for _, oid in chunks.parts(content, self._objects.read))

    def _lists_chunks(self, folder: Entry) -> bool:
        trees = {folder.oid[:20], folder.oid[20:40]} - {layout.NO_TREE, *self._lost}
        rows = (row for tree in trees for row in layout.tree_rows(self._objects.read(tree))[:1])
        return any(chunks.is_chunk_name(name) for _, name, _ in rows)

    def _gap(self, path: bytes, area: Area) -> Entry:
        self.paths.add(path)
        area = Area.IGNORED if area is Area.IGNORED else Area.FILES
        return Entry(Kind.GAP, area=area, reason=Reason.DAMAGED)

    def _read(self, oid: bytes) -> bytes:
        if oid in self._lost:
            self._misses += 1
            return _NOTHING
        return self._objects.read(oid)

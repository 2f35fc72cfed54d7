"""States as trees of entries: looking up, comparing and combining them."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Change, Entry, Kind, Reason, is_gap
from agent_time_machine.store.objects import layout
from agent_time_machine.store.objects.layout import Add, Children, Read

_CACHED_ENTRIES = 30_000
# Patching one entry costs about as much as encoding this many, once its tree has been read.
_PATCHED_FROM = 8
_PATCHED_BYTES = 512 << 10
_PATCHES_KEPT = 16
_FOLDER = Kind.FOLDER  # Before Python 3.12, an enum's member is slow to reach.

# The names below a path that were asked for. The key b"" marks the path itself.
_Selection = dict[bytes, "_Selection"]


class Trees:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._cache: OrderedDict[bytes, Children] = OrderedDict()
        self._cached_entries = 0
        # The next edit is likely to be in a folder that was just patched.
        self._patched: dict[bytes, bytes] = {}
        # For the folders that were patched last: what each was before, and the names that differ.
        self._patches: dict[bytes, tuple[bytes, list[bytes]]] = {}
        self._newest: tuple[bytes | None, Entry | None] = None, None
        self._lock = threading.Lock()

    def root(self, state: bytes) -> Entry | None:
        newest = self._newest
        return newest[1] if state == newest[0] else layout.decode_state(state, self._read)

    def note_newest(self, state: bytes, root: Entry | None) -> None:
        """Spares reading back what was just written, which is what is asked for next."""
        self._newest = state, root

    def children(self, folder: Entry | None) -> Children:
        """What a folder lists; nothing for any other entry. The result must not be changed."""
        if folder is None or folder.kind is not _FOLDER:
            return {}
        try:
            self._cache.move_to_end(folder.oid)
            return self._cache[folder.oid]
        except KeyError:
            return self._remember(folder.oid, layout.decode_folder(folder.oid, self._read))

    def child(self, folder: Entry | None, name: bytes) -> Entry | None:
        children = self.children(folder)
        return children[name] if name in children else unlisted(folder)

    def lookup(self, root: Entry | None, path: bytes) -> Entry | None:
        for name in paths.parts(path):
            if root is None or root.kind is not _FOLDER:
                return unlisted(root)
            children = self.children(root)
            root = children[name] if name in children else unlisted(root)
        return root

    def at(self, state: bytes, path: bytes) -> Entry | None:
        return self.lookup(self.root(state), path)

    def walk(self, entry: Entry | None, path: bytes = b"") -> Iterator[tuple[bytes, Entry]]:
        """The entry and everything under it, parents first."""
        if entry is not None:
            yield path, entry
            for name, child in sorted(self.children(entry).items()):
                yield from self.walk(child, paths.join(path, name))

    def gaps(
        self, entry: Entry | None, path: bytes = b"", *, apart_from: Entry | None = None
    ) -> Iterator[tuple[bytes, Entry]]:
        """What a state leaves out. Only folders with notes are opened.

        Whatever has the same notes in `apart_from`, and so the same gaps, is passed over.
        """
        if entry is None or same_notes(entry, apart_from):
            return
        if rest := unlisted(entry):
            yield path, entry if entry.kind is Kind.GAP else rest
        if entry.kind is Kind.FOLDER and has_notes(entry):
            others = self.children(apart_from)
            for name, child in sorted(self.children(entry).items()):
                if child is not None and not child.is_content:
                    yield from self.gaps(child, paths.join(path, name), apart_from=others.get(name))

    def diff(
        self, before: Entry | None, after: Entry | None, path: bytes = b"", *, expand: bool = False
    ) -> Iterator[Change]:
        """Every path that differs, parents first. A folder counts for its own mode and kind.

        A gap that faces a whole folder is one change, unless `expand` asks for each path in it.
        """
        if before == after:
            return
        if _shallow(before) != _shallow(after):
            yield Change(path, before, after)
        if not expand and (is_gap(before) or is_gap(after)):
            other = after if is_gap(before) else before
            if other is None or not other.reason:
                return
        old, new = self.children(before), self.children(after)
        old_rest, new_rest = unlisted(before), unlisted(after)
        source, names = self._patches.get(after.oid if after else b"", (None, []))
        if before is None or source != before.oid:
            names = [name for name, entry in new.items() if old.get(name, old_rest) != entry]
            names += old.keys() - new.keys()
        for name in sorted(names):
            yield from self.diff(
                old.get(name, old_rest),
                new.get(name, new_rest),
                paths.join(path, name),
                expand=expand,
            )

    def folder(
        self, children: Children, mode: int, area: Area, reason: Reason | None, add: Add
    ) -> Entry:
        """Store a folder. It takes `children` over."""
        if reason is None and None in children.values():
            children = {name: entry for name, entry in children.items() if entry is not None}
        handle = layout.encode_folder(children, area, add)
        self._remember(handle, children)
        return layout.folder_entry(handle, mode, reason)

    def patched(self, folder: Entry, changes: Children, add: Add) -> Entry | None:
        """The folder with new content in some files, if that is quicker than storing it anew."""
        old = self.children(folder)
        if len(old) < _PATCHED_FROM * len(changes) or folder.area is not Area.FILES:
            return None

        def read(oid: bytes) -> bytes:
            return self._patched.pop(oid, None) or self._read(oid)

        def keep(kind: int, data: bytes) -> bytes:
            oid = add(kind, data)
            if sum(map(len, [data, *self._patched.values()])) > _PATCHED_BYTES:
                self._patched.clear()
            self._patched[oid] = data
            return oid

        handle = layout.patch_folder(folder.oid, old, changes, read, keep)
        if handle is None:
            return None
        self._remember(handle, old | changes)
        self._note_patch(handle, folder.oid, [*changes])
        return folder._replace(oid=handle)

    def graft(
        self, base: Entry | None, source: Entry | None, chosen: Iterable[bytes], add: Add
    ) -> Entry | None:
        """`base`, with those changes from `diff(base, source)` whose paths are chosen."""
        selection: _Selection = {}
        for path in chosen:
            node = selection
            for name in paths.parts(path):
                node = node.setdefault(name, {})
            node[b""] = {}
        return self._graft(base, source, selection, add) if selection else base

    def forget(self) -> None:
        with self._lock:
            self._cache.clear()
            self._patched.clear()
            self._newest = None, None
            self._cached_entries = 0

    def _graft(
        self, base: Entry | None, source: Entry | None, selection: _Selection, add: Add
    ) -> Entry | None:
        chosen = selection.pop(b"", None) is not None
        if chosen and not selection and (is_gap(base) or is_gap(source)):
            return source
        children = dict(self.children(base))
        for name, below in selection.items():
            children[name] = self._graft(
                self.child(base, name), self.child(source, name), below, add
            )
        if source is not None and source.kind is Kind.FOLDER:
            if chosen and source.reason and base is not None and not base.reason:
                # It is no longer listed, and a name that is absent in both must not become a gap.
                absent = (name for name, one in self.children(source).items() if one is None)
                children = dict.fromkeys(absent) | children
            if chosen or base is None or base.is_content:
                return self.folder(children, source.mode, source.area, source.reason, add)
            if base.kind is Kind.GAP:
                return self.folder(children, source.mode, source.area, base.reason, add)
        elif (chosen and not any(children.values())) or base is None or not base.oid:
            return source
        assert base is not None
        # A deleted folder stays while it holds files whose deletion was not chosen.
        return self.folder(children, base.mode, base.area, base.reason, add)

    def _note_patch(self, handle: bytes, source: bytes, names: list[bytes]) -> None:
        """A folder's old versions leave the cache first, or a run of edits would empty it."""
        with self._lock:
            self._patches[handle] = source, names
            if len(self._patches) > _PATCHES_KEPT:
                oldest, _ = self._patches.pop(next(iter(self._patches)))
                if oldest not in self._patches and (gone := self._cache.pop(oldest, None)):
                    self._cached_entries -= len(gone) + 1

    def _remember(self, handle: bytes, children: Children) -> Children:
        with self._lock:
            if handle not in self._cache:
                self._cache[handle] = children
                self._cached_entries += len(children) + 1
            while self._cached_entries > _CACHED_ENTRIES and len(self._cache) > 16:
                self._cached_entries -= len(self._cache.popitem(last=False)[1]) + 1
        return children


def unlisted(entry: Entry | None) -> Entry | None:
    """What stands under this entry at a name that it does not list: a gap, or nothing."""
    if entry is None or entry.reason is None:
        return None
    return _plain_gap(entry.area, entry.reason)


@functools.cache
def _plain_gap(area: Area, reason: Reason) -> Entry:
    return Entry(Kind.GAP, area=area, reason=reason)


def has_notes(folder: Entry) -> bool:
    """Whether there may be a gap, a sealed file or an unusual mode anywhere under it."""
    return not folder.oid.endswith(layout.NO_TREE)


def has_ignored(folder: Entry) -> bool:
    """Whether anything that git ignores is saved under it."""
    return folder.oid[len(layout.NO_TREE) : 2 * len(layout.NO_TREE)] != layout.NO_TREE


def same_notes(one: Entry | None, other: Entry | None) -> bool:
    """Whether both have the very same gaps, which a folder's last tree alone decides."""
    if one is None or other is None or one.kind is not Kind.FOLDER:
        return one == other
    notes = -len(layout.NO_TREE)
    return _shallow(one) == _shallow(other) and one.oid[notes:] == other.oid[notes:]


def _shallow(entry: Entry | None) -> object:
    if entry is not None and entry.kind is Kind.FOLDER:
        return entry.mode, entry.area, entry.reason
    return entry

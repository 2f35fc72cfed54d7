"""Finding the credentials among git's objects, by their names in trees and by their content.

No history is walked. A name gives a credential away by itself or with the name of its folder, so
each tree is read once, in any order, and one that nothing reaches counts too.
"""

import contextlib
import os
import stat
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterator

from dulwich.errors import ObjectFormatException
from dulwich.objects import parse_tree

from agent_time_machine.store.kept import layout, loose
from agent_time_machine.store.kept.folders import ObjectFolders, PackFile
from agent_time_machine.store.kept.loose import BLOB, TREE
from agent_time_machine.store.kept.parsing import delta_result_size, parse_entry_header
from agent_time_machine.store.kept.withheld import Keeper
from agent_time_machine.store.model import file_names
from agent_time_machine.store.platform.reading import opened, read_at

# An entry's header, and enough of a delta to inflate its first bytes.
_PEEK_BYTES = 512
# The kind of a delta whose base comes later in its pack.
_UNKNOWN = 0


class Spotter:
    def __init__(self, objects: ObjectFolders, keeper: Keeper, checkout: bytes) -> None:
        self._objects, self._keeper = objects, keeper
        # Any tree may be the top one, which matters for a repository in `~/.ssh`.
        self._top = b"/" + os.path.basename(checkout) + b"/"
        self._harmless: set[bytes] = set()
        self._folders_read: set[tuple[bytes, bytes]] = set()
        self.found: set[bytes] = set()

    def read_loose(self, oid: bytes) -> None:
        for folder in self._objects.folders:
            with contextlib.suppress(*loose.UNREADABLE):
                kind, size, chunks = loose.stream(folder + b"/" + layout.loose_name(oid), oid)
                if self._is_worth_reading(kind, size):
                    self._read(kind, b"".join(chunks))
                return

    def read_pack(self, pack: PackFile, stop: Callable[[], bool]) -> bool:
        """Says whether it came to the end. Raises if the pack or its index cannot be opened."""
        for done, (offset, kind, size) in enumerate(_entries(pack, self._objects.hash_size)):
            if not done % 100 and stop():
                return False
            if self._is_worth_reading(kind, size) and (found := pack.read_at(offset)):
                self._read(*found)
        return True

    def _is_worth_reading(self, kind: int, size: int | None) -> bool:
        if kind == BLOB:
            return size is None or self._keeper.may_be_copy(size)
        return kind in (TREE, _UNKNOWN)

    def _read(self, kind: int, data: bytes) -> None:
        if kind == BLOB and self._keeper.is_copy(data):
            self.found.add(loose.id_of(loose.with_header(BLOB, data), self._objects.hash_size))
        harmless = self._harmless
        for name, mode, oid in self._rows(data) if kind == TREE else ():
            if name in harmless:
                continue
            is_named = file_names.is_credential(self._top + name)
            is_place = file_names.may_hold_credentials(name)
            if is_named and stat.S_ISREG(mode):
                self.found.add(oid)
            elif is_place and stat.S_ISDIR(mode):
                self._read_folder(name, oid)
            elif not (is_named or is_place):
                harmless.add(name)

    def _read_folder(self, folder: bytes, tree: bytes) -> None:
        if (folder, tree) not in self._folders_read:
            self._folders_read.add((folder, tree))
            for name, mode, oid in self._rows((self._objects.read(tree) or (TREE, b""))[1]):
                if stat.S_ISREG(mode) and file_names.is_credential(b"/%s/%s" % (folder, name)):
                    self.found.add(oid)

    def _rows(self, tree: bytes) -> list[tuple[bytes, int, bytes]]:
        try:
            return list(parse_tree(tree, self._objects.hash_size))
        except (ObjectFormatException, ValueError):
            return []


def _entries(pack: PackFile, hash_size: int) -> Iterator[tuple[int, int, int | None]]:
    """Each object's offset, its kind, and its size if that shows without resolving a delta."""
    offsets = pack.offsets()
    kinds = bytearray(len(offsets))
    with opened(None, os.path.realpath(pack.stem + b".pack")) as fd:
        for number, offset in enumerate(offsets):
            raw = read_at(fd, _PEEK_BYTES, offset)
            kind, size = _UNKNOWN, None
            with contextlib.suppress(ValueError, IndexError, zlib.error):
                header = parse_entry_header(raw, hash_size)
                if (base := header.base) is None:
                    kind, size = header.kind, header.size
                elif start := offset - base if isinstance(base, int) else pack.offset(base):
                    kind = kinds[bisect_left(offsets, start)]
                    size = delta_result_size(raw[header.length :]) if kind == BLOB else None
            kinds[number] = kind
            yield offset, kind, size

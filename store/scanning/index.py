"""What the disk looked like when a state was read, so that a scan can skip what is unchanged.

It is only a cache: losing it costs a re-read. Each folder is a few packed strings, which takes a
third of the memory that an object for each file would.
"""

from __future__ import annotations

import marshal
import sys
from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from isal import isal_zlib

from agent_time_machine.store.model import paths
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.stamps import FOLDER

# The stamp of a path that the next scan must read again, whatever its status.
STALE = 0
# Stamps are Python's own hashes, which may differ between versions.
_TAG = f"index 2 {sys.version_info[:2]}\n".encode()


class Folder(NamedTuple):
    # The key of the rules that its names were judged by; 0 if not all of them were.
    rules: int = 0
    mode: int = 0
    reason: str = ""
    names: bytes = b""
    stamps: bytes = b""
    # The saved size of each ignored file; 0 for one that was left out, or is large.
    ignored: dict[bytes, int] | None = None
    # If a verdict depended on what git tracks: the stamp of git's index, and a sum of the names.
    tracked: tuple[int, int] | None = None

    @property
    def entries(self) -> int:
        return len(self.stamps) // 8

    def lists(self, names: Iterable[bytes], stamps: list[int]) -> bool:
        """Whether these are all of its names, and none has changed."""
        return array("q", stamps).tobytes() == self.stamps and b"/".join(names) == self.names

    def has_folders(self, names: list[bytes], stamps: list[int]) -> bool:
        """Whether each of these names was a folder, and still is."""
        if stamps.count(FOLDER) != len(names):
            return False
        listed, known = b"/%s/" % self.names, memoryview(self.stamps).cast("q")
        places = (listed.find(b"/%s/" % name) for name in names)
        return all(at >= 0 and known[listed.count(b"/", 0, at)] == FOLDER for at in places)

    def unpacked(self) -> dict[bytes, int]:
        return dict(zip(self.names.split(b"/"), array("q", self.stamps), strict=False))


def packed(stamps: dict[bytes, int]) -> tuple[bytes, bytes]:
    """A folder's `names` and `stamps`."""
    names = sorted(stamps)
    return b"/".join(names), array("q", map(stamps.__getitem__, names)).tobytes()


class Index:
    def __init__(self, state: bytes = b"") -> None:
        # The state that the stamps describe.
        self.state = state
        self.folders: dict[bytes, Folder] = {}
        # Files with several names. A write through another name raises no event here.
        self.linked: set[bytes] = set()
        self.ignored_bytes = 0
        self.entries = 0
        self.unsaved = False

    def put(self, path: bytes, folder: Folder) -> None:
        old = self.folders.get(path)
        self.entries += folder.entries - (old.entries if old else 0)
        self.folders[path] = folder
        self.unsaved = True

    def absorb(self, folders: dict[bytes, Folder], linked: set[bytes]) -> None:
        """Take in folders that another scan read, and that are new to this index."""
        for path, folder in folders.items():
            self.put(path, folder)
            self.ignored_bytes += sum((folder.ignored or {}).values())
        self.linked |= linked

    def drop(self, path: bytes) -> None:
        """Let go of a file, or of a folder and all that is under it."""
        self.linked.discard(path)
        folder = self.folders.pop(path, None)
        if folder is not None:
            self.unsaved = True
            self.entries -= folder.entries
            self.ignored_bytes -= sum((folder.ignored or {}).values())
            for name in folder.names.split(b"/") if folder.names else ():
                self.drop(paths.join(path, name))

    def invalidate(self, stale: list[bytes]) -> None:
        """Mark these paths as stale, so that the next scan reads them again."""
        by_parent: dict[bytes, list[bytes]] = {}
        for path in stale:
            self.drop(path)
            if path:
                parent, name = paths.split(path)
                by_parent.setdefault(parent, []).append(name)
        for parent, names in by_parent.items():
            if (folder := self.folders.get(parent)) is not None:
                listed, stamps = packed(folder.unpacked() | dict.fromkeys(names, STALE))
                self.put(parent, folder._replace(names=listed, stamps=stamps))

    def save(self, path: Path) -> None:
        folders = {name: tuple(folder) for name, folder in self.folders.items()}
        body = marshal.dumps((self.state, folders, self.linked, self.ignored_bytes))
        # It is most of what a second worktree adds to the home. zlib's checksum also finds damage.
        durable.replace(path, _TAG + isal_zlib.compress(body, 1), synced=False)
        self.unsaved = False

    @classmethod
    def load(cls, path: Path) -> Index:
        """The saved index, or an empty one if it is missing, damaged or of another version."""
        index = cls()
        try:
            data = path.read_bytes()
            body = isal_zlib.decompress(data[len(_TAG) :]) if data.startswith(_TAG) else b""
        except (OSError, isal_zlib.error):  # type: ignore[misc]
            return index
        if body:
            index.state, folders, index.linked, index.ignored_bytes = marshal.loads(body)
            index.folders = {name: Folder._make(fields) for name, fields in folders.items()}
            index.entries = sum(folder.entries for folder in index.folders.values())
        return index

"""What the disk looked like when a state was read, so that a scan can skip what is unchanged.

It is only a cache: losing it costs a re-read, and the dates of files that go before that. Each
folder is a few packed strings, which takes a third of the memory of an object for each file.
"""

from __future__ import annotations

import marshal
import os
import sys
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from isal import isal_zlib

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Change, Kind
from agent_time_machine.store.model.former import Former, is_file, version_of
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.stamps import FOLDER

# The stamp of a path that the next scan must read again, whatever its status.
STALE = 0
_MOST_NAMES = 16
# Stamps are Python's own hashes, which may differ between versions.
_TAG = f"index 4 {sys.version_info[:2]}\n".encode()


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
    # The mtime of each name, 0 where it is not known, and the folder's own.
    dates: bytes = b""
    date: int = 0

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

    def dated(self) -> dict[bytes, int]:
        return dict(zip(self.names.split(b"/"), array("q", self.dates), strict=False))

    def dates_for(self, names: bytes, statuses: Mapping[bytes, os.stat_result]) -> bytes:
        """`dates`, once the folder has these `names`, of which a scan has just seen some."""
        listed = names.split(b"/") if names else []
        try:
            if names == self.names and len(statuses) < len(listed):
                dates = array("q", self.dates or bytes(len(self.stamps)))
                for name, status in statuses.items():
                    at = bisect_left(listed, name)
                    if listed[at : at + 1] == [name]:
                        dates[at] = status.st_mtime_ns
            else:
                old = self.dated() if self.dates else {}
                found = [s.st_mtime_ns if (s := statuses.get(n)) else old.get(n, 0) for n in listed]
                dates = array("q", found)
        except OverflowError:  # After the year 2262.
            return b""
        return dates.tobytes()


def packed(stamps: dict[bytes, int]) -> tuple[bytes, bytes]:
    """A folder's `names` and `stamps`."""
    names = sorted(stamps)
    return b"/".join(names), array("q", map(stamps.__getitem__, names)).tobytes()


def hard_links(linked: Mapping[bytes, tuple[int, int]]) -> dict[bytes, Former]:
    """The other names of each of these files. Nothing else is filled in."""
    names: dict[int, list[bytes]] = {}
    for path, (inode, _) in linked.items():
        names.setdefault(inode, []).append(path)
    # A few names lead to the rest, and a thousand names of one file must not cost a million.
    return {
        path: Former(
            b"",
            0,
            tuple(name for name in names[inode][:_MOST_NAMES] if name != path),
            max(count - len(names[inode]), 0),
        )
        for path, (inode, count) in linked.items()
    }


class Index:
    def __init__(self, state: bytes = b"") -> None:
        # The state that the stamps describe.
        self.state = state
        self.folders: dict[bytes, Folder] = {}
        # Files with several names. A write through another name raises no event here.
        # Each has what identifies its inode, and how many names that has in all.
        self.linked: dict[bytes, tuple[int, int]] = {}
        # For each path that has changed and is not recorded yet: the fields of a `Former`.
        self.formers: dict[bytes, tuple[bytes, int, tuple[bytes, ...], int]] = {}
        # Of what a rescue has saved in build folders, which have no other place here.
        self.rescued_dates: dict[bytes, int] = {}
        # What the present look has replaced.
        self._old_folders: dict[bytes, Folder] = {}
        self._old_links: dict[bytes, tuple[int, int] | None] = {}
        self.ignored_bytes = 0
        self.entries = 0
        self.unsaved = False

    def put(self, path: bytes, folder: Folder) -> None:
        if (old := self.folders.get(path)) is not None:
            self._old_folders.setdefault(path, old)
        self.entries += folder.entries - (old.entries if old else 0)
        self.folders[path] = folder
        self.unsaved = True

    def put_date(self, path: bytes, date: int) -> None:
        """A folder's own."""
        folder = self.folders.get(path)
        if folder is not None and folder.date != date and folder.mode:  # A gap has neither.
            self.put(path, folder._replace(date=date))

    def put_link(self, path: bytes, status: os.stat_result) -> None:
        self._old_links.setdefault(path, None)
        self.linked[path] = hash((status.st_dev, status.st_ino)), status.st_nlink

    def note_formers(self, changes: Iterable[Change]) -> None:
        """After a look: what each changed path was, which the index has just ceased to say."""
        known, self.formers = self.formers, {}
        links: dict[bytes, Former] = {}
        if any(self._old_links.values()):
            links = hard_links(
                {p: one for p, one in (self.linked | self._old_links).items() if one}
            )
        dates: dict[bytes, dict[bytes, int]] = {}
        for path, before, _ in changes:
            if before is None or (before.kind is Kind.GAP and not is_file(before)):
                continue
            version, (parent, name) = version_of(before), paths.split(path)
            if path in known and known[path][0] == version:  # It has waited since an earlier look.
                self.formers[path] = known[path]
                continue
            if is_file(before) and parent not in dates:
                dates[parent] = self._before_look(parent).dated()
            date = dates[parent].get(name, 0) if is_file(before) else self._before_look(path).date
            _, _, names, outside = links.get(path) or Former(b"", 0)
            self.formers[path] = version, date or self.rescued_dates.get(path, 0), names, outside

    def take_formers(self, changes: Iterable[Change]) -> dict[bytes, Former]:
        """Those that are worth keeping with these changes, which are being recorded."""
        taken = ((one, self.formers.pop(one.path, None)) for one in changes)
        found = ((one, Former(*fields)) for one, fields in taken if fields)
        return {c.path: was for c, was in found if was.is_linked or (was.date and not c.after)}

    def _before_look(self, path: bytes) -> Folder:
        return self._old_folders.get(path) or self.folders.get(path) or Folder()

    def absorb(self, folders: dict[bytes, Folder], linked: dict[bytes, tuple[int, int]]) -> None:
        """Take in folders that another scan read, and that are new to this index."""
        for path, folder in folders.items():
            self.put(path, folder)
            self.ignored_bytes += sum((folder.ignored or {}).values())
        self.linked |= linked

    def drop(self, path: bytes) -> None:
        """Let go of a file, or of a folder and all that is under it."""
        if path in self.linked:
            self._old_links.setdefault(path, self.linked.pop(path))
        folder = self.folders.pop(path, None)
        if folder is not None:
            self._old_folders.setdefault(path, folder)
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
                dates = packed(
                    dict.fromkeys(folder.unpacked(), 0) | folder.dated() | dict.fromkeys(names, 0)
                )[1]
                self.put(parent, folder._replace(names=listed, stamps=stamps, dates=dates))

    def doubt_stamp(self, path: bytes) -> None:
        """As `invalidate` for one file, but its date and its links stay known."""
        parent, name = paths.split(path)
        if (folder := self.folders.get(parent)) and name in (stamps := folder.unpacked()):
            self.put(parent, folder._replace(stamps=packed(stamps | {name: STALE})[1]))

    def end_look(self) -> None:
        self._old_folders, self._old_links = {}, {}

    def save(self, path: Path) -> None:
        folders = {name: tuple(folder) for name, folder in self.folders.items()}
        noted = self.linked, self.formers, self.rescued_dates
        body = marshal.dumps((self.state, folders, noted, self.ignored_bytes))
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
            index.state, folders, noted, index.ignored_bytes = marshal.loads(body)
            index.linked, index.formers, index.rescued_dates = noted
            index.folders = {name: Folder._make(folder) for name, folder in folders.items()}
            index.entries = sum(folder.entries for folder in index.folders.values())
        return index

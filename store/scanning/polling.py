"""What a watcher would have reported, found by comparing the disk with the index.

It costs one `lstat` for each path and judges no rules, which a scan does in every folder. A folder
is listed only when its own stamp has changed.
"""

import os
import time
from array import array
from stat import S_IFDIR

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.wanted import DEEP, REREAD, Wanted
from agent_time_machine.store.platform import fs
from agent_time_machine.store.platform.stamps import FOLDER, is_fresh, stamp_of, stamps_of
from agent_time_machine.store.scanning.index import STALE, Folder, Index


class Poller:
    def __init__(self, root: bytes, known: Index) -> None:
        self.index = known
        self._root = root
        # Each folder's stamp when its names last agreed with the index.
        self._listed: dict[bytes, int] = {}
        self._wanted = Wanted()
        self._now = 0

    def take(self) -> Wanted:
        # The root is always visited, since rules come from outside the workspace too.
        self._wanted, self._now = Wanted(REREAD), time.time_ns()
        if len(self._listed) > 2 * len(self.index.folders):
            self._listed.clear()
        try:
            self._folder(b"", self._root, fs.lstat(self._root))
        except OSError:
            self._wanted.flags |= DEEP
        return self._wanted

    def _folder(self, path: bytes, absolute: bytes, status: os.stat_result) -> None:
        known = self.index.folders.get(path)
        if (
            known is None
            or known.reason
            or not known.rules
            or status.st_mode != S_IFDIR | known.mode
        ):
            self._wanted.add(path, DEEP)
            return
        names = known.names.split(b"/") if known.names else []
        prefix, below, lstat = absolute + b"/", path + b"/" if path else b"", fs.lstat
        try:
            if self._listed.get(path) != stamp_of(status):
                names = self._list(path, absolute, status, names)
            statuses = [lstat(prefix + name) for name in names]
        except OSError:
            self._wanted.add(path, DEEP)
            return
        stamps = stamps_of(statuses)
        if array("q", stamps).tobytes() != known.stamps:
            self._compare(path, known, names, stamps)
        if FOLDER in stamps:
            for name, stamp, child in zip(names, stamps, statuses, strict=False):
                if stamp == FOLDER:
                    self._folder(below + name, prefix + name, child)
        if b".git" in names:  # Its ignore rules may have changed.
            self._wanted.add(path, REREAD)

    def _list(
        self, path: bytes, absolute: bytes, status: os.stat_result, names: list[bytes]
    ) -> list[bytes]:
        """Those of the names that are still there."""
        present = set(fs.listdir(absolute))
        if differing := present.symmetric_difference(names):
            for name in differing:
                self._wanted.add(paths.join(path, name), DEEP)
            return [name for name in names if name in present]
        if not is_fresh(status, self._now):
            self._listed[path] = stamp_of(status)
        return names

    def _compare(self, path: bytes, known: Folder, names: list[bytes], stamps: list[int]) -> None:
        before = known.unpacked()
        for name, stamp in zip(names, stamps, strict=True):
            if before.get(name, STALE) != stamp:
                self._wanted.add(paths.join(path, name), DEEP)

"""Copying states from one store to another, with only what may travel.

Push and pull use the same sieve, so a pull trusts nothing that a push would have done. Whatever is
held back becomes a gap, and so is never deleted on the other side.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from agent_time_machine.store import paths
from agent_time_machine.store.errors import Damaged
from agent_time_machine.store.model import Area, Entry, Kind, Reason, is_ignored
from agent_time_machine.store.objects import layout
from agent_time_machine.store.objects.layout import Add, Children, Read
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.scanning.names import is_credential
from agent_time_machine.store.scanning.rules import MAX_DEPTH

# Every spelling that some file system takes for these folders, once invisible characters are gone.
_VERSION_CONTROL = re.compile(rb"(?:\.git|\.jj|\.hg|git~\d)[ .]*(?:[:\\].*)?", re.I | re.S)
_INVISIBLE = re.compile(rb"\xe2\x80[\x8c-\x8f\xaa-\xae]|\xe2\x81[\xaa-\xaf]|\xef\xbb\xbf")
# A few trees that name each other twice can stand for more files than there are atoms.
_MOST_PATHS = 2_000_000

# Takes a file's path and blob across. It may answer with why that cannot be done.
Carry = Callable[[bytes, bytes], Reason | None]


class Sieve:
    def __init__(self, read: Read, add: Add, carry: Carry, newest: bytes = b"") -> None:
        """What the state `newest` ignores or excludes is held back in earlier states too."""
        self._trees = Trees(read)
        self._add = add
        self._carry = carry
        self._newest = self._trees.root(newest) if newest else None
        self._done: dict[tuple[bytes, bytes, bytes, int], tuple[bytes, int]] = {}
        self.paths: set[bytes] = set()

    def state(self, state: bytes) -> bytes:
        root = self._trees.root(state)
        return layout.encode_state(self._entry(b"", root, self._newest)[0], self._add)

    def _entry(
        self, path: bytes, entry: Entry | None, now: Entry | None
    ) -> tuple[Entry | None, int]:
        """What takes its place, and how many paths that is."""
        if entry is None:
            return None, 1
        if _VERSION_CONTROL.fullmatch(_INVISIBLE.sub(b"", paths.split(path)[1])):
            return _gap(Reason.VERSION_CONTROL), 1
        if entry.kind is Kind.GAP:
            return entry._replace(mark=entry.mark[:16]), 1
        if entry.area is Area.SEALED or (entry.kind is Kind.FILE and is_credential(path)):
            return _gap(Reason.CREDENTIAL, Area.IGNORED), 1
        if path and (is_ignored(entry) or is_ignored(now)):
            return _gap(Reason.NOT_PUSHED, Area.IGNORED), 1
        if now is not None and now.reason is Reason.EXCLUDED:
            return _gap(Reason.EXCLUDED), 1
        if path.count(b"/") > MAX_DEPTH:
            return _gap(Reason.TOO_DEEP), 1
        # No setuid bit, and nothing that other users could write to.
        mode = entry.mode & 0o775
        if entry.is_content:
            refused = self._carry(path, entry.oid)
            return _gap(refused) if refused else Entry(entry.kind, mode, entry.oid), 1
        # Copies of one folder are sieved once. Some credentials are known by their folder's name.
        # A push goes by the whole path, since it has to name every file that holds a secret.
        place = path if self._newest else paths.split(path)[1]
        key = entry.oid, now.oid if now else b"", place, path.count(b"/")
        if key not in self._done:
            self._done[key] = self._folder(path, entry, now)
        handle, count = self._done[key]
        return layout.folder_entry(handle, mode, entry.reason), count

    def _folder(self, path: bytes, folder: Entry, now: Entry | None) -> tuple[bytes, int]:
        children: Children = {}
        total, later = 1, self._trees.children(now)
        for name, child in self._trees.children(folder).items():
            self.paths.add(below := paths.join(path, name))
            children[name], count = self._entry(below, child, later.get(name))
            total += count
        if total > _MOST_PATHS:
            raise Damaged(
                f"A snapshot claims over {_MOST_PATHS:,} paths.", hint="It cannot be carried."
            )
        return layout.encode_folder(children, Area.FILES, self._add), total


def _gap(reason: Reason, area: Area = Area.FILES) -> Entry:
    return Entry(Kind.GAP, area=area, reason=reason)

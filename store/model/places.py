"""The paths of one workspace as another spells them: `lib.py` there is `../B/lib.py` here."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.model import paths

# The folders that a request may touch. None stands for all of them.
Reach = Sequence[str] | None


class Place(NamedTuple):
    """The workspace at `root`, seen from the one at `seen_from`. The two may be the same."""

    root: str
    seen_from: str

    @property
    def is_here(self) -> bool:
        return self.root == self.seen_from

    def outer(self, path: bytes) -> bytes:
        """One of its paths, as it is spelt here."""
        if self.is_here:
            return path
        spelt = paths.from_folder(self.absolute(path), os.fsencode(self.seen_from))
        return b"" if spelt == b"." else spelt

    def inner(self, spelt: Iterable[bytes]) -> list[bytes]:
        """Those of these paths that concern it, as its own. A folder above it means all of it."""
        root, found = Path(self.root), []
        for one in spelt:
            path = Path(os.path.normpath(os.path.join(self.seen_from, os.fsdecode(one))))
            if root.is_relative_to(path):
                found.append(b"")
            elif path.is_relative_to(root):
                found.append(os.fsencode(path.relative_to(root).as_posix()))
        return [*dict.fromkeys(found)]

    def absolute(self, path: bytes) -> bytes:
        return os.path.join(os.fsencode(self.root), path) if path else os.fsencode(self.root)

    def hunk_id(self, own: str) -> str:
        """The same edit to `README.md` in two projects has one id there, and needs two here."""
        if self.is_here:
            return own
        return hashlib.sha256(os.fsencode(f"{self.root}\0{own}")).hexdigest()[: len(own)]

    def is_within(self, reach: Reach, touched: Iterable[bytes] = (b"",)) -> bool:
        """Whether a request with this reach may touch these paths of it."""
        if reach is None or self.is_here or "/" in reach:
            return True
        folders = {paths.slashed(os.fsencode(one)).rstrip(b"/") for one in reach}
        return all(paths.within(paths.slashed(self.absolute(path)), folders) for path in touched)


def is_outside(spelt: bytes) -> bool:
    return spelt == b".." or spelt.startswith(b"../") or bool(os.path.splitdrive(spelt)[0])

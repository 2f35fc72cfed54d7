"""Git's object files where they are ordinary files, as in `.git.bak` or in a bare repository."""

import contextlib
import functools
import os
import re

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.scanning.fingerprints import Fingerprints

# Of the names of loose objects and LFS files. Only those and packs are worth asking about.
NAME_LENGTHS = (38, 62, 64)
PACK = b".pack"
_LOOSE = rb"/objects/([0-9a-f]{2})/([0-9a-f]{38}|[0-9a-f]{62})$"


class ObjectFiles:
    def __init__(self, home: Home, fingerprints: Fingerprints) -> None:
        self._home, self._fingerprints = home, fingerprints

    def holds_credential(self, absolute: bytes) -> bool:
        """Whether it has one that a pool knows of, or is the loose object of a known one."""
        if absolute.endswith(PACK) and b"/objects/pack/" in absolute:
            from agent_time_machine.store.kept.folders import PackFile

            for size in {len(oid) // 2 for oid in self._withheld}:
                with contextlib.closing(PackFile(absolute.removesuffix(PACK), size)) as pack:
                    if any(pack.offset(oid) for oid in self._withheld if len(oid) == 2 * size):
                        return True
        elif found := re.search(_LOOSE, absolute):
            return (oid := found[1] + found[2]) in self._withheld or self._is_copy(absolute, oid)
        return b"/lfs/objects/" in absolute and os.path.basename(absolute) in self._withheld

    def _is_copy(self, absolute: bytes, oid: bytes) -> bool:
        from agent_time_machine.store.kept import loose

        with contextlib.suppress(*loose.UNREADABLE, StopIteration):
            kind, size, chunks = loose.stream(absolute, oid)
            is_small = kind == loose.BLOB and self._fingerprints.may_be_copy(size)
            return is_small and self._fingerprints.is_copy(b"".join(chunks))
        return False

    @functools.cached_property
    def _withheld(self) -> set[bytes]:
        from agent_time_machine.store.kept import withheld
        from agent_time_machine.store.kept.pool import all_pools

        keys = (key for pool in all_pools(self._home) for key in withheld.read(pool.folder.path))
        return set(map(os.path.basename, keys))

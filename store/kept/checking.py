"""Finding and mending damage among the files that are a pool's own.

A link to a file that git still has is that file, and `git fsck` is its judge.
"""

import contextlib
import hashlib
import os

from agent_time_machine.store.kept import layout, loose, space
from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.kept.objects import Objects
from agent_time_machine.store.kept.packing import write_packs
from agent_time_machine.store.kept.placing import NewFiles
from agent_time_machine.store.kept.space import Holdings


def damaged_files(holdings: Holdings) -> list[bytes]:
    return [name for name in sorted(holdings.sizes) if not _is_sound(holdings.pool.folder, name)]


def mend(holdings: Holdings, damaged: list[bytes]) -> bool:
    """Save what can be read of them, and take git's copy where it has one. Says if any was lost."""
    pool, units = holdings.pool.folder, set(map(layout.unit_of, damaged))
    names = [name for name in holdings.sizes if layout.unit_of(name) in units]
    readable: set[bytes] = set()
    with contextlib.closing(Objects([pool.path], pool.hash_size)) as kept:
        for pack in list(kept.packs()):
            if (
                stem := pack.stem[len(pool.path) + 1 :]
            ) in units and stem + b".pack" in holdings.dropped:
                with contextlib.suppress(Exception):  # A damaged index can fail in any way.
                    readable.update(oid for oid, _ in pack.entries() if pack.read(oid))
        saved = write_packs(kept, readable, NewFiles(pool.file))
    space.evict(pool, [name for name in names if layout.unit_of(name) not in saved])
    holdings.pool.catch_up()
    return not holdings.dropped.isdisjoint(damaged)


def _is_sound(pool: PoolFolder, name: bytes) -> bool:
    path = pool.file(name)
    if name.startswith(b"lfs/"):
        return _digest(path, "sha256", 0)[0].hex().encode() == os.path.basename(name)
    if name.startswith(b"pack/") and name.endswith((b".pack", b".idx")):
        digest, trailer = _digest(path, loose.hash_name(pool.hash_size), pool.hash_size)
        return digest == trailer
    oid = name.replace(b"/", b"")
    return not layout.is_hex(oid, 2 * pool.hash_size) or loose.is_sound(path, oid)


def _digest(path: bytes, hash_name: str, trailer_bytes: int) -> tuple[bytes, bytes]:
    """Of all but the end of a file, and that end."""
    digest, left = hashlib.new(hash_name), layout.size_of(path) - trailer_bytes
    with contextlib.suppress(OSError), open(path, "rb") as file:
        while left > 0 and (chunk := file.read(min(left, loose.CHUNK_BYTES))):
            digest.update(chunk)
            left -= len(chunk)
        return digest.digest(), file.read()
    return digest.digest(), b""

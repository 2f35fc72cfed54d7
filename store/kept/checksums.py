"""Whether one of git's object files still has the content that its name or its checksum gives."""

import contextlib
import hashlib
import os

from agent_time_machine.store.kept import layout, loose


def is_intact(path: bytes, name: bytes, hash_size: int) -> bool:
    """It reads the whole file. `name` is from the object folder, such as `pack/pack-….idx`."""
    if name.startswith(b"lfs/"):
        return _digest(path, "sha256", 0)[0].hex().encode() == os.path.basename(name)
    if name.startswith(b"pack/") and name.endswith((b".pack", b".idx")):
        digest, trailer = _digest(path, loose.hash_name(hash_size), hash_size)
        return digest == trailer
    oid = name.replace(b"/", b"")
    return not layout.is_hex(oid, 2 * hash_size) or loose.is_sound(path, oid)


def _digest(path: bytes, hash_name: str, trailer_bytes: int) -> tuple[bytes, bytes]:
    """Of all but the end of a file, and that end."""
    digest, left = hashlib.new(hash_name), layout.size_of(path) - trailer_bytes
    with contextlib.suppress(OSError), open(path, "rb") as file:
        while left > 0 and (chunk := file.read(min(left, loose.CHUNK_BYTES))):
            digest.update(chunk)
            left -= len(chunk)
        return digest.digest(), file.read()
    return digest.digest(), b""

"""The names in git's index.

dulwich builds an object for each entry, which is five times slower, and cannot read a split index.
"""

import struct
from collections.abc import Callable, Iterator

_STAT_SIZE = 40
_EXTENDED = 0x40


def tracked_paths(data: bytes, hash_size: int, read: Callable[[bytes], bytes]) -> list[bytes]:
    """Every path in an index; a sparse index's folders end in "/". Empty if it is damaged.

    `read` gives a file beside the index, where a split index keeps most of its entries.
    """
    try:
        paths, end = _entries(data, hash_size)
        link = _extension(data[end:-hash_size], b"link")
        if not any(link[:hash_size]):
            return paths
        shared, _ = _entries(read(b"sharedindex." + link[:hash_size].hex().encode()), hash_size)
        deleted = set(_set_bits(link[hash_size:], len(shared)))
    except (ValueError, IndexError, struct.error):
        return []
    # An entry that replaces a shared one has no name of its own.
    return [path for at, path in enumerate(shared) if at not in deleted] + [*filter(None, paths)]


def _entries(data: bytes, hash_size: int) -> tuple[list[bytes], int]:
    signature, version, count = struct.unpack_from(">4sII", data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("not an index")
    flags = _STAT_SIZE + hash_size
    paths: list[bytes] = []
    path = b""
    at = 12
    for _ in range(count):
        start = at + flags + (4 if data[at + flags] & _EXTENDED else 2)
        if version == 4:
            # Each name says how much to drop from the end of the one before it.
            drop = data[start] & 0x7F
            while data[start] & 0x80 and drop <= len(path):
                start += 1
                drop = (drop + 1) << 7 | data[start] & 0x7F
            at = data.index(0, start + 1) + 1
            path = path[: len(path) - drop] + data[start + 1 : at - 1]
        else:
            end = data.index(0, start)
            path = data[start:end]
            at += (end - at + 8) & ~7
        paths.append(path)
    return paths, at


def _extension(data: bytes, wanted: bytes) -> bytes:
    at = 0
    while at + 8 <= len(data):
        name, size = struct.unpack_from(">4sI", data, at)
        at += 8 + size
        if name == wanted:
            return data[at - size : at]
    return b""


def _set_bits(bitmap: bytes, limit: int) -> Iterator[int]:
    """The positions set in an EWAH bitmap: runs of like words, each followed by literal ones."""
    if not bitmap:
        return
    (count,) = struct.unpack_from(">I", bitmap, 4)
    position = literals = 0
    for word in struct.unpack_from(f">{count}Q", bitmap, 8):
        if literals:
            yield from (position + bit for bit in range(64) if word >> bit & 1)
            position += 64
            literals -= 1
        else:
            end = position + 64 * (word >> 1 & 0xFFFFFFFF)
            if word & 1:
                yield from range(position, min(end, limit))
            position, literals = end, word >> 33

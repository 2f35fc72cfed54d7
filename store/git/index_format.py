"""The bytes of git's index, as gitformat-index(5) gives them.

dulwich builds an object for each entry, which is five times slower, and cannot read a split index.
Here an entry is one string, a *record*: path, NUL, stage, flags, mode, raw id. Records sort as git
sorts entries. With `with_stat`, each is followed by the entry's 40 bytes of stat data.
"""

import hashlib
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.git.errors import GitDamaged
from agent_time_machine.store.git.parsing import (
    parsing,
    read_file,
    read_varint,
    shared_length,
    varint,
)

ASSUME_VALID, SKIP_WORKTREE, INTENT_TO_ADD = 0x80, 0x40, 0x20
STAT_SIZE = 40
# Between a record's path and its id: NUL, stage, flags and mode.
FIELDS = struct.Struct(">xBBI")
_EXTENDED = 0x40
_EXTENDED_FLAGS = SKIP_WORKTREE | INTENT_TO_ADD
# A record's NUL, stage and flags, for each first byte of an entry's flags.
_STAGE_AND_FLAGS = [bytes([0, byte >> 4 & 3, byte & ASSUME_VALID]) for byte in range(256)]


class Index(NamedTuple):
    version: int
    records: list[bytes]
    extensions: dict[bytes, bytes]


def decode(data: bytes, git_dir: bytes, hash_size: int, *, with_stat: bool = False) -> Index:
    """A whole index. A split one keeps most of its entries in another file of `git_dir`."""
    index = _decode_file(data, hash_size, with_stat)
    link = index.extensions.get(b"link", b"")
    if not any(link[:hash_size]):
        return index
    path = git_dir + b"/sharedindex." + link[:hash_size].hex().encode()
    if (found := read_file(path)) is None:
        raise GitDamaged(path)
    with parsing(path):
        shared = _decode_file(found.data, hash_size, with_stat).records
    return index._replace(records=_join(shared, index.records, link[hash_size:]))


def encode(index: Index, hash_size: int) -> bytes:
    """An index whose records have their stat data."""
    rest = FIELDS.size + hash_size + STAT_SIZE
    version = 4 if index.version == 4 else 2
    parts = []
    previous = b""
    for record in index.records:
        path = record[:-rest]
        stage, flags, _ = FIELDS.unpack_from(record, len(path))
        first = (flags & ASSUME_VALID) << 8 | stage << 12 | min(len(path), 0xFFF)
        entry = record[-STAT_SIZE:] + record[-STAT_SIZE - hash_size : -STAT_SIZE]
        if flags & _EXTENDED_FLAGS:
            version = max(version, 3)
            entry += struct.pack(">HBx", first | _EXTENDED << 8, flags & _EXTENDED_FLAGS)
        else:
            entry += first.to_bytes(2)
        if version == 4:
            same = shared_length(previous, path)
            parts.append(entry + varint(len(previous) - same) + path[same:] + b"\0")
            previous = path
        else:
            parts.append(entry + path + bytes(8 - (len(entry) + len(path)) % 8))
    parts += [name + len(body).to_bytes(4) + body for name, body in index.extensions.items()]
    data = struct.pack(">4sII", b"DIRC", version, len(index.records)) + b"".join(parts)
    return data + _checksum(data, hash_size)


def _checksum(data: bytes | memoryview, hash_size: int) -> bytes:
    name = "sha1" if hash_size == 20 else "sha256"
    return hashlib.new(name, data, usedforsecurity=False).digest()


def _decode_file(data: bytes, hash_size: int, with_stat: bool) -> Index:
    signature, version, count = struct.unpack_from(">4sII", data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("not an index")
    end = len(data) - hash_size
    # With index.skipHash, git writes zeros.
    if any(data[end:]) and data[end:] != _checksum(memoryview(data)[:end], hash_size):
        raise ValueError("wrong checksum")
    records, at = _records(data, version, count, hash_size, with_stat)
    extensions = {}
    while at < end:
        name, size = struct.unpack_from(">4sI", data, at)
        if not name[:1].isupper() and name not in (b"link", b"sdir"):
            raise ValueError("an extension that a reader must understand")
        extensions[name] = data[at + 8 : at + 8 + size]
        at += 8 + size
    if at != end:
        raise ValueError("cut short")
    return Index(version, records, extensions)


def _records(
    data: bytes, version: int, count: int, hash_size: int, with_stat: bool
) -> tuple[list[bytes], int]:
    """The hook after any git command waits for this loop."""
    records: list[bytes] = []
    add, find, join = records.append, data.index, b"".join
    flags_offset = STAT_SIZE + hash_size
    path = b""
    at = 12
    for _ in range(count):
        flags_at = at + flags_offset
        flags = data[flags_at]
        fields = _STAGE_AND_FLAGS[flags]
        start = flags_at + 2
        if flags & _EXTENDED:
            fields = bytes([0, fields[1], fields[2] | data[start] & _EXTENDED_FLAGS])
            start += 2
        if version == 4:
            # Each name says how much to drop from the end of the one before it.
            drop, start = (
                (data[start], start + 1) if data[start] < 128 else read_varint(data, start)
            )
            end = find(0, start)
            path = path[:-drop] + data[start:end] if drop else path + data[start:end]
            following = end + 1
        else:
            end = find(0, start)
            path = data[start:end]
            following = at + ((end - at + 8) & ~7)
        record = join((path, fields, data[at + 24 : at + 28], data[at + 40 : flags_at]))
        add(record + data[at : at + 40] if with_stat else record)
        at = following
    return records, at


def _join(shared: list[bytes], own: Sequence[bytes], bitmaps: bytes) -> list[bytes]:
    """A split index's first entries have no names, and replace shared ones. The rest are new."""
    if not bitmaps:
        return sorted([*shared, *own])
    deleted, at = _bitmap(bitmaps, 0)
    replaced = list(_set_bits(_bitmap(bitmaps, at)[0], len(shared)))
    for position, record in zip(replaced, own[: len(replaced)], strict=True):
        shared[position] = shared[position].partition(b"\0")[0] + record[record.index(0) :]
    for position in _set_bits(deleted, len(shared)):
        shared[position] = b""
    return sorted([*filter(None, shared), *own[len(replaced) :]])


def _bitmap(data: bytes, at: int) -> tuple[Sequence[int], int]:
    (count,) = struct.unpack_from(">I", data, at + 4)
    return struct.unpack_from(f">{count}Q", data, at + 8), at + 12 + 8 * count


def _set_bits(words: Sequence[int], limit: int) -> Iterator[int]:
    """The positions set in an EWAH bitmap: runs of like words, each followed by literal ones."""
    position = literals = 0
    for word in words:
        if literals:
            yield from (position + bit for bit in range(64) if word >> bit & 1)
            position += 64
            literals -= 1
        else:
            end = position + 64 * (word >> 1 & 0xFFFFFFFF)
            if word & 1:
                yield from range(position, min(end, limit))
            position, literals = end, word >> 33

"""Reading a loose object as a stream, so that its size does not matter."""

import hashlib
import itertools
import os
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from agent_time_machine.store.platform.reading import opened, read_at

COMMIT, TREE, BLOB, TAG = 1, 2, 3, 4
KIND_NAMES = {COMMIT: b"commit", TREE: b"tree", BLOB: b"blob", TAG: b"tag"}
CHUNK_BYTES = 1 << 20
# What reading a damaged or missing file raises.
UNREADABLE = (OSError, ValueError, zlib.error)
_KINDS = {name: kind for kind, name in KIND_NAMES.items()}
_FIRST_READ = 8192


class Stream(NamedTuple):
    kind: int
    size: int
    # Raises after the last one, if they do not hash to the object's id.
    chunks: Iterator[bytes]


def hash_name(hash_size: int) -> str:
    return "sha1" if hash_size == 20 else "sha256"


def with_header(kind: int, data: bytes) -> bytes:
    """An object as git hashes it."""
    return b"%s %d\0%s" % (KIND_NAMES[kind], len(data), data)


def id_of(raw: bytes, hash_size: int) -> bytes:
    return hashlib.new(hash_name(hash_size), raw).hexdigest().encode()


def stream(path: bytes, oid: bytes) -> Stream:
    inflated = _verified(_inflated_file(path), oid)
    header, _, rest = next(inflated).partition(b"\0")
    kind, _, size = header.partition(b" ")
    if kind not in _KINDS:
        raise ValueError("not a git object")
    return Stream(_KINDS[kind], int(size), itertools.chain((rest,), inflated))


def is_sound(path: bytes, oid: bytes) -> bool:
    try:
        for _ in stream(path, oid).chunks:
            pass
    except UNREADABLE:
        return False
    return True


def inflate(fd: int, offset: int) -> Iterator[tuple[bytes, int]]:
    """The pieces of the zlib stream at an offset. With the last comes where the stream ends."""
    inflater, size = zlib.decompressobj(), _FIRST_READ
    while not inflater.eof:
        if not (raw := inflater.unconsumed_tail):
            raw, size = read_at(fd, size, offset), min(size * 4, CHUNK_BYTES)
            offset += len(raw)
        data = inflater.decompress(raw, CHUNK_BYTES)
        if not raw and not data and not inflater.eof:
            raise ValueError("the file is cut short")
        yield data, offset - len(inflater.unused_data)


def _inflated_file(path: bytes) -> Iterator[bytes]:
    with opened(None, os.path.realpath(path) if os.path.islink(path) else path) as fd:
        yield from (data for data, _ in inflate(fd, 0) if data)


def _verified(chunks: Iterator[bytes], oid: bytes) -> Iterator[bytes]:
    digest = hashlib.new(hash_name(len(oid) // 2))
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    if digest.hexdigest().encode() != oid:
        raise ValueError("the object is not what its name says")

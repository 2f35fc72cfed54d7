"""Content as a stream. A large file is a git tree of content-defined chunks, as in bup and restic.

Chunks end where the bytes say so, and so do the trees that list them. An edit therefore makes a
chunk or two and one tree on each level, even if it shifts all that follows. The leaves, in git's
own order, are the file.

A file's id follows from its bytes and from the figures here, so the figures never change.
"""

import hashlib
import re
from binascii import hexlify
from collections.abc import Iterable, Iterator
from stat import S_IFDIR
from typing import Any

from dulwich.objects import object_header, serialize_tree

from agent_time_machine.store.model.entries import chunked_id, is_chunked, split_chunked
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.objects.database import BLOB, TREE, object_id
from agent_time_machine.store.objects.layout import Add, Read, tree_rows

# Up to this size a file is one blob, which can be compared and merged line by line.
LARGEST_WHOLE = 32 << 20
LARGEST_IN_FORMAT_1 = 500 << 20
_SMALLEST_CHUNK, _USUAL_CHUNK, _LARGEST_CHUNK = 64 << 10, 256 << 10, 1 << 20
# A tree ends after one row in 64, chosen by its id.
_USUAL_ROWS, _MOST_ROWS = 64, 512
_MOST_LEVELS = 32
# No file's name is spelt like this in a tree, since `layout` escapes any that begins with %tm%.
_NAME = b"%%tm%%%03d"
_IS_NAME = re.compile(rb"%tm%\d{3}")
_CHUNK_MODE = 0o100644


def is_chunk_name(name: bytes) -> bool:
    return _IS_NAME.fullmatch(name) is not None


def store(blocks: Iterable[bytes], add: Add) -> bytes:
    """Store content that is not empty as chunks, and return its id."""
    level, size, mode = [], 0, _CHUNK_MODE
    for chunk in _cut(blocks):
        level.append(add(BLOB, chunk))
        size += len(chunk)
    while len(level) > 1 or mode == _CHUNK_MODE:
        level, mode = [add(TREE, _tree(rows, mode)) for rows in _grouped(level)], S_IFDIR
    return chunked_id(level[0], size)


def stream(oid: bytes, read: Read) -> Iterator[bytes]:
    """A file's content, in pieces that each fit in memory, whichever way it is stored."""
    if not is_chunked(oid):
        yield read(oid)
        return
    tree, left = split_chunked(oid)
    # A tree from elsewhere may list one chunk, or one empty tree, without end.
    for chunk in _leaves(tree, read, _MOST_LEVELS):
        data = read(chunk)
        left -= len(data)
        if left < 0 or not data:
            raise _malformed()
        yield data
    if left:
        raise _malformed()


def parts(oid: bytes, read: Read) -> Iterator[tuple[int, bytes]]:
    """The kind and id of each object that content is made of, once. A tree is read after that."""
    seen: set[bytes] = set()
    todo = [(TREE, split_chunked(oid)[0]) if is_chunked(oid) else (BLOB, oid)]
    while todo:
        kind, part = todo.pop()
        if part not in seen:
            seen.add(part)
            yield kind, part
            rows = tree_rows(read(part)) if kind == TREE else ()
            todo += [(TREE if mode == S_IFDIR else BLOB, below) for mode, _, below in rows][::-1]


def id_like(blocks: Iterable[bytes], size: int, like: bytes) -> bytes:
    """The id of this content, were it stored in the same way as `like`. Nothing is stored."""
    return store(blocks, object_id) if size and is_chunked(like) else blob_id(blocks, size)


def blob_id(blocks: Iterable[bytes], size: int) -> bytes:
    """The id that this content has as one blob."""
    digest = hashlib.sha1(object_header(BLOB, size), usedforsecurity=False)
    for block in blocks:
        digest.update(block)
    return digest.digest()


def _cut(blocks: Iterable[bytes]) -> Iterator[bytes]:
    from pyfastcdc import FastCDC

    cutter = FastCDC(
        _USUAL_CHUNK, min_size=_SMALLEST_CHUNK, max_size=_LARGEST_CHUNK, normalized_chunking=2
    )
    rest = b""
    for block in blocks:
        data, start = rest + block, 0
        # A chunk is final once a whole largest chunk was there to choose its end from.
        for chunk in cutter.cut_buf(data):
            if len(data) - start < _LARGEST_CHUNK:
                break
            yield data[start : start + chunk.length]
            start += chunk.length
        rest = data[start:]
    for chunk in cutter.cut_buf(rest) if rest else ():
        yield bytes(chunk.data)


def _grouped(oids: list[bytes]) -> Iterator[list[bytes]]:
    rows: list[bytes] = []
    for oid in oids:
        rows.append(oid)
        if len(rows) == _MOST_ROWS or (len(rows) > 1 and not oid[0] % _USUAL_ROWS):
            yield rows
            rows = []
    if rows:
        yield rows


def _tree(oids: list[bytes], mode: int) -> bytes:
    rows: list[Any] = [(_NAME % number, mode, hexlify(oid)) for number, oid in enumerate(oids)]
    return b"".join(serialize_tree(rows))


def _leaves(tree: bytes, read: Read, levels: int) -> Iterator[bytes]:
    rows = tree_rows(read(tree))
    if not rows or not levels:
        raise _malformed()
    for mode, _, oid in rows:
        if mode == S_IFDIR:
            yield from _leaves(oid, read, levels - 1)
        else:
            yield oid


def _malformed() -> Damaged:
    return Damaged(
        "The chunks of a large file in the store do not add up to it.", hint=Hint.SEE_DAMAGE()
    )

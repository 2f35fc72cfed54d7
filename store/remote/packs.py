"""Sending and reading git objects as streams, so that memory does not grow with their size.

dulwich holds each object whole, several times over, and a session archive can be a gigabyte.
"""

from __future__ import annotations

import hashlib
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import IO, NamedTuple, Protocol

from dulwich.errors import ApplyDeltaError
from dulwich.object_format import SHA1
from dulwich.objects import ObjectID, object_header
from dulwich.pack import UnpackedObject, apply_delta, pack_object_header, take_msb_bytes_at
from isal import isal_zlib

from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.platform.reading import read_at

CHUNK = 1 << 20
# The largest object that is ever held in memory: the largest `max_file_mb`.
MAX_OBJECT_BYTES = 500 << 20
_OFFSET_DELTA, _ID_DELTA = 6, 7
_CACHED_BYTES = 32 << 20


class OutgoingObject(NamedTuple):
    """An object to send. Its bytes are read only as they go out."""

    kind: int
    oid: bytes
    size: int
    chunks: Callable[[], Iterable[bytes]]
    compressible: bool = True

    @classmethod
    def of(cls, kind: int, data: bytes) -> OutgoingObject:
        return cls(kind, object_id(kind, data), len(data), lambda: [data])

    def record(self) -> UnpackedObject:
        record = UnpackedObject(self.kind, sha=self.oid, decomp_chunks=[])
        record.comp_chunks = self._entry()  # type: ignore[assignment]
        return record

    def _entry(self) -> Iterator[bytes]:
        yield bytes(pack_object_header(self.kind, None, self.size, SHA1))
        deflate = isal_zlib.compressobj(1) if self.compressible else zlib.compressobj(0)
        yield from filter(None, map(deflate.compress, self.chunks()))
        yield deflate.flush()


class FetchedObjects(Protocol):
    """The objects of one fetch. Every object is checked against its id."""

    def read(self, oid: bytes) -> bytes: ...
    def stream(self, oid: bytes) -> Iterator[bytes]: ...


class PackEntry(NamedTuple):
    kind: int
    size: int
    start: int
    # Of a delta: its base's offset or id.
    base: int | bytes | None


class ReceivedPack:
    """A fetched pack in a temporary file, indexed in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        file.flush()
        self._fd = file.fileno()
        self._offsets: dict[bytes, int] = {}
        self._cache: OrderedDict[int, tuple[int, bytes]] = OrderedDict()
        self._cached_bytes = 0
        try:
            self._index()
        except (IndexError, ValueError, AssertionError) as error:  # dulwich asserts a known kind.
            raise damaged() from error

    def read(self, oid: bytes) -> bytes:
        return self._resolve(self._offset(oid))[1]

    def stream(self, oid: bytes) -> Iterator[bytes]:
        entry = entry_at(self._fd, self._offset(oid))
        if entry.base is None:
            return iter(ZlibStream(self._fd, entry.start, entry.size))
        return iter([self.read(oid)])

    def _offset(self, oid: bytes) -> int:
        if oid not in self._offsets:
            raise damaged(oid)
        return self._offsets[oid]

    def _index(self) -> None:
        offset, deltas = 12, dict[int | bytes, list[int]]()
        for _ in range(int.from_bytes(read_at(self._fd, 4, 8))):
            entry = entry_at(self._fd, offset)
            data = ZlibStream(self._fd, entry.start, entry.size)
            if entry.base is None:
                self._offsets[_streamed_id(entry.kind, entry.size, data)] = offset
            else:
                deltas.setdefault(entry.base, []).append(offset)
                _streamed_id(BLOB, entry.size, data)  # Only to find where it ends.
            offset = data.end
        known = [*self._offsets.items()]
        while known and deltas:
            oid, base = known.pop()
            for offset in (*deltas.pop(oid, ()), *deltas.pop(base, ())):
                kind, whole = self._resolve(offset)
                made = object_id(kind, whole)
                self._offsets.setdefault(made, offset)
                known.append((made, offset))

    def _resolve(self, offset: int) -> tuple[int, bytes]:
        """The kind and content of the object at this offset, with its deltas applied."""
        chain = []
        while (found := self._cache.get(offset)) is None:
            entry = entry_at(self._fd, offset)
            if entry.size > MAX_OBJECT_BYTES:
                raise damaged()
            data = b"".join(ZlibStream(self._fd, entry.start, entry.size))
            if entry.base is None:
                found = entry.kind, data
                break
            chain.append((offset, data))
            offset = entry.base if isinstance(entry.base, int) else self._offset(entry.base)
        kind, data = found
        self._add_to_cache(offset, kind, data)
        for offset, delta in reversed(chain):
            try:
                if _result_size(delta) > MAX_OBJECT_BYTES:
                    raise damaged()
                data = b"".join(apply_delta(data, delta))
            except ApplyDeltaError as error:
                raise damaged() from error
            self._add_to_cache(offset, kind, data)
        return kind, data

    def _add_to_cache(self, offset: int, kind: int, data: bytes) -> None:
        if offset not in self._cache:
            self._cache[offset] = kind, data
            self._cached_bytes += len(data) + 200
        while self._cached_bytes > _CACHED_BYTES:
            self._cached_bytes -= len(self._cache.popitem(last=False)[1][1]) + 200


class ZlibStream:
    """The zlib stream at an offset. Afterwards `end` is the offset that follows it."""

    def __init__(self, fd: int, start: int, size: int | None) -> None:
        self._fd = fd
        self._size = size
        self.end = start

    def __iter__(self) -> Iterator[bytes]:
        inflate, total = zlib.decompressobj(), 0
        step = CHUNK if self._size is None else min(CHUNK, self._size + 64)
        while not inflate.eof:
            data = inflate.unconsumed_tail
            if not data:
                data = read_at(self._fd, step, self.end)
                self.end += len(data)
            try:
                chunk = inflate.decompress(data, CHUNK)
            except zlib.error as error:
                raise damaged() from error
            total += len(chunk)
            if not (data or chunk) or (self._size is not None and total > self._size):
                raise damaged()
            yield chunk
        self.end -= len(inflate.unused_data)


def entry_at(fd: int, offset: int) -> PackEntry:
    """Reads only the entry's header. dulwich's `unpack_object` would inflate all its data too."""
    head = read_at(fd, 40, offset)
    kind, size, used = head[0] >> 4 & 7, head[0] & 15, 1
    while head[used - 1] & 128:
        size |= (head[used] & 127) << (7 * used - 3)
        used += 1
    if kind == _ID_DELTA:
        return PackEntry(kind, size, offset + used + 20, head[used : used + 20])
    if kind != _OFFSET_DELTA:
        return PackEntry(kind, size, offset + used, None)
    back = head[used] & 127
    while head[used] & 128:
        used += 1
        back = (back + 1) << 7 | head[used] & 127
    return PackEntry(kind, size, offset + used + 1, offset - back)


def _streamed_id(kind: int, size: int, chunks: Iterable[bytes]) -> bytes:
    digest = hashlib.sha1(object_header(kind, size), usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return digest.digest()


def hex_id(oid: bytes) -> ObjectID:
    """The id as dulwich takes it: 40 hex digits, as bytes."""
    return ObjectID(oid.hex().encode())


def damaged(oid: bytes = b"") -> Damaged:
    return Damaged(
        f"{f'Object {oid.hex()}' if oid else 'Data'} from the remote is missing or damaged.",
        hint="Try again. If it happens again, check the repository with `git fsck`.",
    )


def _result_size(delta: bytes) -> int:
    """A delta starts with two sizes, seven bits to a byte: its base's, then its result's."""
    _, offset, _ = take_msb_bytes_at(head := delta[:20], 0)
    digits = take_msb_bytes_at(head, offset)[0]
    return sum((byte & 127) << 7 * place for place, byte in enumerate(digits))

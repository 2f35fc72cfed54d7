"""Writing chosen objects as one pack, in memory that does not grow with their content.

As in git, a packed object is copied as it is, and stays a delta if its base comes too.
"""

import contextlib
import functools
import hashlib
import os
import zlib
from binascii import unhexlify
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from io import BytesIO
from typing import BinaryIO

from dulwich.pack import OFS_DELTA, pack_header_chunks, pack_object_header, write_pack_index_v2

from agent_time_machine.store.kept import layout, loose
from agent_time_machine.store.kept.folders import ObjectFolders, OnePack, PackFile, object_format
from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.kept.parsing import HEADER_BYTES, parse_entry_header
from agent_time_machine.store.kept.placing import NewFiles
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.objects.deltas import make_delta
from agent_time_machine.store.platform.reading import read_at

_PACK_HEADER_BYTES = 12


def write_packs(objects: ObjectFolders, ids: Collection[bytes], files: NewFiles) -> list[bytes]:
    """One pack, and a second for what a partial clone's remote sent. Returns their names."""
    promisors = [pack for pack in objects.packs() if pack.is_promisor]
    promised = {oid for oid in ids if any(pack.offset(oid) for pack in promisors)}
    groups = (promised, True), (set(ids) - promised, False)
    return [_write_pack(objects, some, files, promisor) for some, promisor in groups if some]


def write_stand_in(
    pool: PoolFolder, name: bytes, pack: PackFile, without: Container[bytes]
) -> bool:
    """Give the pool a pack without some of its objects. Says whether all the rest could be read.

    A delta against one of those is stored whole, so nothing is left that is made of their bytes.
    """
    objects, files = OnePack(pack, pool.hash_size), NewFiles(pool.file, pool.rewritten)
    ids = {oid for oid, _ in pack.entries() if oid not in without}
    named = functools.partial(layout.stand_in_for, name)
    try:
        _write_pack(objects, ids, files, pack.is_promisor, named)
    except Damaged:
        _write_pack(objects, set(filter(pack.read, ids)), files, pack.is_promisor, named)
        return False
    return True


def _write_pack(
    objects: ObjectFolders,
    ids: set[bytes],
    files: NewFiles,
    promisor: bool,
    named: Callable[[bytes], bytes] = lambda checksum: b"pack/pack-" + checksum.hex().encode(),
) -> bytes:
    with files.temporary() as (file, temporary):
        writer = _Writer(file, objects, len(ids))
        left = set(ids)
        for pack in list(objects.packs()):
            left -= writer.copy_from(pack, left)
        for oid in sorted(left):
            writer.add_whole(oid)
        checksum, index = writer.finish()
        stem = named(checksum)
        files.finish(file, temporary, stem + b".pack")
    if promisor:
        files.write(stem + b".promisor", b"")
    files.sync()
    files.write(stem + b".idx", index)
    files.sync()
    return stem


class _Unreadable(Exception):
    """The source failed, and not the disk that is written to."""


class _Writer:
    def __init__(self, file: BinaryIO, objects: ObjectFolders, count: int) -> None:
        self._file = file
        self._objects = objects
        self._format = object_format(objects.hash_size)
        # For each object: its offset and CRC.
        self._entries: dict[bytes, tuple[int, int]] = {}
        self._new_bases: dict[tuple[bytes, int | bytes], bytes] = {}
        file.write(b"".join(pack_header_chunks(count)))
        self._size = _PACK_HEADER_BYTES

    def copy_from(self, pack: PackFile, wanted: set[bytes]) -> set[bytes]:
        """Returns those that it could give."""
        at = {offset: oid for oid in wanted if (offset := pack.offset(oid))}
        try:
            source = open(pack.stem + b".pack", "rb", buffering=0)  # noqa: SIM115
        except OSError:
            return set()
        with source:
            for offset in sorted(at):
                with contextlib.suppress(_Unreadable):
                    self._add(at[offset], self._copied(source.fileno(), pack, offset, at))
        return wanted & self._entries.keys()

    def add_whole(self, oid: bytes) -> None:
        for place in self._objects.places(oid):
            if isinstance(place, bytes):
                with contextlib.suppress(_Unreadable):
                    return self._add(oid, self._from_loose(place, oid))
        if (found := self._objects.read(oid)) is None:
            raise Damaged(
                f"The kept copy of git's object {oid.decode()} is damaged.", hint=Hint.CHECK_STORE()
            )
        return self._add(oid, self._deflated(found[0], len(found[1]), [found[1]]))

    def finish(self) -> tuple[bytes, bytes]:
        """Returns the pack's checksum, and its index."""
        self._file.seek(0)
        digest = hashlib.new(loose.hash_name(self._objects.hash_size))
        while chunk := self._file.read(loose.CHUNK_BYTES):
            digest.update(chunk)
        self._file.write(checksum := digest.digest())
        rows = sorted((unhexlify(oid), *entry) for oid, entry in self._entries.items())
        write_pack_index_v2(index := BytesIO(), rows, checksum)
        return checksum, index.getvalue()

    def _add(self, oid: bytes, pieces: Iterator[bytes]) -> None:
        crc = size = 0
        while True:
            try:
                piece = next(pieces, None)
            except loose.UNREADABLE as error:
                self._file.seek(self._size, os.SEEK_SET)
                self._file.truncate()
                raise _Unreadable from error
            if piece is None:
                break
            self._file.write(piece)
            crc, size = zlib.crc32(piece, crc), size + len(piece)
        self._entries[oid] = self._size, crc
        self._size += size

    def _copied(
        self, fd: int, pack: PackFile, offset: int, at: dict[int, bytes]
    ) -> Iterator[bytes]:
        header = parse_entry_header(read_at(fd, HEADER_BYTES, offset), self._objects.hash_size)
        kind, distance = header.kind, None
        if header.base is not None:
            base = at.get(offset - header.base) if isinstance(header.base, int) else header.base
            if base not in self._entries:
                place = offset - header.base if isinstance(header.base, int) else header.base
                yield from self._without_base(pack, at[offset], place)
                return
            kind, distance = OFS_DELTA, self._size - self._entries[base][0]
        start = end = offset + header.length
        size = 0
        # Inflating finds where the entry ends, and tests zlib's checksum.
        for data, read_to in loose.inflate(fd, start):
            size, end = size + len(data), read_to
        if size != header.size:
            raise ValueError("the entry is damaged")
        yield bytes(pack_object_header(kind, distance, size, self._format))
        for place in range(start, end, loose.CHUNK_BYTES):
            yield read_at(fd, min(loose.CHUNK_BYTES, end - place), place)

    def _without_base(self, pack: PackFile, oid: bytes, base: int | bytes) -> Iterator[bytes]:
        """The first delta of a base that is left behind becomes the base of the others."""
        if (found := pack.read(oid)) is None:
            raise ValueError("the delta is damaged")
        (kind, data), sibling = found, self._new_bases.setdefault((pack.stem, base), oid)
        other = pack.read(sibling) if sibling in self._entries else None
        if other and (delta := make_delta(other[1], data)):
            distance = self._size - self._entries[sibling][0]
            yield from self._deflated(OFS_DELTA, len(delta), [delta], distance)
        else:
            yield from self._deflated(kind, len(data), [data])

    def _from_loose(self, path: bytes, oid: bytes) -> Iterator[bytes]:
        yield from self._deflated(*loose.stream(path, oid))

    def _deflated(
        self, kind: int, size: int, chunks: Iterable[bytes], distance: int | None = None
    ) -> Iterator[bytes]:
        yield bytes(pack_object_header(kind, distance, size, self._format))
        deflater = zlib.compressobj(1 if size > loose.CHUNK_BYTES else zlib.Z_DEFAULT_COMPRESSION)
        yield from map(deflater.compress, chunks)
        yield deflater.flush()

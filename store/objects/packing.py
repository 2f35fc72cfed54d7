"""Writing a pack as a stream, in memory that does not grow with its contents."""

from __future__ import annotations

import contextlib
import hashlib
import os
import struct
import threading
import zlib
from pathlib import Path
from typing import NamedTuple

from isal import isal_zlib

from agent_time_machine.store import durable

# Packs are cut at this size, so that rewriting one needs no more scratch space than this.
LARGEST_PACK = 64 << 20
_HEADER = struct.Struct(">4sII")
_DELTA_BY_OFFSET = 6
_CHUNK_BYTES = 2 << 20
_UNWRITTEN = (0, 0, 0, 0)


class _Item(NamedTuple):
    oid: bytes
    kind: int
    data: bytes
    base: bytes = b""


class PackWriter:
    """Compresses and writes on a second thread, a chunk behind the caller."""

    def __init__(self, folder: Path, level: int = 1) -> None:
        self._level = level
        self._folder = folder
        self._temporary = durable.temporary_name(folder)
        self._file = os.fdopen(durable.create(self._temporary), "w+b", buffering=0)
        os.lseek(self._file.fileno(), _HEADER.size, os.SEEK_SET)
        # Of what has been written so far.
        self.size = _HEADER.size
        # For each object: its offset, CRC, and the span of its compressed data.
        self._entries: dict[bytes, tuple[int, int, int, int]] = {}
        self._chunk: list[_Item] = []
        self._chunk_bytes = 0
        self._worker: threading.Thread | None = None
        self._failure: BaseException | None = None

    def __contains__(self, oid: bytes) -> bool:
        return oid in self._entries

    def add(self, oid: bytes, kind: int, data: bytes, base: bytes = b"") -> None:
        self._entries[oid] = _UNWRITTEN
        self._chunk.append(_Item(oid, kind, data, base))
        self._chunk_bytes += len(data)
        if self._chunk_bytes >= _CHUNK_BYTES:
            self._wait()
            self._worker = threading.Thread(target=self._write_aside, args=(self._take_chunk(),))
            self._worker.start()

    def add_delta(self, oid: bytes, base: bytes, delta: bytes) -> None:
        """`base` is already in this pack. An object added so cannot be `read` back."""
        self.add(oid, _DELTA_BY_OFFSET, delta, base)

    def settled_size(self) -> int:
        """The size, once all that was added is written."""
        self._wait()
        if self._chunk:
            self._write(self._take_chunk())
        return self.size

    def read(self, oid: bytes) -> bytes:
        if self._entries[oid] is _UNWRITTEN:
            self.settled_size()
        offset, _, skip, length = self._entries[oid]
        return isal_zlib.decompress(os.pread(self._file.fileno(), length, offset + skip))

    def finish(self) -> str:
        """Make the pack durable, and return its name. It exists once its index does."""
        from dulwich.pack import write_pack_index_v2

        self.settled_size()
        file = self._file
        file.seek(0)
        durable.write_all(file.fileno(), _HEADER.pack(b"PACK", 2, len(self._entries)))
        file.seek(0)
        checksum = hashlib.file_digest(file, "sha1").digest()
        durable.write_all(file.fileno(), checksum)
        os.fsync(file.fileno())
        file.close()
        name = f"pack-{checksum.hex()}"
        os.replace(self._temporary, self._folder / f"{name}.pack")
        with os.fdopen(durable.create(self._temporary), "wb") as index:
            rows = sorted((oid, entry[0], entry[1]) for oid, entry in self._entries.items())
            write_pack_index_v2(index, rows, checksum)
            index.flush()
            os.fsync(index.fileno())
        os.replace(self._temporary, self._folder / f"{name}.idx")
        durable.sync(self._folder)
        return name

    def abandon(self) -> None:
        with contextlib.suppress(OSError):
            self._wait()
        with contextlib.suppress(OSError):
            self._file.close()
        with contextlib.suppress(OSError):
            os.unlink(self._temporary)

    def _take_chunk(self) -> list[_Item]:
        chunk, self._chunk, self._chunk_bytes = self._chunk, [], 0
        return chunk

    def _wait(self) -> None:
        if self._worker is not None:
            self._worker.join()
        if self._failure is not None:
            raise self._failure

    def _write_aside(self, chunk: list[_Item]) -> None:
        try:
            self._write(chunk)
        except BaseException as error:
            self._failure = error

    def _write(self, chunk: list[_Item]) -> None:
        parts: list[bytes] = []
        entries: dict[bytes, tuple[int, int, int, int]] = {}
        at = self.size
        for oid, kind, data, base in chunk:
            header = entry_header(kind, len(data))
            if base:
                header += _distance(at - (entries.get(base) or self._entries[base])[0])
            compressed = isal_zlib.compress(data, self._level)
            crc = zlib.crc32(compressed, zlib.crc32(header))
            entries[oid] = (at, crc, len(header), len(compressed))
            parts += (header, compressed)
            at += len(header) + len(compressed)
        durable.write_all(self._file.fileno(), b"".join(parts))
        self._entries.update(entries)
        self.size = at


def _distance(back: int) -> bytes:
    spelt = [back & 127]
    while back := back >> 7:
        back -= 1
        spelt.append(128 | back & 127)
    return bytes(spelt[::-1])


def entry_header(kind: int, size: int) -> bytes:
    """dulwich's does the same at five times the cost, which shows on a first snapshot."""
    header = bytearray([kind << 4 | size & 15])
    size >>= 4
    while size:
        header[-1] |= 128
        header.append(size & 127)
        size >>= 7
    return bytes(header)

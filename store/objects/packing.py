"""Writing a pack as a stream, in memory that does not grow with its contents."""

from __future__ import annotations

import contextlib
import hashlib
import os
import struct
from pathlib import Path

from isal import isal_zlib

from agent_time_machine.store import durable

# Packs are cut at this size, so that rewriting one needs no more scratch space than this.
LARGEST_PACK = 64 << 20
_HEADER = struct.Struct(">4sII")
_DELTA_BY_OFFSET = 6


class PackWriter:
    def __init__(self, folder: Path, level: int = 1) -> None:
        self._level = level
        self._folder = folder
        self._temporary = durable.temporary_name(folder)
        self._file = os.fdopen(durable.create(self._temporary), "w+b", buffering=1 << 20)
        self._file.write(bytes(_HEADER.size))
        self.size = _HEADER.size
        # For each object: its offset, CRC, and the span of its compressed data.
        self._entries: dict[bytes, tuple[int, int, int, int]] = {}

    def __contains__(self, oid: bytes) -> bool:
        return oid in self._entries

    def add(self, oid: bytes, kind: int, data: bytes) -> None:
        self._append(oid, entry_header(kind, len(data)), data)

    def add_delta(self, oid: bytes, base: bytes, delta: bytes) -> None:
        """`base` is already in this pack. An object added so cannot be `read` back."""
        distance = self.size - self._entries[base][0]
        spelt = [distance & 127]
        while distance := distance >> 7:
            distance -= 1
            spelt.append(128 | distance & 127)
        self._append(oid, entry_header(_DELTA_BY_OFFSET, len(delta)) + bytes(spelt[::-1]), delta)

    def _append(self, oid: bytes, header: bytes, data: bytes) -> None:
        compressed = isal_zlib.compress(data, self._level)
        crc = isal_zlib.crc32(compressed, isal_zlib.crc32(header))
        self._entries[oid] = (self.size, crc, len(header), len(compressed))
        self._file.write(header)
        self._file.write(compressed)
        self.size += len(header) + len(compressed)

    def read(self, oid: bytes) -> bytes:
        offset, _, skip, length = self._entries[oid]
        self._file.flush()
        return isal_zlib.decompress(os.pread(self._file.fileno(), length, offset + skip))

    def finish(self) -> str:
        """Make the pack durable, and return its name. It exists once its index does."""
        from dulwich.pack import write_pack_index_v2

        file = self._file
        file.seek(0)
        file.write(_HEADER.pack(b"PACK", 2, len(self._entries)))
        file.seek(0)
        checksum = hashlib.file_digest(file, "sha1").digest()  # type: ignore[call-overload]
        file.write(checksum)
        file.flush()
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
            self._file.close()
        with contextlib.suppress(OSError):
            os.unlink(self._temporary)


def entry_header(kind: int, size: int) -> bytes:
    """dulwich's does the same at five times the cost, which shows on a first snapshot."""
    header = bytearray([kind << 4 | size & 15])
    size >>= 4
    while size:
        header[-1] |= 128
        header.append(size & 127)
        size >>= 7
    return bytes(header)

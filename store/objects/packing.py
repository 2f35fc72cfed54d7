"""Writing a pack as a stream, in memory that does not grow with its contents."""

import contextlib
import hashlib
import os
import zlib
from pathlib import Path

from dulwich.object_format import SHA1
from dulwich.pack import OFS_DELTA, pack_header_chunks, pack_object_header
from isal import isal_zlib

from agent_time_machine.store.objects import pack_index
from agent_time_machine.store.platform import durable, fs
from agent_time_machine.store.platform.reading import read_at
from agent_time_machine.store.text.density import is_dense

# Packs are cut at this size, so that rewriting one needs no more scratch space than this.
LARGEST_PACK = 64 << 20
_HEADER_BYTES = 12
_CHUNK_BYTES = 1 << 20


class PackWriter:
    def __init__(self, folder: Path, level: int = 1) -> None:
        self._level = level
        self._folder = folder
        self._temporary = durable.temporary_name(folder)
        self._file = os.fdopen(durable.create(self._temporary), "w+b", buffering=0)
        os.lseek(self._file.fileno(), _HEADER_BYTES, os.SEEK_SET)
        self.size = self._written = _HEADER_BYTES
        # For each object: its offset, CRC, and the span of its compressed data.
        self._entries: dict[bytes, tuple[int, int, int, int]] = {}
        self._unwritten: list[bytes] = []

    def __contains__(self, oid: bytes) -> bool:
        return oid in self._entries

    @property
    def is_empty(self) -> bool:
        return not self._entries

    def add(self, oid: bytes, kind: int, data: bytes, base: bytes = b"") -> None:
        distance = self.size - self._entries[base][0] if base else None
        header = bytes(pack_object_header(kind, distance, len(data), SHA1))
        compressed = (
            zlib.compress(data, 0) if is_dense(data) else isal_zlib.compress(data, self._level)
        )
        crc = isal_zlib.crc32(compressed, isal_zlib.crc32(header))
        self._entries[oid] = (self.size, crc, len(header), len(compressed))
        self._unwritten += (header, compressed)
        self.size += len(header) + len(compressed)
        if self.size - self._written >= _CHUNK_BYTES:
            self._write()

    def add_delta(self, oid: bytes, base: bytes, delta: bytes) -> None:
        """`base` is already in this pack. An object added so cannot be `read` back."""
        self.add(oid, OFS_DELTA, delta, base)

    def read(self, oid: bytes) -> bytes:
        offset, _, skip, length = self._entries[oid]
        if offset >= self._written:
            self._write()
        return isal_zlib.decompress(read_at(self._file.fileno(), length, offset + skip))

    def finish(self) -> str:
        """Make the pack durable, and return its name. It exists once its index does."""
        self._write()
        file = self._file
        file.seek(0)
        durable.write_all(file.fileno(), b"".join(pack_header_chunks(len(self._entries))))
        file.seek(0)
        checksum = hashlib.file_digest(file, "sha1").digest()
        durable.write_all(file.fileno(), checksum)
        durable.sync_file(file.fileno())
        file.close()
        name = f"pack-{checksum.hex()}"
        fs.replace(self._temporary, self._folder / f"{name}.pack")
        rows = [(oid, entry[0], entry[1]) for oid, entry in self._entries.items()]
        durable.replace(self._folder / f"{name}.idx", pack_index.encode(rows, checksum))
        return name

    def abandon(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()
        with contextlib.suppress(OSError):
            os.unlink(self._temporary)

    def _write(self) -> None:
        durable.write_all(self._file.fileno(), b"".join(self._unwritten))
        durable.start_writing(self._file.fileno(), self._written, self.size - self._written)
        self._unwritten, self._written = [], self.size

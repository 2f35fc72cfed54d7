"""One pack, for reading."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, BinaryIO

from isal import isal_zlib

from agent_time_machine.store.objects.pack_index import PackIndex
from agent_time_machine.store.platform import fs
from agent_time_machine.store.platform.reading import read_at
from agent_time_machine.store.platform.system import MOVES_OPEN_FILES

if TYPE_CHECKING:
    from dulwich.pack import Pack

_LAST_WHOLE_KIND = 4
_FIRST_READ = 4096
_LARGEST_READ = 32 << 20


class PackReader:
    """dulwich reads deltas and unusual packs. A whole object is read here, with `pread`.

    dulwich maps the pack into memory, and importing `dulwich.pack` would slow `tm list`.
    `python -m benchmarks own_code` measures both.
    """

    def __init__(self, stem: str) -> None:
        self._stem = stem
        self._pack: Pack | None = None
        self._file: BinaryIO | None = None
        self._index: PackIndex | None = None
        with contextlib.suppress(OSError, ValueError):
            self._index = PackIndex(f"{stem}.idx")

    def __contains__(self, oid: bytes) -> bool:
        return self._index is not None and self._index.offset(oid) is not None

    def get(self, oid: bytes) -> tuple[int, bytes] | None:
        """Not verified."""
        offset = self._index.offset(oid) if self._index else 0
        if offset is None:
            return None
        try:
            whole = self._whole(offset) if offset else None
            return whole or self._opened().get_raw(oid)  # type: ignore[arg-type]
        except Exception:  # A damaged pack can fail in any way.
            return None
        finally:
            if not MOVES_OPEN_FILES and self._pack is not None:  # Upkeep may have to delete it.
                self._pack.close()
                self._pack = None

    def close(self) -> None:
        for opened in (self._pack, self._file, self._index):
            if opened is not None:
                opened.close()
        self._index = None

    def _whole(self, offset: int) -> tuple[int, bytes] | None:
        if self._file is None:
            self._file = open(f"{self._stem}.pack", "rb", buffering=0, opener=fs.open)  # noqa: SIM115
        raw = read_at(self._file.fileno(), _FIRST_READ, offset)
        kind, size, used = raw[0] >> 4 & 7, raw[0] & 15, 1
        while raw[used - 1] & 128:
            size |= (raw[used] & 127) << 7 * used - 3
            used += 1
        if kind > _LAST_WHOLE_KIND or size > _LARGEST_READ:
            return None
        # Compression can make data a little longer.
        if (longest := size + size // 4 + 512) > _FIRST_READ:
            raw = read_at(self._file.fileno(), longest, offset)
        inflater = isal_zlib.decompressobj()
        data = inflater.decompress(memoryview(raw)[used:], size + 1)
        return (kind, data) if inflater.eof else None

    def _opened(self) -> Pack:
        if self._pack is None:
            from dulwich.object_format import SHA1
            from dulwich.pack import Pack

            self._pack = Pack(self._stem, object_format=SHA1, delta_base_cache_limit=4 << 20)
        return self._pack

"""One pack, for reading."""

from __future__ import annotations

import mmap
import struct
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dulwich.pack import Pack

_INDEX_V2 = b"\xfftOc\0\0\0\2"
_COUNTS = struct.Struct(">256I")
_NAMES_AT = len(_INDEX_V2) + _COUNTS.size


class PackReader:
    """Most looks are for an object that is not here, so they are answered without dulwich."""

    def __init__(self, stem: str) -> None:
        self._stem = stem
        self._pack: Pack | None = None
        self._index: mmap.mmap | None = None
        self._bounds: list[int] = []
        try:
            with open(f"{stem}.idx", "rb") as file:
                self._index = index = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except (OSError, ValueError):
            return
        if len(index) >= _NAMES_AT and index[: len(_INDEX_V2)] == _INDEX_V2:
            counts = (0, *_COUNTS.unpack_from(index, len(_INDEX_V2)))
            self._bounds = [_NAMES_AT + 20 * count for count in counts]

    def get(self, oid: bytes) -> tuple[int, bytes] | None:
        """Not verified."""
        bounds, index = self._bounds, self._index
        if bounds and index and index.find(oid, bounds[oid[0]], bounds[oid[0] + 1]) < 0:
            return None
        try:
            return self._opened().get_raw(oid)  # type: ignore[arg-type]
        except Exception:  # A damaged pack can fail in any way.
            return None

    def close(self) -> None:
        self._bounds = []
        for opened in (self._pack, self._index):
            if opened is not None:
                opened.close()

    def _opened(self) -> Pack:
        if self._pack is None:
            from dulwich.object_format import SHA1
            from dulwich.pack import Pack

            self._pack = Pack(self._stem, object_format=SHA1, delta_base_cache_limit=4 << 20)
        return self._pack

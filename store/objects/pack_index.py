"""A pack's index. dulwich writes it; `packs.py` says why we look objects up in it ourselves."""

import struct
from io import BytesIO

from agent_time_machine.store.platform.reading import mapped

_MAGIC = b"\xfftOc\0\0\0\2"
_COUNTS = struct.Struct(">256I")
_NAMES_AT = len(_MAGIC) + _COUNTS.size
_FAR = 1 << 31


def encode(rows: list[tuple[bytes, int, int]], pack_checksum: bytes) -> bytes:
    """Each row is an object's id, its offset and its CRC."""
    from dulwich.pack import write_pack_index_v2

    write_pack_index_v2(index := BytesIO(), sorted(rows), pack_checksum)
    return index.getvalue()


class PackIndex:
    def __init__(self, path: str) -> None:
        """Raises ValueError for any other kind of file."""
        self._map = mapped(path)
        if len(self._map) < _NAMES_AT or self._map[: len(_MAGIC)] != _MAGIC:
            self._map.close()
            raise ValueError(f"{path} is not a pack index of version 2")
        counts = (0, *_COUNTS.unpack_from(self._map, len(_MAGIC)))
        self._bounds = [_NAMES_AT + 20 * count for count in counts]
        self._offsets_at = _NAMES_AT + 24 * counts[-1]

    def offset(self, oid: bytes) -> int | None:
        """None if the pack lacks the object, and 0 if it lies past 2 GB."""
        at = self._map.find(oid, self._bounds[oid[0]], self._bounds[oid[0] + 1])
        if at < 0:
            return None
        place = self._offsets_at + (at - _NAMES_AT) // 20 * 4
        offset = int.from_bytes(self._map[place : place + 4])
        return offset if offset < _FAR else 0

    def close(self) -> None:
        self._map.close()

"""One table of git's reftable format: sorted refs, then their logs, in blocks.

dulwich reads only a table's first block of refs, and knows neither its logs nor SHA-256.
Garbage raises what `parsing.parsing` turns into `GitDamaged`.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from agent_time_machine.store.git.parsing import read_varint, shared_length, varint
from agent_time_machine.store.git.refs_model import SYMBOLIC, LogEntry

DEFAULT_BLOCK_SIZE = 4096
_REFS, _LOGS, _INDEX = b"r", b"g", b"i"
_DELETED, _ONE_ID, _TWO_IDS, _TARGET = range(4)
_HASH_NAMES = {20: b"sha1", 32: b"s256"}
# Where the refs' index, the objects, their index, the logs and their index start.
_POSITIONS = struct.Struct(">5Q")
_RESTART_INTERVAL = 16
_LAST_UPDATE = (1 << 64) - 1

# A key, the kind of its value, and the value as it is stored.
_Record = tuple[bytes, int, bytes]


class Table:
    """None stands for a deletion, which hides what older tables have under the same key."""

    def __init__(self, data: bytes, hash_size: int) -> None:
        self._data, self._hash_size = data, hash_size
        self._header_size = size = {1: 24, 2: 28}[data[4]]
        self._end = len(data) - size - _POSITIONS.size - 4
        footer = data[self._end :]
        if (
            self._end < size
            or not data.startswith(b"REFT")
            or footer[:size] != data[:size]
            or zlib.crc32(footer[:-4]) != int.from_bytes(footer[-4:])
            or (data[24:size] or b"sha1") != _HASH_NAMES[hash_size]
        ):
            raise ValueError("not a whole reftable")
        self.block_size = int.from_bytes(data[5:8])
        self.last_update = int.from_bytes(data[16:24])
        ref_index, _, _, logs, log_index = _POSITIONS.unpack_from(footer, size)
        self._sections = {_REFS: (0, ref_index), _LOGS: (logs, log_index)}

    @cached_property
    def refs(self) -> dict[bytes, bytes | None]:
        return dict(self._seek(_REFS, b""))

    def ref(self, name: bytes) -> list[bytes | None]:
        """Its value, in a list that is empty if this table does not speak of it."""
        key, value = next(self._seek(_REFS, name), (None, None))
        return [value] if key == name else []

    def log(self, name: bytes) -> Iterator[tuple[int, LogEntry | None]]:
        """Newest first, each entry with the number of the update that made it."""
        for key, entry in self._seek(_LOGS, name + b"\0"):
            if key[:-8] != name + b"\0":
                return
            yield _LAST_UPDATE - int.from_bytes(key[-8:]), entry

    def _seek(self, kind: bytes, wanted: bytes) -> Iterator[tuple[bytes, Any]]:
        """The records of one section, from the first whose key is not below `wanted`."""
        position, index = self._sections[kind]
        if index and wanted:
            position = index
            # An index gives the last key of each block, which may be a lower index.
            while self._kind_at(position) == _INDEX:
                blocks = (at for last, at in self._scan(_INDEX, position) if last >= wanted)
                if (lower := next(blocks, None)) is None:
                    return
                if lower >= position:
                    raise ValueError("an index that leads in a circle")
                position = lower
            if self._kind_at(position) != kind:
                raise ValueError("an index that leads nowhere")
        yield from (record for record in self._scan(kind, position) if record[0] >= wanted)

    def _kind_at(self, position: int) -> bytes:
        at = position or self._header_size
        kind = self._data[at : at + 1] if at != self._end else b""
        if at > self._end or kind not in b"rgio":
            raise ValueError("not a block")
        return kind

    def _scan(self, kind: bytes, position: int) -> Iterator[tuple[bytes, Any]]:
        read = {_REFS: self._ref_value, _LOGS: self._log_value, _INDEX: _index_value}[kind]
        while self._kind_at(position) == kind:
            block, at, position = self._block(kind, position)
            end = len(block) - 2 - 3 * int.from_bytes(block[-2:])
            key = b""
            while at < end:
                shared, at = read_varint(block, at)
                packed, at = read_varint(block, at)
                previous, key = key, key[:shared] + block[at : at + (packed >> 3)]
                value, at = read(block, at + (packed >> 3), packed & 7)
                if at > end or shared > len(previous) or key <= previous:
                    raise ValueError("not a record")
                yield key, value
            if at != end:
                raise ValueError("not a block")

    def _block(self, kind: bytes, position: int) -> tuple[bytes, int, int]:
        """A block, where its records start, and where the next block does.

        The first block, at position 0, includes the file's header.
        """
        data = self._data
        start = (position or self._header_size) + 4
        end = position + int.from_bytes(data[start - 3 : start])
        if end <= start:
            raise ValueError("an empty block")
        if kind != _LOGS:
            padded = data[end] == 0 and end < position + self.block_size
            return (
                data[position:end],
                start - position,
                position + self.block_size if padded else end,
            )
        # Deflating adds at most a little, so this much holds the whole stream.
        deflated = data[start : start + 2 * (end - start) + 64]
        inflater = zlib.decompressobj()
        block = data[position:start] + inflater.decompress(deflated, end - start + 1)
        if not inflater.eof or len(block) != end - position:
            raise ValueError("a log block of the wrong size")
        return block, start - position, start + len(deflated) - len(inflater.unused_data)

    def _ref_value(self, block: bytes, at: int, kind: int) -> tuple[bytes | None, int]:
        _, at = read_varint(block, at)
        if kind == _DELETED:
            return None, at
        if kind == _TARGET:
            target, at = _read_string(block, at)
            return SYMBOLIC + target, at
        if kind > _TARGET:
            raise ValueError("an unknown kind of ref")
        return block[at : at + self._hash_size].hex().encode(), at + kind * self._hash_size

    def _log_value(self, block: bytes, at: int, kind: int) -> tuple[LogEntry | None, int]:
        if kind == _DELETED:
            return None, at
        size = self._hash_size
        old, new = (block[start : start + size].hex().encode() for start in (at, at + size))
        name, at = _read_string(block, at + 2 * size)
        mail, at = _read_string(block, at)
        seconds, at = read_varint(block, at)
        # Git stores +0130 as 130, though the format's description says minutes.
        zone = b"%+05d" % struct.unpack_from(">h", block, at)[0]
        message, at = _read_string(block, at + 2)
        who = b"%s <%s>" % (name, mail)
        return LogEntry(old, new, who, seconds, zone, message.removesuffix(b"\n")), at


def encode(
    refs: Mapping[bytes, bytes | None],
    peeled: Mapping[bytes, bytes],
    logs: Mapping[tuple[bytes, int], LogEntry | None],
    updates: range,
    hash_size: int,
    block_size: int,
) -> bytes:
    """A table for these update numbers. `peeled` gives what each annotated tag's id points to.

    It has no indexes, which are optional. Git adds them when it compacts the table into others.
    """
    header = b"REFT" + bytes([1 if hash_size == 20 else 2]) + block_size.to_bytes(3)
    header += struct.pack(">QQ", updates[0], updates[-1])
    header += b"" if hash_size == 20 else _HASH_NAMES[hash_size]
    data = bytearray(header)
    ref_records = [_ref_record(name, refs[name], peeled) for name in sorted(refs)]
    for number, block in enumerate(_blocks(_REFS, ref_records, block_size, len(header))):
        data += bytes(-len(data) % block_size if number else 0) + block
    log_position = len(data) if refs and logs else 0
    log_records = sorted(_log_record(*key, entry, block_size) for key, entry in logs.items())
    for block in _blocks(_LOGS, log_records, block_size, 0 if refs else len(header)):
        data += block[:4] + zlib.compress(block[4:])
    footer = header + _POSITIONS.pack(0, 0, 0, log_position, 0)
    return bytes(data) + footer + zlib.crc32(footer).to_bytes(4)


def _blocks(kind: bytes, records: Iterable[_Record], size: int, header: int) -> Iterator[bytes]:
    """Each ends with its restarts: the offsets of the records whose keys are stored whole."""

    def finished() -> bytes:
        tail = b"".join(offset.to_bytes(3) for offset in restarts) + len(restarts).to_bytes(2)
        return kind + (header + 4 + len(body) + len(tail)).to_bytes(3) + body + tail

    body = bytearray()
    restarts: list[int] = []
    previous, count = b"", 0
    for key, value_kind, value in records:
        while True:
            is_restart = count % _RESTART_INTERVAL == 0
            shared = 0 if is_restart else shared_length(previous, key)
            record = varint(shared) + varint(len(key) - shared << 3 | value_kind)
            record += key[shared:] + value
            offset = header + 4 + len(body)
            if offset + len(record) + 3 * (len(restarts) + is_restart) + 2 <= size:
                break
            if not count:
                raise ValueError("a record that is larger than a block")
            yield finished()
            body, restarts, count, header = bytearray(), [], 0, 0
        if is_restart:
            restarts.append(offset)
        body += record
        previous, count = key, count + 1
    if count:
        yield finished()


def _ref_record(name: bytes, value: bytes | None, peeled: Mapping[bytes, bytes]) -> _Record:
    update = varint(0)  # counted from the table's first
    if value is None:
        return name, _DELETED, update
    if value.startswith(SYMBOLIC):
        return name, _TARGET, update + _string(value.removeprefix(SYMBOLIC))
    ids = bytes.fromhex((value + peeled.get(value, b"")).decode())
    return name, _TWO_IDS if value in peeled else _ONE_ID, update + ids


def _log_record(name: bytes, update: int, entry: LogEntry | None, block_size: int) -> _Record:
    key = name + b"\0" + (_LAST_UPDATE - update).to_bytes(8)
    if entry is None:
        return key, _DELETED, b""
    who, _, mail = entry.who.removesuffix(b">").partition(b"<")
    value = bytes.fromhex((entry.old + entry.new).decode())
    value += _string(who.removesuffix(b" ")) + _string(mail)
    value += varint(entry.time) + struct.pack(">h", int(entry.zone))
    # Git cuts a message at the same length, so that the record fits a block.
    return key, 1, value + _string(entry.message[: block_size // 2] + b"\n")


def _index_value(block: bytes, at: int, _: int) -> tuple[int, int]:
    return read_varint(block, at)


def _read_string(block: bytes, at: int) -> tuple[bytes, int]:
    size, at = read_varint(block, at)
    return block[at : at + size], at + size


def _string(text: bytes) -> bytes:
    return varint(len(text)) + text

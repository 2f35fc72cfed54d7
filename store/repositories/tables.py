"""Long lists of records, such as an index, stored so that a small change costs little.

A record is a key, a NUL and a value. The list is cut after each key whose hash is a multiple of
256, so a new record changes one blob and leaves the cuts around the others where they were.
"""

import struct
import zlib
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.objects.layout import Add, Read

# The ids of the blobs, in order.
Table = tuple[bytes, ...]
# Each key's records. A path in conflict has several in the index, and a ref has one.
Rows = dict[bytes, tuple[bytes, ...]]

_RECORDS_IN_A_BLOB = 256


def store_table(records: Sequence[bytes], add: Add, stored: Container[bytes] = ()) -> Table:
    """The blobs in `stored` are known to be there already."""
    cuts = [
        at
        for at, record in enumerate(records, 1)
        if not zlib.crc32(record[: record.index(0)]) % _RECORDS_IN_A_BLOB or at == len(records)
    ]
    table = []
    for start, end in pairwise([0, *cuts]):
        some = records[start:end]
        # How many there are, the length of each, and then the records.
        data = struct.pack(f">{len(some) + 1}I", len(some), *map(len, some)) + b"".join(some)
        oid = object_id(BLOB, data)
        table.append(oid if oid in stored else add(BLOB, data))
    return tuple(table)


def records_in(blobs: Iterable[bytes], read: Read) -> Iterator[bytes]:
    for oid in blobs:
        data = read(oid)
        (number,) = struct.unpack_from(">I", data)
        ends = accumulate(struct.unpack_from(f">{number}I", data, 4), initial=4 + 4 * number)
        yield from (data[start:end] for start, end in pairwise(ends))


def rows_in(blobs: Iterable[bytes], read: Read) -> Rows:
    rows: Rows = {}
    for record in records_in(blobs, read):
        key = record[: record.index(0)]
        rows[key] = (*rows.get(key, ()), record)
    return rows


def differences(
    old: Table, new: Table, read: Read
) -> dict[bytes, tuple[tuple[bytes, ...], tuple[bytes, ...]]]:
    """Each key whose records differ, with both sides. Only the blobs that differ are read."""
    shared = set(old) & set(new)
    before, after = (rows_in((one for one in t if one not in shared), read) for t in (old, new))
    sides = ((key, (before.get(key, ()), after.get(key, ()))) for key in sorted({*before, *after}))
    return {key: pair for key, pair in sides if pair[0] != pair[1]}

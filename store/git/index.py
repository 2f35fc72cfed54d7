"""What is staged in git's index: reading it, and changing some paths of it."""

from __future__ import annotations

import os
import struct
import threading
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agent_time_machine.store.git import index_format
from agent_time_machine.store.git.errors import RefMoved
from agent_time_machine.store.git.index_format import FIELDS, STAT_SIZE, Index
from agent_time_machine.store.git.locks import locked
from agent_time_machine.store.git.parsing import ParsedFile, parsing, read_file
from agent_time_machine.store.model.errors import BadInput

# The mode of an entry that stands for a whole folder in a sparse index. Its path ends in "/".
FOLDER_MODE = 0o040000
_MODES = (0o100644, 0o100755, 0o120000, 0o160000, FOLDER_MODE)
# Besides the index that was read last, others stay parsed up to this many entries: about 12 MB.
_KEPT_ENTRIES = 100_000

# By git dir and hash size, with the number of entries. The last is the one read last.
_parsed: dict[tuple[bytes, int], tuple[ParsedFile[list[bytes]], int]] = {}
_parsed_lock = threading.Lock()


class Staged(NamedTuple):
    """One entry of the index, without its stat data."""

    path: bytes
    stage: int
    mode: int
    oid: bytes
    # Of index_format's ASSUME_VALID, SKIP_WORKTREE and INTENT_TO_ADD.
    flags: int = 0

    @classmethod
    def parse(cls, record: bytes) -> Staged:
        end = record.index(0)
        stage, flags, mode = FIELDS.unpack_from(record, end)
        return cls(record[:end], stage, mode, record[end + FIELDS.size :].hex().encode(), flags)

    def record(self) -> bytes:
        fields = FIELDS.pack(self.stage, self.flags, self.mode)
        return self.path + fields + bytes.fromhex(self.oid.decode())


def read_staged(git_dir: bytes, hash_size: int) -> list[bytes] | None:
    """A record for each entry, sorted, or None if there is no index. See `Staged.parse`.

    An index that git only refreshed gives an equal list.
    """
    key = git_dir, hash_size
    with _parsed_lock:
        kept = _parsed.pop(key, None)
    file = kept[0] if kept else _index_file(git_dir, hash_size)
    records = file.get()
    if records is None:
        return None
    with _parsed_lock:
        while sum(count + 1 for _, count in _parsed.values()) > _KEPT_ENTRIES:
            del _parsed[next(iter(_parsed))]
        _parsed[key] = file, len(records)
    return records.copy()


def staged_paths(git_dir: bytes, hash_size: int) -> list[bytes]:
    end = -FIELDS.size - hash_size
    return [record[:end] for record in read_staged(git_dir, hash_size) or ()]


def update_index(
    git_dir: bytes, hash_size: int, changes: Mapping[bytes, tuple[Sequence[bytes], Sequence[bytes]]]
) -> None:
    """For each path, replace the records expected there now by the records wanted.

    Raises `RefMoved`, with nothing written, if a path has other records, or if it would end up
    below another entry or above one.
    """
    for path, (_, wanted) in changes.items():
        _check_records(path, wanted, hash_size)
    with locked(git_dir + b"/index") as file:
        index = _read_for_rewriting(file.path, git_dir, hash_size)
        for path, (expected, _) in changes.items():
            found = _starting_with(index.records, path + b"\0")
            if [record[:-STAT_SIZE] for record in found] != sorted(expected):
                raise RefMoved(path)
        rest = FIELDS.size + hash_size + STAT_SIZE
        records = [record for record in index.records if record[:-rest] not in changes]
        added = [record for _, wanted in changes.values() for record in wanted]
        records += [record + _unknown_stat(Staged.parse(record).mode) for record in added]
        records.sort()
        for record in added:
            _check_nothing_in_the_way(records, Staged.parse(record))
        # The other extensions are caches of the old entries, which git makes again.
        extensions = {name: body for name, body in index.extensions.items() if name == b"REUC"}
        if any(record[-rest - 1 : -rest] == b"/" for record in records):
            extensions[b"sdir"] = b""
        file.commit(index_format.encode(Index(index.version, records, extensions), hash_size))


def _index_file(git_dir: bytes, hash_size: int) -> ParsedFile[list[bytes]]:
    return ParsedFile(
        git_dir + b"/index", lambda data: index_format.decode(data, git_dir, hash_size).records
    )


def _read_for_rewriting(path: bytes, git_dir: bytes, hash_size: int) -> Index:
    """Git distrusts the stat data of a file that is as new as the index: it is "racily clean".

    A newer index would hide an edit made in that second, so such entries get a size of zero,
    which has git compare their content.
    """
    found = read_file(path)
    if found is None:
        return Index(2, [], {})
    with parsing(path):
        index = index_format.decode(found.data, git_dir, hash_size, with_stat=True)
    written = (int(found.status.st_mtime) & 0xFFFFFFFF).to_bytes(4)
    mtime = slice(8 - STAT_SIZE, 12 - STAT_SIZE)
    records = [one[:-4] + bytes(4) if one[mtime] >= written else one for one in index.records]
    return index._replace(records=records)


def _unknown_stat(mode: int) -> bytes:
    return struct.pack(">24xI12x", mode)


def _starting_with(records: list[bytes], prefix: bytes) -> list[bytes]:
    start = end = bisect_left(records, prefix)
    while end < len(records) and records[end].startswith(prefix):
        end += 1
    return records[start:end]


def _check_nothing_in_the_way(records: list[bytes], entry: Staged) -> None:
    """Only the sides of a conflict may have both `a` and `a/b`. A sparse `a/` covers `a/b`."""
    name = entry.path.removesuffix(b"/")
    others = _starting_with(records, name + b"/")
    while name:
        others += _starting_with(records, name + b"\0") + _starting_with(records, name + b"/\0")
        name = name.rpartition(b"/")[0]
    for other in map(Staged.parse, others):
        if other.path != entry.path and (other.stage == entry.stage or other.mode == FOLDER_MODE):
            raise RefMoved(entry.path)


def _check_records(path: bytes, records: Sequence[bytes], hash_size: int) -> None:
    if not records:
        return
    size = len(path) + FIELDS.size + hash_size
    entries = [
        Staged.parse(one) for one in records if len(one) == size and one.find(0) == len(path)
    ]
    stages = {entry.stage for entry in entries}
    if (
        len(stages) != len(records)
        or not (stages == {0} or stages <= {1, 2, 3})
        or {b"", b".", b"..", b".git"} & set(path.removesuffix(b"/").lower().split(b"/"))
        or any(entry.path != path or entry.mode not in _MODES for entry in entries)
        or any((entry.mode == FOLDER_MODE) != path.endswith(b"/") for entry in entries)
    ):
        raise BadInput(f"Git's index cannot hold these entries for {os.fsdecode(path)!r}.")

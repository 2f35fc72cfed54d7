"""Reading git's files: an absent one is None, a bad one `GitDamaged`, and none is parsed twice."""

import contextlib
import errno
import os
import struct
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from agent_time_machine.store.git.errors import GitDamaged
from agent_time_machine.store.platform import fs
from agent_time_machine.store.platform.reading import Changing, Contents, read_once
from agent_time_machine.store.platform.stamps import is_fresh, stamp_of

T = TypeVar("T")
_NO_LIMIT = 1 << 62
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)


def read_file(path: bytes) -> Contents | None:
    """None if nothing is there, or a folder: `refs/heads/a` is no ref while `refs/heads/a/b` is."""
    try:
        try:
            return read_once(None, path, _NO_LIMIT)
        except OSError as error:
            if error.errno != errno.ELOOP:
                raise
            return read_once(None, os.path.realpath(path), _NO_LIMIT)
    except OSError as error:
        if error.errno not in _ABSENT:
            raise GitDamaged(path) from error
    except Changing:  # not a regular file
        if os.path.exists(path) and not os.path.isdir(path):
            raise GitDamaged(path) from None
    return None


@contextlib.contextmanager
def parsing(path: bytes) -> Iterator[None]:
    """What a parser raises on garbage becomes `GitDamaged`."""
    try:
        yield
    except (ValueError, LookupError, OverflowError, struct.error, zlib.error) as error:
        raise GitDamaged(path) from error


class ParsedFile(Generic[T]):
    """What `parse` makes of a file, kept until the file changes."""

    __slots__ = ("_kept", "_parse", "path")

    def __init__(self, path: bytes, parse: Callable[[bytes], T]) -> None:
        self.path = path
        self._parse = parse
        # The stamp, or None while another write could still keep it; a checksum; the value.
        self._kept: tuple[int | None, object, T] | None = None

    def get(self) -> T | None:
        kept = self._kept
        if kept and kept[0] is not None:
            with contextlib.suppress(OSError):
                if stamp_of(fs.stat(self.path)) == kept[0]:
                    return kept[2]
        now = time.time_ns()
        found = read_file(self.path)
        if found is None:
            self._kept = None
            return None
        data, status = found
        checksum = len(data), zlib.crc32(data), data[-80:]
        if kept and kept[1] == checksum:
            value = kept[2]
        else:
            self._kept = kept = None  # so that two large values are not held at once
            with parsing(self.path):
                value = self._parse(data)
        self._kept = None if is_fresh(status, now) else stamp_of(status), checksum, value
        return value


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number at `at` as an index or a reftable encodes it, and where it ends."""
    value = data[at] & 0x7F
    while data[at] & 0x80:
        at += 1
        value = (value + 1) << 7 | data[at] & 0x7F
        if value >> 64:
            raise ValueError("a number that does not end")
    return value, at + 1


def varint(value: int) -> bytes:
    encoded = [value & 0x7F]
    while value := value >> 7:
        value -= 1
        encoded.append(0x80 | value & 0x7F)
    return bytes(reversed(encoded))


def shared_length(one: bytes, other: bytes) -> int:
    """How many bytes they start with in common. Both formats store those only once."""
    size = min(len(one), len(other))
    differing = int.from_bytes(one[:size]) ^ int.from_bytes(other[:size])
    return size - (differing.bit_length() + 7) // 8

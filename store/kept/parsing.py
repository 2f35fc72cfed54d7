"""What is read from commits, tags, trees, pack entries and LFS pointers.

dulwich's `Commit` refuses some that git accepts and old repositories hold, such as a bad time zone.
"""

import re
import zlib
from typing import NamedTuple

from dulwich.errors import ObjectFormatException
from dulwich.objects import parse_tree
from dulwich.pack import OFS_DELTA, REF_DELTA

from agent_time_machine.store.model.patterns import lazy_pattern

GITLINK = 0o160000
# The longest that a pack entry's header can be.
HEADER_BYTES = 48
LARGEST_LFS_POINTER = 1024
_COMMIT = lazy_pattern(rb"tree ([0-9a-f]+)\n((?:parent [0-9a-f]+\n)*)")
_COMMITTED = lazy_pattern(rb"\ncommitter .*> *(\d{1,18})")
_ENCODING = lazy_pattern(rb"\nencoding ([\w-]+)")
_DELTA_SIZES = lazy_pattern(rb"[\x80-\xff]*[\0-\x7f]([\x80-\xff]*[\0-\x7f])")
_TAG = lazy_pattern(rb"object ([0-9a-f]+)\n")
_LFS_POINTER = lazy_pattern(rb"version https://\S+\n(?:.*\n)*?oid sha256:([0-9a-f]{64})\n")


class Commit(NamedTuple):
    tree: bytes
    parents: tuple[bytes, ...]
    time: int


class EntryHeader(NamedTuple):
    kind: int
    size: int
    # For a delta: how far back its base is, or the base's id in hex.
    base: int | bytes | None
    length: int


def parse_commit(data: bytes) -> Commit | None:
    if not (found := _COMMIT.match(data)):
        return None
    time = _COMMITTED.search(data)
    return Commit(found[1], tuple(found[2].split()[1::2]), int(time[1]) if time else 0)


def subject_of(commit: bytes) -> str:
    """As git's `%s`: the first paragraph, on one line."""
    header, _, message = commit.partition(b"\n\n")
    encoding = _ENCODING.search(header)
    try:
        text = message.decode(encoding[1].decode() if encoding else "utf-8", "replace")
    except (LookupError, UnicodeError):
        text = message.decode(errors="replace")
    paragraph = re.split(r"\n\s*\n", text.strip(), maxsplit=1)[0]
    return " ".join(line.rstrip() for line in paragraph.split("\n"))


def tag_target(data: bytes) -> bytes:
    return found[1] if (found := _TAG.match(data)) else b""


def tree_entries(data: bytes, hash_size: int) -> dict[bytes, tuple[int, bytes]] | None:
    """Each name's mode and id."""
    try:
        return {name: (mode, oid) for name, mode, oid in parse_tree(data, hash_size)}
    except (ObjectFormatException, ValueError):
        return None


def lfs_id(blob: bytes) -> bytes | None:
    """The LFS object that a blob points to."""
    return found[1] if (found := _LFS_POINTER.match(blob)) else None


def delta_result_size(deflated: bytes) -> int | None:
    """From the start of a delta, which gives two sizes. None if that is too little of it."""
    sizes = _DELTA_SIZES.match(zlib.decompressobj().decompress(deflated, 20))
    return sum((byte & 127) << 7 * at for at, byte in enumerate(sizes[1])) if sizes else None


def parse_entry_header(raw: bytes, hash_size: int) -> EntryHeader:
    """dulwich reads one only together with the entry's whole content."""
    try:
        kind, size, used = raw[0] >> 4 & 7, raw[0] & 15, 1
        while raw[used - 1] & 128:
            size |= (raw[used] & 127) << 7 * used - 3
            used += 1
        if kind == REF_DELTA:
            base = raw[used : used + hash_size].hex().encode()
            return EntryHeader(kind, size, base, used + hash_size)
        if kind != OFS_DELTA:
            return EntryHeader(kind, size, None, used)
        distance = raw[used] & 127
        while raw[used] & 128:
            used += 1
            distance = (distance + 1) << 7 | raw[used] & 127
        return EntryHeader(kind, size, distance, used + 1)
    except IndexError:
        raise ValueError("the pack is cut short") from None

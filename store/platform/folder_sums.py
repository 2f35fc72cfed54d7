"""One checksum for the statuses of a folder and its names, which differs if any of them does.

A third of what `os.lstat` costs is building its result. Here the C library writes the statuses side
by side into one buffer, which is hashed whole, so their layout need not be known. A sum may also
differ when a file was only read, since it covers the time of access.
"""

import hashlib
import os
import sys
from collections.abc import Sequence
from itertools import repeat

UNKNOWN = b""
# On these machines `struct stat` takes 128 or 144 bytes.
_MACHINES, _SLOT_BYTES = ("x86_64", "aarch64", "arm64"), 144
_SLOTS = 256
_AT_SYMLINK_NOFOLLOW = {"linux": 0x100, "darwin": 0x20}


def sums(folders: Sequence[tuple[bytes, bytes]]) -> list[bytes]:
    """Each folder is given as its absolute path, and its names joined by "/"."""
    unknown = [UNKNOWN] * len(folders)
    if sys.platform == "win32":
        return unknown
    import ctypes

    fstatat = getattr(ctypes.CDLL(None), "fstatat", None)  # glibc has it from 2.33.
    flag = _AT_SYMLINK_NOFOLLOW.get(sys.platform)
    if fstatat is None or flag is None or os.uname().machine not in _MACHINES:
        return unknown
    buffer = ctypes.create_string_buffer(_SLOT_BYTES * _SLOTS)
    slots = [ctypes.byref(buffer, _SLOT_BYTES * number) for number in range(_SLOTS)]
    written, no_follow = memoryview(buffer), repeat(flag)
    opening = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

    def sum_of(path: bytes, joined: bytes) -> bytes:
        names = [b".", *joined.split(b"/")] if joined else [b"."]
        total = hashlib.sha1(usedforsecurity=False)
        try:
            folder = os.open(path, opening)
        except OSError:
            return UNKNOWN
        try:
            for start in range(0, len(names), _SLOTS):
                some = names[start : start + _SLOTS]
                if any(map(fstatat, repeat(folder), some, slots, no_follow)):
                    return UNKNOWN
                total.update(written[: _SLOT_BYTES * len(some)])
        finally:
            os.close(folder)
        return total.digest()

    return [sum_of(path, joined) for path, joined in folders]

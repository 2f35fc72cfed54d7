"""One checksum for the statuses of a folder and its names, which differs if any of them does.

A third of what `os.lstat` costs is walking the path and building the result. Here the C library
writes the statuses side by side into one buffer, which is hashed whole, so their layout need not
be known. A sum may also differ when a file was only read, since it covers the time of access.
"""

import hashlib
import os
import sys
from collections.abc import Sequence

UNKNOWN = b""
# On these machines `struct stat` takes 128 or 144 bytes.
_MACHINES, _SLOT_BYTES = ("x86_64", "aarch64", "arm64"), 144
_SLOTS = 256


def is_available() -> bool:
    if sys.platform != "linux" and sys.platform != "darwin":
        return False
    import ctypes

    return os.uname().machine in _MACHINES and hasattr(ctypes.PyDLL(None), "lstat")  # glibc 2.33


def sums(folders: Sequence[tuple[bytes, bytes]]) -> list[bytes]:
    """Each folder is given as its absolute path, and its names joined by "/".

    It changes the current folder, so it is for a process that does nothing else.
    """
    import ctypes

    lstat, buffer = ctypes.PyDLL(None).lstat, ctypes.create_string_buffer(_SLOT_BYTES * _SLOTS)
    slots = [ctypes.byref(buffer, _SLOT_BYTES * number) for number in range(_SLOTS)]
    written = memoryview(buffer)

    def sum_of(path: bytes, joined: bytes) -> bytes:
        try:
            os.chdir(path)
        except OSError:
            return UNKNOWN
        names = [b".", *joined.split(b"/")] if joined else [b"."]
        total = hashlib.sha1(usedforsecurity=False)
        for start in range(0, len(names), _SLOTS):
            some = names[start : start + _SLOTS]
            if any(map(lstat, some, slots)):
                return UNKNOWN
            total.update(written[: _SLOT_BYTES * len(some)])
        return total.digest()

    found = [sum_of(path, joined) for path, joined in folders]
    os.chdir("/")  # A disk cannot be unmounted while a process is in it.
    return found

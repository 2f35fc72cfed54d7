"""Where a home's recorder listens."""

import os
import stat
import zlib
from pathlib import Path

# The shortest limit on a socket's path, which is macOS's, with its closing NUL.
_LONGEST = 103
_NAME = "recorder.sock"


def run_folder(home: Path) -> Path:
    """Holds the recorder's lock and log."""
    return home / "run"


def lock_path(home: Path) -> Path:
    """Locked for as long as a recorder lives, and holds its process id."""
    return run_folder(home) / "recorder.lock"


def socket_path(home: Path) -> Path:
    """It depends on nothing but the home, since agents pass on different environments."""
    near = run_folder(home) / _NAME
    if len(os.fsencode(near)) <= _LONGEST:
        return near
    name = os.fsencode(home)
    return Path(f"/tmp/tm-{os.getuid()}/{zlib.crc32(name):08x}{zlib.adler32(name):08x}.sock")


def is_private(folder: Path) -> bool:
    """Whether nobody else can have put a socket in it."""
    try:
        status = folder.lstat()
    except OSError:
        return False
    mine = status.st_uid == os.getuid() and not status.st_mode & 0o077
    return mine and stat.S_ISDIR(status.st_mode)

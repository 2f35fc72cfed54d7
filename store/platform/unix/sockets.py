"""Unix sockets. A private folder keeps other users out."""

import os
import socket
import stat
import sys
import zlib
from pathlib import Path

from agent_time_machine.store.platform.stamps import inode_of

assert sys.platform != "win32"

# Callers use only sendall, makefile, settimeout, fileno and close.
LocalSocket = socket.socket
# The shortest limit on a socket's path, which is macOS's, with its closing NUL.
_LONGEST = 103


def address(wanted: Path, owner: Path) -> Path:
    """`wanted`, or if that is too long, a short path that depends only on `owner`."""
    if len(os.fsencode(wanted)) <= _LONGEST:
        return wanted
    name = os.fsencode(owner)
    return Path(f"/tmp/tm-{os.getuid()}/{zlib.crc32(name):08x}{zlib.adler32(name):08x}.sock")


def is_private(path: Path) -> bool:
    """Whether nobody else can have put a socket at this address."""
    try:
        folder = path.parent.lstat()
    except OSError:
        return False
    return (
        folder.st_uid == os.geteuid()
        and stat.S_ISDIR(folder.st_mode)
        and not folder.st_mode & 0o077
    )


def identity(path: Path) -> object:
    """It changes when another listener takes the address. None if there is no socket."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


def connect(path: Path, timeout: float | None) -> LocalSocket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(str(path))
    except BaseException:
        connection.close()
        raise
    return connection


class Listener:
    def __init__(self, path: Path) -> None:
        """Takes the address from whoever had it."""
        self._socket = socket.socket(socket.AF_UNIX)
        path.unlink(missing_ok=True)
        self._socket.bind(str(path))
        self._socket.listen(128)
        self._path, self._inode = path, path.stat().st_ino

    def fileno(self) -> int:
        return self._socket.fileno()

    def accept(self) -> LocalSocket:
        return self._socket.accept()[0]

    def is_reachable(self) -> bool:
        return inode_of(self._path) == self._inode

    def close(self) -> None:
        if self.is_reachable():
            self._path.unlink()
        self._socket.close()

"""Named pipes that behave as `unix/sockets.py`'s sockets do. An access list keeps others out.

Pipes share one list of names among all users. So each listener makes up a name, and writes it in
the file at its address, which it holds open for as long as it listens.
"""

from __future__ import annotations

import _winapi
import contextlib
import ctypes
import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.store.platform.windows import api, forwarder, handles, owners

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

assert sys.platform == "win32"

_MESSAGES = _winapi.PIPE_TYPE_MESSAGE | _winapi.PIPE_READMODE_MESSAGE
_THIS_MACHINE_ONLY, _BUFFER = 0x8, 1 << 16
_SHARE_READING, _CREATE_ALWAYS = 0x1, 2
_ALWAYS_READY: int = api.create_event(None, True, True, None)


def address(wanted: Path, owner: Path) -> Path:
    return wanted


def is_private(path: Path) -> bool:
    """The file lies in the home, and whoever can write there can replace the hook itself."""
    return path.parent.is_dir()


def identity(path: Path) -> object:
    """It changes when another listener takes the address. None if there is no listener."""
    try:
        return path.read_bytes() or None
    except OSError:
        return None


def connect(path: Path, timeout: float | None) -> LocalSocket:
    connection = LocalSocket(forwarder.connect(os.fsencode(path), timeout))
    connection.settimeout(timeout)
    return connection


class LocalSocket(io.RawIOBase):
    def __init__(self, pipe: int) -> None:
        self._pipe = pipe
        self._timeout: float | None = None
        self._reading: _winapi.Overlapped | None = None
        self._unread = b""
        self._has_ended = False

    def settimeout(self, seconds: float | None) -> None:
        self._timeout = seconds

    def sendall(self, data: bytes) -> None:
        if data:  # An empty message would say that we have finished.
            forwarder.send(self._pipe, data, self._timeout)

    def makefile(self, mode: str) -> io.BufferedReader:
        """Closing it closes the connection."""
        return io.BufferedReader(self, _BUFFER)

    def fileno(self) -> int:
        """For `Waker.wait`: an event that is set once there is something to read."""
        if not (self._unread or self._has_ended or self._reading):
            self._reading = forwarder.start_reading(self._pipe)
        return self._reading.event if self._reading else _ALWAYS_READY

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        if not (self._unread or self._has_ended):
            reading, self._reading = self._reading or forwarder.start_reading(self._pipe), None
            self._unread = forwarder.received(reading, self._timeout)
            self._has_ended = not self._unread
        view = memoryview(buffer)
        data, self._unread = self._unread[: len(view)], self._unread[len(view) :]
        view[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            _abandon(self._reading)
            _winapi.CloseHandle(self._pipe)


class Listener:
    def __init__(self, path: Path) -> None:
        self._path, self._name = path, b"tm" + os.urandom(16).hex().encode()
        self._listen(_winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)
        how = _winapi.GENERIC_WRITE, _SHARE_READING, 0, _CREATE_ALWAYS, 0, 0
        # The dead recorder's name goes first: it must never stand in a file that is held.
        handles.patiently(lambda: path.unlink(missing_ok=True))
        self._file = handles.patiently(lambda: _winapi.CreateFile(str(path), *how))
        _winapi.WriteFile(self._file, self._name)

    def fileno(self) -> int:
        return self._connecting.event if self._connecting else _ALWAYS_READY

    def accept(self) -> LocalSocket:
        pipe, connecting = self._pipe, self._connecting
        self._listen()  # First, so that the name is never free for another to take.
        _abandon(connecting)
        return LocalSocket(pipe)

    def is_reachable(self) -> bool:
        return identity(self._path) == self._name

    def close(self) -> None:
        _winapi.CloseHandle(self._file)
        with contextlib.suppress(OSError):
            self._path.unlink()
        _abandon(self._connecting)
        _winapi.CloseHandle(self._pipe)

    def _listen(self, flags: int = 0) -> None:
        with owners.only_me() as security:
            self._pipe = _winapi.CreateNamedPipe(
                f"\\\\.\\pipe\\{self._name.decode()}",
                _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED | flags,
                _MESSAGES | _THIS_MACHINE_ONLY,
                _winapi.PIPE_UNLIMITED_INSTANCES,
                _BUFFER,
                _BUFFER,
                0,
                ctypes.addressof(security),
            )
        self._connecting: _winapi.Overlapped | None = None
        with contextlib.suppress(BrokenPipeError):  # Someone has come and gone already.
            self._connecting = _winapi.ConnectNamedPipe(self._pipe, overlapped=True)


def _abandon(operation: _winapi.Overlapped | None) -> None:
    if operation is not None:
        with contextlib.suppress(OSError):
            operation.cancel()
            operation.GetOverlappedResult(True)

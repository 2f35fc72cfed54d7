"""Connections to the recorder. One is kept between requests, which spares it a new thread."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agent_time_machine.server.recorder import wire
from agent_time_machine.server.runtime import address
from agent_time_machine.store.platform import sockets

# A recorder sends its handshake before it does any work. One that takes longer is hung.
_ANSWER_SECONDS = 8.0


class RecorderUnavailable(Exception):
    """The request was not taken up, so it can be made again."""

    def __init__(self, *, hung: bool = False, version: str = "") -> None:
        self.hung = hung
        self.version = version


def _unavailable(error: Exception) -> RecorderUnavailable:
    return RecorderUnavailable(hung=isinstance(error, TimeoutError | BlockingIOError))


class Connection:
    def __init__(self, path: Path, socket_id: object) -> None:
        self.socket_id = socket_id
        # The recorder's version and process id.
        self.handshake: dict[str, Any] = {}
        # The last reply has been read, so the connection can be reused.
        self.answered = False
        try:
            self._socket = sockets.connect(path, _ANSWER_SECONDS)
        except OSError as error:  # Nobody listens, or a sandbox forbids it.
            raise _unavailable(error) from error
        self._reader = self._socket.makefile("rb")

    def send(self, request: bytes) -> None:
        try:
            self._socket.settimeout(_ANSWER_SECONDS)
            self.answered = False
            self._socket.sendall(request)
            self.handshake = json.loads(self._reader.readline())
        except (OSError, ValueError) as error:
            raise _unavailable(error) from error
        self._socket.settimeout(None)

    def replies(self) -> Iterator[dict[str, Any]]:
        with contextlib.suppress(ConnectionError):
            while (line := self._reader.readline()).endswith(b"\n"):
                reply = json.loads(line)
                self.answered = "progress" not in reply
                yield reply

    def close(self) -> None:
        self._reader.close()
        self._socket.close()


class Connections:
    """Safe to share between threads."""

    def __init__(self, home: Path) -> None:
        self._path = address.socket_path(home)
        self._kept: list[Connection] = []

    @contextlib.contextmanager
    def exchange(self, request: dict[str, Any]) -> Iterator[Connection]:
        """A connection on which this request was sent, and the handshake received."""
        connection = self._sent(wire.line(request))
        try:
            yield connection
        finally:
            if connection.answered and not self._kept:
                self._kept.append(connection)
            else:
                connection.close()

    def close(self) -> None:
        while connection := self._take():
            connection.close()

    def _sent(self, request: bytes) -> Connection:
        socket_id = sockets.identity(self._path)
        if socket_id is None or not sockets.is_private(self._path):
            raise RecorderUnavailable
        kept = self._take()
        if kept is not None and kept.socket_id != socket_id:  # Another recorder has taken over.
            kept.close()
            kept = None
        connection = kept or Connection(self._path, socket_id)
        try:
            connection.send(request)
        except BaseException:
            connection.close()
            raise
        return connection

    def _take(self) -> Connection | None:
        try:
            return self._kept.pop()
        except IndexError:
            return None

"""Connections to the recorder. One is kept between requests, which spares it a new thread."""

from __future__ import annotations

import contextlib
import json
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agent_time_machine.server.recorder import wire
from agent_time_machine.server.runtime import address

# A recorder says that it has heard before it does any work. One that takes longer is hung.
_ANSWER_SECONDS = 8.0


class Unheard(Exception):
    """The request was not taken up, so it can be made again."""

    def __init__(self, *, hung: bool = False, version: str = "") -> None:
        self.hung = hung
        self.version = version


class Line:
    def __init__(self, socket_id: object) -> None:
        self.socket_id = socket_id
        # The recorder's version and process id.
        self.heard: dict[str, Any] = {}
        # Nothing more is due, so the next request may go the same way.
        self.answered = False
        try:
            self._socket = socket.socket(socket.AF_UNIX)
        except OSError as error:  # A sandbox may forbid it.
            raise Unheard from error
        self._lines = self._socket.makefile("rb")

    def send(self, path: Path, request: bytes) -> None:
        try:
            self._socket.settimeout(_ANSWER_SECONDS)
            if not self.answered:
                self._socket.connect(str(path))
            self.answered = False
            self._socket.sendall(request)
            self.heard = json.loads(self._lines.readline())
        except (OSError, ValueError) as error:
            raise Unheard(hung=isinstance(error, TimeoutError | BlockingIOError)) from error
        self._socket.settimeout(None)

    def replies(self) -> Iterator[dict[str, Any]]:
        with contextlib.suppress(ConnectionError):
            while (line := self._lines.readline()).endswith(b"\n"):
                reply = json.loads(line)
                self.answered = "progress" not in reply
                yield reply

    def close(self) -> None:
        self._lines.close()
        self._socket.close()


class Lines:
    """Safe to share between threads."""

    def __init__(self, home: Path) -> None:
        self._path = address.socket_path(home)
        self._folder = self._path.parent
        self._kept: list[Line] = []

    @contextlib.contextmanager
    def exchange(self, request: dict[str, Any]) -> Iterator[Line]:
        """A line on which the recorder has heard this request."""
        line = self._sent(wire.line(request))
        try:
            yield line
        finally:
            if line.answered and not self._kept:
                self._kept.append(line)
            else:
                line.close()

    def close(self) -> None:
        while line := self._take():
            line.close()

    def _sent(self, request: bytes) -> Line:
        try:
            status = self._path.stat()
        except OSError as error:
            raise Unheard from error
        if not address.is_private(self._folder):
            raise Unheard
        socket_id = status.st_ino, status.st_ctime_ns
        kept = self._take()
        if kept is not None and kept.socket_id != socket_id:  # Another recorder has taken over.
            kept.close()
            kept = None
        line = kept or Line(socket_id)
        try:
            line.send(self._path, request)
        except BaseException:
            line.close()
            raise
        return line

    def _take(self) -> Line | None:
        try:
            return self._kept.pop()
        except IndexError:
            return None

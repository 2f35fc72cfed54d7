"""The recorder's socket: a thread for each connection, until it is idle or asked to stop."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import select
import signal
import socket
import threading
import time
from pathlib import Path
from typing import Any, BinaryIO

from agent_time_machine.server import operations
from agent_time_machine.server.handles import HandlePool
from agent_time_machine.server.recorder import wire
from agent_time_machine.server.recorder.background import Background
from agent_time_machine.server.runtime import log
from agent_time_machine.server.version import VERSION
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.codec import encode
from agent_time_machine.store.model.errors import TimeMachineError

IDLE_SECONDS = 30 * 60
_CHECK_SECONDS = 60
_READ_SECONDS = 10
_PROGRESS_SECONDS = 0.1
# A caller that stays connected may ask again at once. Git's own files wait this long for that.
_PUBLISH_MILLISECONDS = 20
_LONGEST_REQUEST = 64 << 20


class Recorder:
    def __init__(self, home: Home, listener: socket.socket, path: Path) -> None:
        self._home = home
        self._listener = listener
        self._path = path
        self._inode = path.stat().st_ino
        self._pool = HandlePool(home, watching=True, attend=Background)
        self._stopping, self._stop = os.pipe()
        self._threads: set[threading.Thread] = set()
        # Those of them whose caller has had its answer, and is still connected.
        self._resting: set[threading.Thread] = set()
        self._last_heard = time.monotonic()

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self.stop())
        due = time.monotonic() + _CHECK_SECONDS
        while True:
            sources = [self._listener.fileno(), self._stopping]
            ready = select.select(sources, [], [], _CHECK_SECONDS)[0]
            if self._stopping in ready:
                break
            if ready:
                self._accept()
            if time.monotonic() >= due:
                due = time.monotonic() + _CHECK_SECONDS
                if not self._is_needed():
                    break
        if self._is_reachable():
            self._path.unlink()
        self._listener.close()
        self.stop()
        for thread in [*self._threads]:
            thread.join()
        self._pool.close()

    def stop(self) -> None:
        os.write(self._stop, b".")

    def _accept(self) -> None:
        try:
            connection, _ = self._listener.accept()
        except OSError:  # Out of descriptors, for now.
            time.sleep(0.05)
            return
        self._last_heard = time.monotonic()
        thread = threading.Thread(target=self._converse, args=(connection,), daemon=True)
        self._threads.add(thread)
        thread.start()

    def _is_needed(self) -> bool:
        idle_since = time.monotonic() - IDLE_SECONDS
        for handle in self._pool.handles():
            if handle.last_wanted < idle_since and not self._threads - self._resting:
                self._pool.retire(handle)
                gc.collect()  # It and its background thread refer to each other.
        with contextlib.suppress(TimeMachineError):
            if not self._home.config().shared.recorder:
                return False
        working = self._threads - self._resting
        in_use = working or self._pool.handles() or self._last_heard > idle_since
        return bool(in_use) and self._is_reachable()

    def _is_reachable(self) -> bool:
        try:
            return self._path.stat().st_ino == self._inode
        except OSError:
            return False

    def _converse(self, connection: socket.socket) -> None:
        try:
            with connection:
                connection.settimeout(_READ_SECONDS)
                first = connection.recv(1, socket.MSG_PEEK)
                if first == b"{":
                    with connection.makefile("rb") as lines:
                        while self._answer(connection, lines) and self._asks_again(connection):
                            self._last_heard = time.monotonic()
                elif first == b"h":
                    from agent_time_machine.server.events import answering

                    with connection.makefile("rb") as stream:
                        request = stream.read()
                    connection.sendall(answering.answer(self._pool, request))
        except (OSError, ValueError, KeyError):
            pass  # The caller left, or is not one of ours.
        finally:
            try:
                self._publish()
            finally:
                self._threads.discard(threading.current_thread())

    def _publish(self) -> None:
        for handle in self._pool.handles():
            handle.publish()

    def _asks_again(self, connection: socket.socket) -> bool:
        """Waits until the caller speaks or leaves. False if the recorder is stopping."""
        waiter = select.poll()
        waiter.register(connection, select.POLLIN)
        waiter.register(self._stopping, select.POLLIN)
        if not (ready := waiter.poll(_PUBLISH_MILLISECONDS)):
            self._publish()
            self._resting.add(threading.current_thread())
            ready = waiter.poll()
            self._resting.discard(threading.current_thread())
        return all(fd != self._stopping for fd, _ in ready)

    def _answer(self, connection: socket.socket, lines: BinaryIO) -> bool:
        """Says whether the caller may ask again."""
        if not (line := lines.readline(_LONGEST_REQUEST)):
            return False
        request = json.loads(line)
        connection.sendall(wire.line({"version": VERSION, "pid": os.getpid()}))
        if request["operation"] == wire.STOP:
            self.stop()
        elif request["version"] == VERSION:
            connection.sendall(wire.line(self._run(request, connection)))
            return True
        return False

    def _run(self, request: dict[str, Any], connection: socket.socket) -> dict[str, Any]:
        due = time.monotonic() + _PROGRESS_SECONDS

        def progress(what: str, done: int, total: int | None) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + _PROGRESS_SECONDS
                try:
                    connection.sendall(wire.line({"progress": [what, done, total]}))
                except OSError:  # The work goes on: half a restore helps nobody.
                    due = float("inf")

        job = operations.Job(self._pool, Path(request["root"]), progress)
        try:
            return {"result": encode(operations.run(wire.request_from(request), job))}
        except TimeMachineError as error:
            return wire.error_message(error)
        except Exception as error:
            log.note(f"{request['operation']} failed", with_traceback=True)
            return wire.error_message(
                TimeMachineError(
                    f"The recorder failed: {error!r}.",
                    hint=f"This is a bug. Report it with {self._home.path}/run/recorder.log.",
                )
            )

"""The recorder's socket: a thread for each connection, until it is idle or asked to stop."""

import contextlib
import gc
import json
import os
import threading
import time
from pathlib import Path
from typing import Any, BinaryIO

from agent_time_machine.server import operations
from agent_time_machine.server.handles import HandlePool
from agent_time_machine.server.recorder import wire
from agent_time_machine.server.recorder.background import Background
from agent_time_machine.server.recorder.new_worktrees import NewWorktrees
from agent_time_machine.server.runtime import log
from agent_time_machine.server.version import VERSION
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.codec import encode
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.platform import processes
from agent_time_machine.store.platform.sockets import Listener, LocalSocket
from agent_time_machine.store.platform.waiting import Waker

IDLE_SECONDS = 30 * 60
_CHECK_SECONDS = 60
_READ_SECONDS = 10
_PROGRESS_SECONDS = 0.1
# Git's loose objects and refs are written this long after a reply, unless a new request comes.
_PUBLISH_SECONDS = 0.02
_LONGEST_REQUEST = 64 << 20


class Recorder:
    def __init__(self, home: Home, listener: Listener) -> None:
        self._home = home
        self._listener = listener
        self._pool = HandlePool(home, watching=True, start_background=Background)
        self._stopping = Waker()
        self._threads: set[threading.Thread] = set()
        # The threads whose caller has had its answer, and is still connected.
        self._idle: set[threading.Thread] = set()
        self._last_request = time.monotonic()

    def serve(self) -> None:
        processes.on_terminate(self.stop)
        new_worktrees = NewWorktrees(self._pool)
        due = time.monotonic() + _CHECK_SECONDS
        while True:
            ready = self._stopping.wait(self._listener.fileno(), _CHECK_SECONDS)
            if self._stopping.source in ready:
                break
            if ready:
                self._accept()
            if time.monotonic() >= due:
                due = time.monotonic() + _CHECK_SECONDS
                if not self._is_needed():
                    break
        self._listener.close()
        self.stop()
        for thread in [*self._threads]:
            thread.join()
        new_worktrees.close()
        self._pool.close()

    def stop(self) -> None:
        self._stopping.wake()

    def _accept(self) -> None:
        try:
            connection = self._listener.accept()
        except OSError:  # Out of descriptors, for now.
            time.sleep(0.05)
            return
        self._last_request = time.monotonic()
        thread = threading.Thread(target=self._serve_connection, args=(connection,), daemon=True)
        self._threads.add(thread)
        thread.start()

    def _is_needed(self) -> bool:
        idle_since = time.monotonic() - IDLE_SECONDS
        for handle in self._pool.handles():
            if handle.last_used < idle_since and not self._threads - self._idle:
                self._pool.retire(handle)
                gc.collect()  # It and its background thread refer to each other.
        with contextlib.suppress(TimeMachineError):
            if not self._home.config().shared.recorder:
                return False
        working = self._threads - self._idle
        in_use = working or self._pool.handles() or self._last_request > idle_since
        return bool(in_use) and self._listener.is_reachable()

    def _serve_connection(self, connection: LocalSocket) -> None:
        try:
            with connection, connection.makefile("rb") as stream:
                connection.settimeout(_READ_SECONDS)
                first = stream.peek(1)[:1]
                if first == b"{":
                    while self._answer(connection, stream) and self._asks_again(connection):
                        self._last_request = time.monotonic()
                elif first == b"h":
                    from agent_time_machine.server.events import answering

                    connection.sendall(answering.answer(self._pool, stream.read()))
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

    def _asks_again(self, connection: LocalSocket) -> bool:
        """Waits until the caller speaks or leaves. False if the recorder is stopping."""
        if not (ready := self._stopping.wait(connection.fileno(), _PUBLISH_SECONDS)):
            self._publish()
            self._idle.add(threading.current_thread())
            ready = self._stopping.wait(connection.fileno())
            self._idle.discard(threading.current_thread())
        return self._stopping.source not in ready

    def _answer(self, connection: LocalSocket, lines: BinaryIO) -> bool:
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

    def _run(self, request: dict[str, Any], connection: LocalSocket) -> dict[str, Any]:
        due = time.monotonic() + _PROGRESS_SECONDS

        def progress(what: str, done: int, total: int | None) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + _PROGRESS_SECONDS
                try:
                    connection.sendall(wire.line({"progress": [what, done, total]}))
                except OSError:  # The work goes on: a restore must not stop halfway.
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

"""The handlers of requests.py. Each runs alike in the recorder and in a caller that has none."""

from __future__ import annotations

import importlib
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agent_time_machine.server.operations.requests import HANDLERS, Answer, Request

if TYPE_CHECKING:
    from agent_time_machine.server.handles import HandlePool, WorkspaceHandle
    from agent_time_machine.store.model.progress import Progress
    from agent_time_machine.store.recording.tracker import Tracker

# What is unread after this long stays a gap, and its reader goes on.
_LARGE_FILES_SECONDS = 30.0


class Job(NamedTuple):
    pool: HandlePool
    root: Path
    progress: Progress | None = None

    @property
    def handle(self) -> WorkspaceHandle:
        return self.pool.handle(self.root)

    def writer(self) -> AbstractContextManager[Tracker]:
        """The locked writer, once the whole tree has been read."""
        from agent_time_machine.server import large_files

        handle = self.handle
        handle.wait_for_survey(self.progress)
        large_files.save_all(handle, self.progress, patience=_LARGE_FILES_SECONDS)
        return handle.use()


def run(request: Request[Answer], job: Job) -> Answer:
    importlib.import_module(f"{__name__}.{request.module}")
    answer: Answer = HANDLERS[type(request)](job, request)
    return answer

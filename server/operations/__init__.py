"""What a writer can be asked to do.

An operation is a function in a module here, named "module.function". It takes a `Job` and JSON
values, returns a JSON value, and runs alike in the recorder and in a caller that has none.
"""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from agent_time_machine.server.handles import HandlePool, WorkspaceHandle
    from agent_time_machine.store.model.progress import Progress
    from agent_time_machine.store.recording.tracker import Tracker


class Job(NamedTuple):
    pool: HandlePool
    root: Path
    progress: Progress | None = None

    @property
    def handle(self) -> WorkspaceHandle:
        return self.pool.handle(self.root)

    def writer(self) -> AbstractContextManager[Tracker]:
        """The locked writer, once the whole tree has been read."""
        handle = self.handle
        handle.wait_until_whole(self.progress)
        return handle.use()


def run(operation: str, job: Job, arguments: Mapping[str, Any]) -> Any:
    module, _, function = operation.partition(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), function)(job, **arguments)

"""The quota where no recorder keeps it. A hook starts the pruning, and the agent does not wait."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.server.recorder.starting import child_command, home_from
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.server.handles import WorkspaceHandle

_NICENESS = 10
# A home in which nothing may go refuses content at every call.
_AGAIN_SECONDS = 60


def start_if_needed(handles: list[WorkspaceHandle]) -> None:
    """Given the handles that this process has written through."""
    if handle := next(filter(_needs_room, handles), None):
        import subprocess

        with contextlib.suppress(OSError):  # The next hook tries again.
            subprocess.Popen(
                child_command(__name__, handle.workspace.home, str(handle.workspace.root)),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )


def _needs_room(handle: WorkspaceHandle) -> bool:
    if handle.tracker.writer.batch.refused:
        usage = handle.workspace.home.meter.read()
        if usage.grown and time.time() - usage.measured_at > _AGAIN_SECONDS:
            return True
    return handle.tracker.wants_upkeep()


def _main() -> None:
    os.nice(_NICENESS)
    from agent_time_machine.store.upkeep.pruning import keep_up

    # Another process is pruning, or `tm prune` and `tm doctor` would say what is wrong.
    with contextlib.suppress(TimeMachineError):
        keep_up(Workspace.open(home_from(sys.argv[1:]), Path(sys.argv[4])))


if __name__ == "__main__":
    _main()

"""Upkeep without a recorder: a hook starts pruning, or a long copy, in a detached process."""

from __future__ import annotations

import contextlib
import time
from typing import TYPE_CHECKING

from agent_time_machine.store.kept.pool import has_stopped_copies

if TYPE_CHECKING:
    from agent_time_machine.server.handles import WorkspaceHandle

_PRUNING = "agent_time_machine.store.upkeep.pruning"
_POOLS = "agent_time_machine.store.upkeep.pools"
# If nothing can be pruned, every call has content refused. Prune no more often than this.
_AGAIN_SECONDS = 60


def start_if_needed(handles: list[WorkspaceHandle]) -> None:
    """`handles` are those that this process has written through."""
    if handle := next(filter(_needs_room, handles), None):
        _start(_PRUNING, "auto_prune", handle)
    if handles and has_stopped_copies(handles[0].workspace.home):
        _start(_POOLS, "finish_copying", handles[0])


def _start(module: str, function: str, handle: WorkspaceHandle) -> None:
    from agent_time_machine.server.recorder.children import start_niced

    with contextlib.suppress(OSError):  # The next hook tries again.
        start_niced(module, function, handle.workspace)


def _needs_room(handle: WorkspaceHandle) -> bool:
    if handle.tracker.writer.batch.refused:
        usage = handle.workspace.home.meter.read()
        if usage.grown and time.time() - usage.measured_at > _AGAIN_SECONDS:
            return True
    return handle.tracker.wants_upkeep()

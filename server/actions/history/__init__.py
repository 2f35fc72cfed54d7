"""Reading the timeline. What is new is recorded first, wherever it could change the answer."""

from agent_time_machine.server.actions.history.diffs import diff, streamed
from agent_time_machine.server.actions.history.listing import list_snapshots
from agent_time_machine.server.actions.history.names import (
    complete_ids,
    complete_paths,
    is_id,
    sessions,
)
from agent_time_machine.server.actions.history.showing import (
    file_bytes,
    show,
    versions,
    why_unsaved,
)

__all__ = [
    "complete_ids",
    "complete_paths",
    "diff",
    "file_bytes",
    "is_id",
    "list_snapshots",
    "sessions",
    "show",
    "streamed",
    "versions",
    "why_unsaved",
]

"""Reading the timeline. Each action first records what is new; completion does not."""

from agent_time_machine.server.actions.history.diffs import diff, patch_bytes
from agent_time_machine.server.actions.history.listing import list_snapshots
from agent_time_machine.server.actions.history.names import (
    complete_ids,
    complete_paths,
    is_id,
    sessions,
)
from agent_time_machine.server.actions.history.showing import file_bytes, show, versions

__all__ = [
    "complete_ids",
    "complete_paths",
    "diff",
    "file_bytes",
    "is_id",
    "list_snapshots",
    "patch_bytes",
    "sessions",
    "show",
    "versions",
]

"""Where on the timeline a path may have been saved, or deleted, while git ignored it."""

from __future__ import annotations

from typing import NamedTuple

from agent_time_machine.store.ledger.connection import Connection


class IgnoredChange(NamedTuple):
    seq: int
    path: bytes
    change: str


def ignored_changes(sql: Connection) -> list[IgnoredChange]:
    """Oldest first. A folder that was read for the first time counts for all that is in it."""
    rows = sql.query(
        "SELECT seq, path, change FROM changes WHERE (ignored AND kind != 'folder') "
        "OR (change = 'saved' AND kind = 'folder') ORDER BY seq"
    )
    return [*map(IgnoredChange._make, rows)]

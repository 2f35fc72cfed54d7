"""Deleting snapshots, runs and plans from the ledger, and the snapshots' refs.

One synced transaction deletes the rows and logs the deletion of the refs. A crash after it leaves
the refs for `Log.settle`. Their objects wait for `compacting`.
"""

from collections.abc import Sequence

from agent_time_machine.store.upkeep.locks import settled, writer_lock
from agent_time_machine.store.upkeep.retention import DAY
from agent_time_machine.store.workspace import Workspace

# The fact that counts the snapshots dropped since the store was last compacted.
DROPPED = "dropped"
# So that a hook never waits long for the lock.
_BATCH_SIZE = 500


def drop_snapshots(workspace: Workspace, ids: Sequence[str]) -> list[str]:
    """Returns the ids that were dropped. One that was pinned since it was chosen stays."""
    sql, dropped = workspace.sql, []
    for start in range(0, len(ids), _BATCH_SIZE):
        with writer_lock(workspace), sql.transaction(synced=True):
            pinned = workspace.snapshots.pinned()
            some = [one for one in ids[start : start + _BATCH_SIZE] if one not in pinned]
            workspace.snapshots.remove(some)
            workspace.log.append([], dict.fromkeys(some, b""))
            workspace.facts.put(DROPPED, (workspace.facts.get(DROPPED) or 0) + len(some))
        dropped += some
    if dropped:
        with settled(workspace):
            pass
    return dropped


def drop_records(workspace: Workspace, before: float, cutoff: float, now: float) -> None:
    """Drop the runs, sessions and plans from `before`, unless a snapshot still refers to them.

    A staged plan goes only once it is older than `cutoff`, and never on its first day.
    """
    expired = min(cutoff, now - DAY)
    with writer_lock(workspace), workspace.sql.transaction(synced=False):
        workspace.runs.drop(before, expired)
        workspace.plans.drop(previewed=max(before, now - DAY), staged=expired, applied=before)

"""What the recorder does for a workspace once it has gone quiet.

These tasks share the process with the hooks, so each takes the lock only briefly, and leaves
heavy work to `children.run_niced`.
"""

from agent_time_machine.server.handles import WorkspaceHandle
from agent_time_machine.server.recorder.children import run_niced
from agent_time_machine.store.recording.taking import record_burst
from agent_time_machine.store.search.index import Index, update_index
from agent_time_machine.store.upkeep.pruning import auto_prune


def rescan(handle: WorkspaceHandle) -> None:
    """Record the writes that raised no event, as through `mmap`. Then save the log and index."""
    with handle.use() as tracker:
        tracker.doubt_everything()
        record_burst(tracker, handle.has_waiters)
    synced = handle.workspace.log.sync_objects(handle.workspace.objects)
    with handle.use() as tracker:
        tracker.rest(synced)


def index_for_search(handle: WorkspaceHandle) -> None:
    """Index the new snapshots, so that a search need not work out their edits."""
    with Index(handle.workspace) as index:
        current = index.is_current()
    if not current and handle.tracker.writer.batch.room.bulk > 0:
        run_niced(update_index, handle.workspace)


def prune(handle: WorkspaceHandle) -> None:
    """Apply retention and the quota, and pack. Then retry the files that the quota refused."""
    run_niced(auto_prune, handle.workspace)
    if not handle.workspace.sql.replaced():  # Retention may have removed the whole timeline.
        with handle.use() as tracker:
            if tracker.writer.batch.refused:
                tracker.writer.batch.refused = False
                tracker.doubt_everything()
                record_burst(tracker, handle.has_waiters)


TASKS = (rescan, index_for_search, prune)

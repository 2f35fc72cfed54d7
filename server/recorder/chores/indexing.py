"""Index the new snapshots, so that a search need not work out their edits."""

from agent_time_machine.server.handles import WorkspaceHandle
from agent_time_machine.server.recorder.children import run_niced
from agent_time_machine.store.search.index import Index, update_index


def run(handle: WorkspaceHandle) -> None:
    with Index(handle.workspace) as index:
        current = index.is_current()
    if not current and handle.tracker.writer.batch.room.bulk > 0:
        run_niced(update_index, handle.workspace)

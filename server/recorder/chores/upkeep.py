"""Retention, packing and the quota."""

from agent_time_machine.server.handles import WorkspaceHandle
from agent_time_machine.server.recorder.children import run_niced
from agent_time_machine.store.recording.taking import record_burst
from agent_time_machine.store.upkeep.pruning import keep_up


def run(handle: WorkspaceHandle) -> None:
    run_niced(keep_up, handle.workspace)
    if not handle.workspace.sql.replaced():  # Unless it aged out.
        with handle.use() as tracker:
            if tracker.writer.batch.refused:  # There may be room for it now.
                tracker.writer.batch.refused = False
                tracker.doubt_everything()
                record_burst(tracker, handle.has_waiters)

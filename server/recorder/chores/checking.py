"""Find the writes that raised no event, then put the log and the index away."""

from agent_time_machine.server.handles import WorkspaceHandle
from agent_time_machine.store.recording.taking import record_burst


def run(handle: WorkspaceHandle) -> None:
    with handle.use() as tracker:
        tracker.doubt_everything()
        record_burst(tracker, handle.has_waiters)
    synced = handle.workspace.log.sync_objects(handle.workspace.objects)
    with handle.use() as tracker:
        tracker.rest(synced)

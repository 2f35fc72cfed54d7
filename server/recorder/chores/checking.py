"""Find the writes that raised no event, then put the log and the index away."""

from agent_time_machine.server.handles import Station
from agent_time_machine.store.recording.taking import record_burst


def run(station: Station) -> None:
    with station.use() as tracker:
        tracker.doubt_everything()
        record_burst(tracker, station.is_wanted)
    synced = station.workspace.log.sync_objects(station.workspace.objects)
    with station.use() as tracker:
        tracker.rest(synced)

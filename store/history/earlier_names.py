"""The names that a file had before it got this one, and those that it got afterwards."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from agent_time_machine.store.changes import MOVE_WITHIN, Lineage
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.ledger.queries import Changed, How, SnapshotQuery
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.workspace import Workspace

# A switch of branch makes a file anew each time, and each time costs a look at the trees.
_MOST_LOOKS = 20


def earlier_names(workspace: Workspace, path: bytes) -> dict[bytes, int]:
    """Each with the number of the last snapshot in which the file had that name."""
    names: dict[bytes, int] = {}
    waiting = [(path, workspace.snapshots.next_seq())]
    for name, until in waiting:
        for snapshot in islice(_arrivals(workspace, name, until), _MOST_LOOKS):
            with suppress(Damaged):
                old, seq = _source(workspace, name, snapshot)
                if old not in (path, name) and seq > names.get(old, 0):
                    names[old] = seq
                    waiting.append((old, seq))
    return names


def all_names(workspace: Workspace, path: bytes) -> list[bytes]:
    """From any name of a file, all of them, the newest first. A name in use means its own file."""
    latest, later = workspace.snapshots.latest(), [path]
    while latest and len(later) <= _MOST_LOOKS and not workspace.trees.at(latest.after, later[0]):
        deleted = Changed(exactly=later[:1], how=How.DELETED)
        departure, name = workspace.snapshots.newest(SnapshotQuery(changed=deleted)), later[0]
        with suppress(Damaged):
            name = _target(workspace, name, departure) if departure else name
        if name in later:
            break
        later.insert(0, name)
    return [*dict.fromkeys([*later, *earlier_names(workspace, later[0])])]


def _arrivals(workspace: Workspace, path: bytes, until: int) -> Iterator[Snapshot]:
    added = Changed(exactly=[path], how=How.FILE_ADDED)
    return workspace.snapshots.where(SnapshotQuery(before_seq=until + 1, changed=added))


def _source(workspace: Workspace, path: bytes, arrival: Snapshot) -> tuple[bytes, int]:
    near = _near(arrival)
    if not workspace.snapshots.outlines(near._replace(changed=Changed(how=How.DELETED)), 1):
        return path, 0
    timeline, snapshots = Timeline(workspace), [*workspace.snapshots.where(near)]
    back, at = _lineage(timeline, snapshots).reversed(), snapshots.index(arrival)
    oid = timeline.version(path, workspace.trees.at(arrival.after, path))
    leg = back.next_leg(path, oid, at)
    return (leg.change.path, snapshots[leg.at].seq) if leg else (path, 0)


def _target(workspace: Workspace, path: bytes, departure: Snapshot) -> bytes:
    timeline, snapshots = Timeline(workspace), [*workspace.snapshots.where(_near(departure))]
    oid = timeline.version(path, workspace.trees.at(departure.before, path))
    at = len(snapshots) - 1 - snapshots.index(departure)
    leg = _lineage(timeline, snapshots).next_leg(path, oid, at) if oid else None
    return leg.change.path if leg else path


def _near(snapshot: Snapshot) -> SnapshotQuery:
    return SnapshotQuery(snapshot.seq - MOVE_WITHIN - 1, snapshot.seq + MOVE_WITHIN + 1)


def _lineage(timeline: Timeline, newest_first: list[Snapshot]) -> Lineage:
    steps = [timeline.step(one.id, one.before, one.after) for one in reversed(newest_first)]
    return Lineage(steps, timeline.blobs)

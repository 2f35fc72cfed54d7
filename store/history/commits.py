"""The commit that a point on the timeline rests on."""

import os

from agent_time_machine.store.history.points import Point
from agent_time_machine.store.repositories.state import States
from agent_time_machine.store.workspace import Workspace


def commit_at(source: Workspace, point: Point) -> str:
    """Where git's HEAD stood. Empty if there was no repository, or it had no commit yet."""
    snapshot, states = point.snapshot, States(source.objects.read)
    state = states.get(snapshot.git_before if point.before else snapshot.git_after)
    if places := [place for place, one in state.dirs.items() if one.checkout == b""]:
        return (states.head_commit(state, places[0]) or b"").decode()
    if point.before:
        started_at = snapshot.call and snapshot.call.head
        return started_at or (source.snapshots.before(snapshot.seq) or snapshot).position.head
    return snapshot.position.head


def bring_back_commit(source: Workspace, point: Point, commit: str, common_dir: bytes) -> None:
    """Give the repository all that the commit needs, if git has dropped any of it."""
    from agent_time_machine.store.repositories.objects import Objects, shallow_commits

    snapshot, states = point.snapshot, States(source.objects.read)
    state = states.get(snapshot.git_before if point.before else snapshot.git_after)
    with Objects(source.home, os.fsencode(source.root)) as objects:
        for git_dir in (one for one in state.dirs.values() if one.checkout == b""):
            shallow = shallow_commits(states, state.dirs.get(git_dir.common))
            objects.pool(git_dir).bring_back(common_dir, [commit.encode()], shallow=shallow)

"""Erasing the saved state of the repositories that lie in a forgotten path."""

import contextlib
import functools
from collections.abc import Callable

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.git_changes import GitStep
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.recording.writer import Writer
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.repositories.state import GitState, States
from agent_time_machine.store.workspace import Workspace


def snapshots_with_repository(workspace: Workspace, path: bytes) -> int:
    has_one = functools.cache(lambda state: _has_repository(workspace, state, path))
    every = workspace.snapshots.where()
    return sum(has_one(one.git_before) or has_one(one.git_after) for one in every)


def is_in_step(workspace: Workspace, step: GitStep | None, path: bytes) -> bool:
    return step is not None and any(_has_repository(workspace, one, path) for one in step.states)


def forget_last_state(workspace: Workspace, path: bytes) -> None:
    """The next snapshot would begin from it. Needs the writer's lock."""
    if (known := Known.load(workspace)) and _has_repository(workspace, known.state, path):
        Known.forget(workspace)


def without_repositories(writer: Writer, path: bytes) -> Callable[[Snapshot], Snapshot]:
    """A rewrite for `rewrite_snapshots`."""
    states = States(writer.batch.read)

    @functools.cache
    def without(id: bytes) -> tuple[bytes, set[bytes]]:
        state = states.get(id)
        if not (places := _places_in(state, path)):
            return id, places
        dirs = {place: one for place, one in state.dirs.items() if place not in places}
        pointers = {place: text for place, text in state.pointers.items() if place not in places}
        return states.store(GitState(dirs, pointers), writer.add) if dirs else b"", places

    def rewrite(snapshot: Snapshot) -> Snapshot:
        (before, gone), (after, also) = without(snapshot.git_before), without(snapshot.git_after)
        left = tuple(one for one in snapshot.git_changes if one.git_dir not in gone | also)
        return snapshot._replace(git_before=before, git_after=after, git_changes=left)

    return rewrite


def _has_repository(workspace: Workspace, state: bytes, path: bytes) -> bool:
    with contextlib.suppress(Damaged):
        return bool(_places_in(States(workspace.objects.read).get(state), path))
    return False


def _places_in(state: GitState, path: bytes) -> set[bytes]:
    """A submodule's git directory lies outside its checkout, and goes with it all the same."""
    markers = {
        place: paths.join(one.checkout, b".git")
        for place, one in state.dirs.items()
        if one.checkout is not None
    }
    tops = [path, *(place for place, marker in markers.items() if paths.within(marker, [path]))]
    return {place for place in (*state.dirs, *state.pointers) if paths.within(place, tops)}

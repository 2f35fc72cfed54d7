"""The objects of the user's repositories that stored states need."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.plans import Status
from agent_time_machine.store.repositories import tables
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.repositories.objects import (
    Objects,
    has_holes,
    ids_in_files,
    ids_in_index,
    ids_in_refs,
    shallow_commits,
)
from agent_time_machine.store.repositories.state import GitDir, GitState, States, changed_files
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.store.kept.bringing_back import Comparison

_UNFINISHED = (Status.PREVIEWED, Status.STAGED, Status.STALE, Status.APPLYING, Status.INTERRUPTED)


def needed_objects(workspace: Workspace) -> dict[tuple[str, int], set[bytes]]:
    """For each pool's key and hash size, the ids that the snapshots and plans name."""
    states, found = States(workspace.objects.read), dict[tuple[str, int], set[bytes]]()
    read: dict[tuple[str, int], set[bytes]] = {}
    for state in _every_state(workspace):
        with contextlib.suppress(Damaged):
            for one in states.get(state).dirs.values():
                key = one.pool, one.hash_size
                ids, done = found.setdefault(key, set()), read.setdefault(key, set())
                refs, index = ({*(table or ())} - done for table in (one.refs, one.staged))
                done |= refs | index
                rows = tables.records_in(refs, states.read)
                ids.update(ids_in_refs(row.partition(b"\0")[2] for row in rows))
                ids.update(ids_in_index(tables.records_in(index, states.read)))
                ids.update((entry.new for entry in one.stash), ids_in_files(states, one, one.files))
    return found


def _newly_needed(states: States, old: GitDir | None, new: GitDir) -> Iterator[bytes]:
    """What a directory needs to go from `old` to `new`."""
    yield from ids_in_refs(value for _, value in states.changed_refs(old, new).values())
    for _, records in states.changed_entries(old, new).values():
        yield from ids_in_index(records)
    yield from (entry.new for entry in new.stash if not old or entry not in old.stash)
    yield from ids_in_files(states, new, changed_files(old, new))


def compared(
    objects: Objects, states: States, wanted: GitState, old: GitDir | None, new: GitDir
) -> contextlib.AbstractContextManager[Comparison]:
    """The repository beside its pool, for taking one directory from `old` to `new` in `wanted`."""
    holes = has_holes(states, old, new)
    base = old if old and old.formats == new.formats and not holes else None
    needed = {*_newly_needed(states, base, new)}
    shallow = shallow_commits(states, wanted.dirs.get(new.common))
    common = objects.absolute(new.common)
    return objects.pool(new).compared(common, needed, shallow=shallow, has_holes=holes)


def _every_state(workspace: Workspace) -> Iterable[bytes]:
    steps = (stored.plan.git for stored in workspace.plans.with_status(*_UNFINISHED))
    planned = (state for step in steps if step for state in step.states)
    known = Known.load(workspace)
    return {*workspace.snapshots.git_states(), *planned, known.state if known else b""}

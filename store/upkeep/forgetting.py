"""Erasing a path from all of a workspace's history.

The path is saved in the ledger first, and cleared only when the last old object is gone. After a
crash in between, the next prune or repair finishes the job.
"""

import contextlib
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Entry, Kind, Reason, is_folder
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Call, Snapshot
from agent_time_machine.store.objects.database import EMPTY_BLOB
from agent_time_machine.store.recording.writer import Writer
from agent_time_machine.store.upkeep import caches, compacting, pools, sweeping
from agent_time_machine.store.upkeep.git_forgetting import (
    forget_last_state,
    is_in_step,
    snapshots_with_repository,
    without_repositories,
)
from agent_time_machine.store.upkeep.locks import upkeep_lock, writer_lock
from agent_time_machine.store.upkeep.members import each_member
from agent_time_machine.store.upkeep.pool_forgetting import erase_kept_versions
from agent_time_machine.store.upkeep.reachability import ReachableObjects
from agent_time_machine.store.upkeep.rewriting import rewrite_snapshots, with_children, with_roots
from agent_time_machine.store.workspace import Workspace

# The fact that lists the paths whose erasure has begun.
FORGETTING = "forgetting"
_ERASED_TEXT = "(forgotten)"
_MAX_COPIES = 5


class PathHistory(NamedTuple):
    """How many snapshots hold a path, and the ids of all its blobs."""

    snapshots: int
    contents: set[bytes]


def history_of(workspace: Workspace, path: bytes) -> PathHistory:
    trees, count = workspace.trees, 0
    contents: dict[Entry | None, set[bytes]] = {}
    for snapshot in workspace.snapshots.where():
        sides = [trees.lookup(trees.root(s), path) for s in (snapshot.before, snapshot.after)]
        for side in sides:
            if side not in contents:
                contents[side] = {one.oid for _, one in trees.walk(side) if one.is_content}
        count += any(side and side.kind is not Kind.GAP for side in sides)
    count = max(count, snapshots_with_repository(workspace, path))
    return PathHistory(count, set().union(*contents.values()))


def copies_of(workspace: Workspace, contents: set[bytes], apart_from: bytes) -> list[bytes]:
    """Some other paths that hold, or held, any of these contents."""
    trees, seen = workspace.trees, set()
    found: set[bytes] = set()
    contents = contents - {EMPTY_BLOB}
    todo = [
        (b"", trees.root(state))
        for snapshot in (workspace.snapshots.where() if contents else ())
        for state in (snapshot.before, snapshot.after)
    ]
    while todo and len(found) < _MAX_COPIES:
        path, entry = todo.pop()
        if path == apart_from:
            continue
        if entry is not None and entry.is_content and entry.oid in contents:
            found.add(path)
        elif entry is not None and is_folder(entry) and (path, entry.oid) not in seen:
            seen.add((path, entry.oid))
            todo += [(paths.join(path, name), one) for name, one in trees.children(entry).items()]
    return sorted(found)


def forget(workspace: Workspace, path: bytes, progress: Progress | None = None) -> None:
    with upkeep_lock(workspace.home):
        with workspace.sql.transaction(synced=True):
            begun = workspace.facts.get(FORGETTING) or []
            workspace.facts.put(FORGETTING, [*begun, paths.decode_path(path)])
        finish_forgetting(workspace, progress)


def siblings_holding(workspace: Workspace, contents: set[bytes]) -> list[Path]:
    """The other workspaces that need any of these contents from the packs that they share."""
    shared, holding = workspace.objects.find_shared(), []
    wanted = {content[:20] for content in contents} - {EMPTY_BLOB}
    with contextlib.suppress(Damaged):  # Erasing says so.
        for member in (
            each_member(workspace.home, shared, workspace.id) if shared and wanted else ()
        ):
            if not wanted.isdisjoint(ReachableObjects(member).everything()):
                holding.append(member.root)
    return holding


def forget_workspace(workspace: Workspace, progress: Progress | None = None) -> None:
    with upkeep_lock(workspace.home):
        shared = workspace.objects.find_shared()
        names = pools.names_used_by(workspace)
        sweeping.erase_workspace(workspace)
        pools.release(workspace.home, names, progress)
        sweeping.sweep_shared(workspace.home)
        for member in each_member(workspace.home, shared) if shared else ():
            erase_departed(member, progress)


def erase_departed(workspace: Workspace, progress: Progress | None = None) -> None:
    """Erase what only erased siblings needed. Needs `upkeep_lock`."""
    if (shared := workspace.objects.find_shared()) and (departed := shared.departed()):
        compacting.compact(workspace, compacting.EXACT, progress)
        sweeping.sweep_workspace(workspace)
        shared.strike_off(departed)


def finish_forgetting(workspace: Workspace, progress: Progress | None = None) -> None:
    """Needs `upkeep_lock`."""
    erase_departed(workspace, progress)
    if not (begun := workspace.facts.get(FORGETTING)):
        return
    for path in map(paths.encode_path, begun):
        # First, while the snapshots still say what the path held.
        erase_kept_versions(workspace, path, history_of(workspace, path).contents, progress)
        used = pools.names_used_by(workspace)
        _erase_from_snapshots(workspace, path, progress)
        _erase_records(workspace, path)
        if unused := {*used} - {*pools.names_used_by(workspace)}:
            pools.release(workspace.home, unused, progress)
    caches.discard(workspace)
    compacting.compact(workspace, compacting.EXACT, progress)
    sweeping.sweep_workspace(workspace)
    workspace.sql.shrink(wholly=True)
    workspace.facts.put(FORGETTING, None)


def _erase_from_snapshots(workspace: Workspace, path: bytes, progress: Progress | None) -> None:
    writer, names = Writer(workspace), paths.parts(path)
    without_git = without_repositories(writer, path)
    with writer_lock(workspace):
        forget_last_state(workspace, path)

    @functools.cache
    def without(entry: Entry | None, depth: int) -> Entry | None:
        if entry is None or entry.kind is Kind.GAP:
            return entry
        if depth == len(names):
            area = Area.IGNORED if entry.area is Area.IGNORED else Area.FILES
            return Entry(Kind.GAP, area=area, reason=Reason.FORGOTTEN)
        child = writer.trees.children(entry).get(names[depth])
        return with_children(writer, entry, {names[depth]: without(child, depth + 1)})

    def rewrite(snapshot: Snapshot) -> Snapshot:
        erased = with_roots(writer, snapshot, lambda state: without(writer.trees.root(state), 0))
        return without_git(erased)._replace(
            call=snapshot.call and _without_command(snapshot.call, path)
        )

    rewrite_snapshots(workspace, writer, rewrite, progress)


def _without_command(call: Call, path: bytes) -> Call:
    """Erase a command that names the file: `echo hunter2 > notes.txt` holds its content too."""
    return call._replace(command=_ERASED_TEXT) if _mentions(path, [call.command]) else call


def _mentions(path: bytes, texts: Iterable[str]) -> bool:
    name = os.fsdecode(paths.split(path)[1])
    return any(name in text for text in texts)


def _erase_records(workspace: Workspace, path: bytes) -> None:
    with writer_lock(workspace), workspace.sql.transaction(synced=True):
        for run in workspace.runs.where():
            if _mentions(path, [run.call.command, run.output]):
                workspace.runs.put(run._replace(call=_without_command(run.call, path), output=""))
        for stored in workspace.plans.all():
            steps = any(paths.within(step.path, [path]) for step in stored.plan.steps)
            if steps or is_in_step(workspace, stored.plan.git, path):
                workspace.plans.remove(stored.id)
        workspace.changes.forget(path)

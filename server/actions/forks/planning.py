"""Where a fork begins, and whether it can be made. Git waits for this, so it imports little."""

import os
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.forks.worktree import Git
from agent_time_machine.server.actions.history.names import is_fixed, is_id
from agent_time_machine.server.runtime.environment import real_path
from agent_time_machine.store.git.worktrees import checkouts_of
from agent_time_machine.store.history import commits
from agent_time_machine.store.history.points import Point, resolve
from agent_time_machine.store.home.unfinished_forks import Begun, Note
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.entries import is_folder
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.timeline import Cause
from agent_time_machine.store.plans.destinations import problem_with_destination
from agent_time_machine.store.workspace import Workspace


class Fork(NamedTuple):
    """One that has been checked, and is not made yet."""

    source: Context
    point: Point
    root: Path
    # Empty where the fork is a plain folder.
    commit: str
    branch: str | None
    warnings: list[str]


def plan(ctx: Context, id: str | None, folder: str, *, turn: bool, branch: str | None) -> Fork:
    """With `turn`, it begins before the prompt of that call, or else before the newest prompt."""
    if not folder or "\0" in folder:
        raise BadInput("The fork's folder has no name.", hint="Give a new or empty folder.")
    root = real_path(folder)
    warnings = [] if id and is_fixed(ctx, id) else ctx.catch_up()
    if id is None:
        point = _newest_call(ctx.workspace)
    elif is_id(ctx, id):
        point = resolve(ctx.workspace, id)
    else:
        from agent_time_machine.store.history.relatives import Relatives

        with Relatives(ctx.workspace) as relatives:
            found, point = relatives.resolve(id)
        ctx = ctx.of(found.root)
    source = ctx.workspace
    if turn:
        from agent_time_machine.store.history.selection import work_of

        first = source.snapshots.oldest(work_of(point.snapshot, "turn"))
        point = Point(first or point.snapshot, True)
    commit = commits.commit_at(source, point)
    has_repository = not source.origin and checkouts_of(os.fsencode(source.root)) is not None
    if has_repository != bool(commit):
        why = "had no commit then" if has_repository else "is not there any more"
        warnings.append(f"The repository {why}, so the fork is a plain folder.")
    commit = commit if has_repository else ""
    fork = Fork(ctx, point, root, commit, branch, warnings)
    if check(fork):
        warnings.append("A fork into this folder was cut short. What it wrote is taken away first.")
    return fork


def check(fork: Fork) -> Begun | None:
    """Raises unless it can be made. Returns the killed fork that is to be cleared away, if any."""
    source, killed = fork.source.workspace, Note(fork.source.home, fork.root).read()
    if killed is not None:
        from agent_time_machine.server.actions.forks import leftovers

        killed = leftovers.checked(fork.source, fork.root, killed)
    _check_places(source, fork.point, fork.root, bool(fork.commit), is_cleared=bool(killed))
    if fork.branch is not None and not fork.commit:
        raise BadInput("There is no commit to put a branch on.", hint="Leave out --branch.")
    if fork.branch is not None and not (killed and killed.branch == fork.branch):
        Git(source.root).check_branch(fork.branch)
    return killed


def _newest_call(workspace: Workspace) -> Point:
    newest = workspace.snapshots.newest(SnapshotQuery(causes=[Cause.CALL]))
    if newest is None:
        raise BadInput("No agent's prompt has changed anything here.", hint=Hint.SEE_IDS())
    return Point(newest, False)


def _check_places(
    source: Workspace, point: Point, root: Path, is_worktree: bool, *, is_cleared: bool
) -> None:
    state, registry = source.trees.root(point.state), source.home.registry
    if state is None or not is_folder(state) or state.reason or registry.never_scanned(source.root):
        raise BadInput(
            f"{point.id} does not hold the whole of {source.root}; nothing was written.",
            hint="Name a state in which it was saved whole, such as a later one.",
        )
    problem = "" if is_cleared else problem_with_destination(source.home, os.fsencode(root))
    around = registry.enclosing(root.parent)
    if not problem and registry.never_scanned(root):
        problem = "cannot be a workspace"
    elif not problem and not is_worktree and around and registry.find(around):
        problem = f"would be recorded as a part of {around}"
    if problem:
        raise BadInput(
            f"{root} {problem}; nothing was written.",
            hint="Give a new or empty folder, such as one beside the project.",
        )

"""Planning a fork, and making it in this process. One that fails leaves nothing behind."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.resources import results
from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.resources.fork_models import ForkResult
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.forks import going_on
from agent_time_machine.server.actions.forks.worktree import Git
from agent_time_machine.server.actions.history.names import is_id
from agent_time_machine.server.actions.history.showing import is_fixed
from agent_time_machine.server.runtime.environment import real_path
from agent_time_machine.store.git.worktrees import checkouts_of
from agent_time_machine.store.history import commits, selection
from agent_time_machine.store.history.coverage import gaps_in
from agent_time_machine.store.history.points import Point, resolve
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, Reason, is_folder
from agent_time_machine.store.model.errors import BadInput, writing_in
from agent_time_machine.store.model.file_names import holds_dependencies, is_log_or_cache
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Cause
from agent_time_machine.store.objects import siblings
from agent_time_machine.store.plans.forking import begin_fork
from agent_time_machine.store.plans.restoring import problem_with_destination
from agent_time_machine.store.platform import processes
from agent_time_machine.store.workspace import Workspace


class Fork(NamedTuple):
    """One that has been checked, and is not made yet."""

    source: Context
    point: Point
    root: Path
    # Empty where the fork is a plain folder.
    commit: str
    branch: str | None
    preview: ForkResult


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
        first = source.snapshots.oldest(selection.work_of(point.snapshot, "turn"))
        point = Point(first or point.snapshot, True)
    commit = commits.commit_at(source, point)
    has_repository = not source.origin and checkouts_of(os.fsencode(source.root)) is not None
    if has_repository != bool(commit):
        why = "had no commit then" if has_repository else "is not there any more"
        warnings.append(f"The repository {why}, so the fork is a plain folder.")
    commit = commit if has_repository else ""
    _check(source, point, root, is_worktree=bool(commit))
    if branch is not None and not commit:
        raise BadInput("There is no commit to put a branch on.", hint="Leave out --branch.")
    if branch is not None:
        Git(source.root).check_branch(branch)
    gaps = _missing(source, point)
    preview: ForkResult = {
        "workspace": valid_text(str(root)),
        "source": ctx.root_text,
        "from_id": point.id,
        "commit": commit or None,
        "branch": branch,
        "applied": False,
        "snapshot": None,
        "gaps": results.gap_results(source, gaps),
        "gap_count": len(gaps),
        **going_on.conversation(source, point),
        "hooks": [],
        "steps": [],
        "warnings": warnings,
    }
    return Fork(ctx, point, root, commit, branch, preview)


def make(fork: Fork, progress: Progress | None = None) -> ForkResult:
    """Call this only with a person's approval."""
    ctx, point, root, commit, branch, preview = fork
    source, git, registry = ctx.workspace, Git(ctx.root), ctx.home.registry
    _check(source, point, root, is_worktree=bool(commit))
    if branch:
        git.check_branch(branch)
    checkouts = checkouts_of(os.fsencode(source.root))
    if commit and checkouts and not git.has_commit(commit):
        commits.bring_back_commit(source, point, commit, checkouts.common_dir)
    missing = [one for one in (root, *root.parents) if not one.exists()]
    mode, was_recorded = None if missing else root.stat().st_mode, registry.find(root) is not None

    def take_away() -> None:
        if not was_recorded and (made := registry.find(root)):
            shared = siblings.listed_in(ctx.home, made.id)
            shutil.rmtree(registry.folder / made.id, ignore_errors=True)
            if shared is not None:  # It held nothing of its own, so there is nothing to erase.
                shared.strike_off([made.id])
        if commit:
            git.remove_worktree(root, commit, branch)
        with contextlib.suppress(OSError):
            _empty(root, missing, mode)

    try:
        with writing_in(root), processes.on_any_ending(processes.interrupt):
            root.mkdir(parents=True, exist_ok=True)
            by_git = (
                git.adding_worktree(root, commit, branch)
                if commit
                else contextlib.nullcontext(lambda: False)
            )
            first = begin_fork(source, point, root, by_git, progress)
    except BaseException:
        take_away()
        raise
    hooks, steps, problems = going_on.set_up_hooks(ctx.of(root), source.root)
    done: ForkResult = {**preview, "applied": True, "snapshot": first.id}
    return {**done, "hooks": hooks, "steps": steps, "warnings": [*done["warnings"], *problems]}


def _newest_call(workspace: Workspace) -> Point:
    newest = workspace.snapshots.newest(SnapshotQuery(causes=[Cause.CALL]))
    if newest is None:
        raise BadInput("No agent's prompt has changed anything here.", hint=Hint.SEE_IDS())
    return Point(newest, False)


def _check(source: Workspace, point: Point, root: Path, *, is_worktree: bool) -> None:
    state, registry = source.trees.root(point.state), source.home.registry
    if state is None or not is_folder(state) or state.reason or registry.never_scanned(source.root):
        raise BadInput(
            f"{point.id} does not hold the whole of {source.root}; nothing was written.",
            hint="Name a state in which it was saved whole, such as a later one.",
        )
    problem = problem_with_destination(source.home, os.fsencode(root))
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


def _missing(source: Workspace, point: Point) -> list[tuple[bytes, Entry]]:
    """That a dependency folder appears makes no snapshot, so the state may not know of one."""
    gaps = dict(gaps_in(source, point.state))
    with contextlib.suppress(OSError):
        for name in filter(holds_dependencies, os.listdir(bytes(source.root))):
            if source.trees.at(point.state, name) is None:
                gaps[name] = Entry(Kind.GAP, reason=Reason.REGENERABLE)
    return [gap for gap in sorted(gaps.items()) if _is_missed(*gap)]


def _is_missed(path: bytes, gap: Entry) -> bool:
    """Nobody misses a cache, and the fork has a `.git` of its own."""
    is_cache = is_log_or_cache(path) and not holds_dependencies(paths.split(path)[1])
    return path != b".git" and not is_cache and gap.reason not in (Reason.STORE, Reason.WORKTREE)


def _empty(root: Path, missing: list[Path], mode: int | None) -> None:
    """Leave the folder as it was found: empty, or not there."""
    for folder, below, _ in os.walk(root):
        for path in (Path(folder, name) for name in below):
            if not path.is_symlink():
                path.chmod(0o700)
    for path in root.iterdir() if root.is_dir() else ():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    if mode is not None:
        root.mkdir(exist_ok=True)  # Git removes a worktree's folder, whoever made it.
        root.chmod(mode)
    for made in missing:
        with contextlib.suppress(FileNotFoundError):
            made.rmdir()

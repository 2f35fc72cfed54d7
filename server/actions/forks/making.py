"""Making a fork, in this process. One that fails leaves nothing behind.

Git's checkout takes longest. So it starts first, and most imports happen while it runs.
"""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING

from agent_time_machine.server.actions.forks.planning import Fork, check
from agent_time_machine.server.actions.forks.worktree import Checkout, Git
from agent_time_machine.store.git.worktrees import checkouts_of
from agent_time_machine.store.history import commits
from agent_time_machine.store.home.registry import identity
from agent_time_machine.store.home.unfinished_forks import Begun, Note
from agent_time_machine.store.model.errors import writing_in
from agent_time_machine.store.platform import processes

if TYPE_CHECKING:
    from agent_time_machine.resources.fork_models import ForkResult
    from agent_time_machine.store.model.progress import Progress


def make(fork: Fork, progress: Progress | None = None) -> ForkResult:
    """Call this only with a person's approval."""
    ctx, point, root, commit, branch, _ = fork
    git, note = Git(ctx.root), Note(ctx.home, root)
    with writing_in(root), note.held() as lock, processes.on_any_ending(processes.interrupt):
        if killed := check(fork):
            from agent_time_machine.server.actions.forks import leftovers

            leftovers.clear(root, killed)
            note.remove()
            check(fork)  # Its branch stays if the person has used that since.
        checkouts = checkouts_of(os.fsencode(ctx.root))
        if commit and checkouts and not git.has_commit(commit):
            commits.bring_back_commit(ctx.workspace, point, commit, checkouts.common_dir)
        missing = [one for one in (root, *root.parents) if not one.exists()]
        mode = None if missing else root.stat().st_mode
        was_recorded = ctx.home.registry.find(root) is not None
        try:
            root.mkdir(parents=True, exist_ok=True)
            note.write(Begun(str(ctx.root), point.state.hex(), commit, branch, *identity(root)))
            with (
                git.adding_worktree(root, commit, branch, lock)
                if commit
                else contextlib.nullcontext()
            ) as checkout:
                done = _fill(fork, checkout, progress)
        except BaseException:
            from agent_time_machine.server.actions.forks import leftovers

            if not was_recorded:
                leftovers.erase_timeline(ctx.home, root)
            if commit:
                git.remove_worktree(root, commit, branch)
            with contextlib.suppress(OSError):
                leftovers.empty(root, missing, mode)
            note.remove()
            raise
        note.remove()
    return done


def _fill(fork: Fork, checkout: Checkout | None, progress: Progress | None) -> ForkResult:
    from agent_time_machine.server.actions.forks import going_on, previewing
    from agent_time_machine.store.plans.forking import begin_fork

    ctx, preview = fork.source, previewing.preview(fork)
    first = begin_fork(ctx.workspace, fork.point, fork.root, checkout, progress)
    hooks, steps, problems = going_on.set_up_hooks(ctx.of(fork.root), ctx.root)
    done: ForkResult = {**preview, "applied": True, "snapshot": first.id}
    return {**done, "hooks": hooks, "steps": steps, "warnings": [*done["warnings"], *problems]}

"""The git step of an undo."""

import os
from collections.abc import Callable, Iterator, Sequence

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import alike, is_folder
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.plans import Plan, TakenBack
from agent_time_machine.store.model.timeline import ALL, SOME, Cause, Snapshot
from agent_time_machine.store.plans.git.committed import still_in_git
from agent_time_machine.store.plans.git.planning import GitPlan, hold_files
from agent_time_machine.store.plans.git.reversal import Extent, Options
from agent_time_machine.store.plans.work import Work
from agent_time_machine.store.privacy.recorded_commands import targets_of
from agent_time_machine.store.shell import cues

# Plans the files. It calls its argument once their draft is made, and before that is finished.
PlanFiles = Callable[[Callable[[], None]], Plan]


def plan_with_git(work: Work, plan_files: PlanFiles) -> Plan:
    draft, choice = work.draft, work.choice
    snapshots = [part.snapshot for part in work.parts]
    changing = [one for one in snapshots if one.changes_git]
    steps = [(one.git_before, one.git_after) for one in changing]
    if choice.again:
        steps = [(after, before) for before, after in steps]
    first = snapshots[0].git_before
    is_own = choice.again or all(one.cause is Cause.RESTORE for one in snapshots)
    whole = Options(
        Extent.EVERYTHING if choice.git or is_own else Extent.CHANGES,
        force=draft.force,
        is_redo=is_own,
        switched=any(one.is_switch for one in snapshots),
        moved_back_to=[*_moved_from(work, changing)],
        may_touch=choice.may_touch,
        emptied=choice.emptied_worktrees,
    )
    # Naming `.git` means its state. Naming files means only what is staged of them.
    names_git = any(b".git" in paths.parts(path) for path in work.named)
    is_part = bool(choice.hunks or (work.named and not names_git))
    options = whole._replace(staged_at=[] if choice.hunks else [*work.named]) if is_part else whole
    if not is_part and any(b".git" in paths.parts(path)[:-1] for path in work.named):
        options = options._replace(chosen=[*work.named])
    renamed = [*_renamed_back(work)]

    def planned(options: Options) -> GitPlan:
        pairs = steps or [(first, first)]
        return GitPlan(draft, pairs, options, lambda place: paths.within(place, renamed))

    with planned(options) as git:
        work.lost = [change for change in work.lost if not git.covers(change.path)]
        draft.leaving_with_git = git.leaving()
        plan = plan_files(lambda: hold_files(draft, git))
        written = {step.path for step in plan.steps if not is_folder(step.wanted or step.expected)}
        is_short = bool(plan.conflicts or plan.gaps)
        if git.drops_stash and (is_short or not git.work.everything):
            back = written if is_short else written | _unchanged_now(work)
            git = git.enter_context(planned(options._replace(written=back)))
        _name_changes_in_moved(work, git, steps)
        plan = git.added_to(plan)
        if not is_own:
            changes = [net.change for path, net in work.nets.items() if path in written]
            told = still_in_git(git, git.states.get(first), changes)
            plan = plan._replace(warnings=(*plan.warnings, *told))
        is_done = not git.falls_short
        if (is_part or options.chosen) and changing:
            rest = git.enter_context(planned(whole))
            is_done = is_done and rest.wanted == git.wanted and not rest.falls_short
        unfinished = {one.id for one in changing if not is_done}
        standing = {one.id for one in changing if git.work.left and _only_added(one)}
        return _marked(plan, unfinished, standing)


def _moved_from(work: Work, snapshots: Sequence[Snapshot]) -> Iterator[bytes]:
    for call in filter(None, (one.call for one in snapshots)):
        if cues.MOVES.search(call.command):
            moves = targets_of(work.draft.tracker.workspace, call).moves
            yield from (os.fsencode(source) for source, _ in moves)


def _renamed_back(work: Work) -> Iterator[bytes]:
    """A `.git` that the work renamed goes back by a rename, with all that is in it.

    After `mv .git old && git init` its name is taken, so its state goes back in place instead.
    """
    for move in work.moves:
        is_taken = paths.split(move.names[0])[1] == b".git" and work.draft.now(move.names[0])
        if move.is_certain and not (is_taken and work.draft.now(move.names[-1])):
            yield from move.names


def _name_changes_in_moved(work: Work, git: GitPlan, steps: Sequence[tuple[bytes, bytes]]) -> None:
    """After `mv a b; git -C b reset --hard HEAD~`, the rename brings back the reset repository."""
    for move in work.moves if steps else ():
        old, new = git.work.start.dirs.get(move.names[0]), git.work.end.dirs.get(move.names[-1])
        if move.is_certain and old and new and not old.holds_the_same(new):
            git.work.conflict(move.names[0], b"", Conflict.MOVED_WITH_EDITS())


def _unchanged_now(work: Work) -> set[bytes]:
    """The work's files that are as before it already, as after `git stash apply`."""
    changes = (change for part in work.parts for change in part.changes)
    return {one.path for one in changes if alike(one.before, work.draft.now(one.path))}


def _only_added(snapshot: Snapshot) -> bool:
    changes = snapshot.git_changes
    adds = any(one.only_adds for one in changes) and not any(one.loses_history for one in changes)
    return adds and snapshot.before == snapshot.after


def _marked(plan: Plan, unfinished: set[str], standing: set[str]) -> Plan:
    """Work is undone only if its git part is too. A commit that stays is not undone at all."""
    left = unfinished | standing
    kept = [one for one in plan.taken_back if one.snapshot not in left or one.mark != ALL]
    begun = [TakenBack(id, SOME) for id in sorted(unfinished - standing) if plan.git]
    undoes = tuple(id for id in plan.undoes if id not in left)
    return plan._replace(undoes=undoes, taken_back=(*kept, *begun))

"""The git step of an undo."""

from collections.abc import Callable

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import is_folder
from agent_time_machine.store.model.plans import Plan, TakenBack
from agent_time_machine.store.model.timeline import ALL, SOME, Cause, Snapshot
from agent_time_machine.store.plans.git.committed import still_in_git
from agent_time_machine.store.plans.git.planning import GitPlan, hold_files
from agent_time_machine.store.plans.git.reversal import Extent, Options
from agent_time_machine.store.plans.work import Work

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
    )
    # Naming `.git` means its state. Naming files means only what is staged of them.
    names_git = any(b".git" in paths.parts(path) for path in work.named)
    is_part = bool(choice.hunks or (work.named and not names_git))
    options = whole._replace(staged_at=[] if choice.hunks else [*work.named]) if is_part else whole

    def planned(options: Options) -> GitPlan:
        # A `.git` that the work renamed goes back by a rename, with all that is in it.
        certain = [name for move in work.moves if move.is_certain for name in move.names]
        pairs = steps or [(first, first)]
        return GitPlan(draft, pairs, options, lambda place: paths.within(place, certain))

    with planned(options) as git:
        work.lost = [change for change in work.lost if not git.covers(change.path)]
        draft.leaving_with_git = git.leaving()
        plan = plan_files(lambda: hold_files(draft, git))
        if changing and (plan.conflicts or plan.gaps) and not is_part:
            git = git.enter_context(planned(options._replace(keeps_stashes=True)))
        plan = git.added_to(plan)
        if not is_own:
            written = {
                step.path for step in plan.steps if not is_folder(step.wanted or step.expected)
            }
            changes = [net.change for path, net in work.nets.items() if path in written]
            told = still_in_git(git, git.states.get(first), changes)
            plan = plan._replace(warnings=(*plan.warnings, *told))
        is_done = not git.falls_short
        if is_part and changing:
            rest = git.enter_context(planned(whole))
            is_done = is_done and rest.wanted == git.wanted and not rest.falls_short
        unfinished = {one.id for one in changing if not is_done}
        standing = {one.id for one in changing if git.work.left and _only_added(one)}
        return _marked(plan, unfinished, standing)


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

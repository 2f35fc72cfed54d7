"""Part of a plan, as a person picked it."""

from collections.abc import Iterable

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import is_folder
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.plans.partial import limited
from agent_time_machine.store.scanning.sqlite_files import database_name


def narrow(plan: Plan, picked: Iterable[bytes]) -> Plan:
    """The picked steps, with those that they cannot do without."""
    units = set(map(database_name, picked))
    # Git's refs and index go together or not at all.
    git = plan.git if plan.git and units & {change.path for change in plan.git.changes} else None
    kept = {step.path for step in plan.steps if database_name(step.path) in units}
    # A moved file leaves one path only if it arrives at the other.
    while more := {path for move in plan.moves if kept & set(move) for path in move} - kept:
        kept |= more
    # A file that takes a folder's place needs it emptied, and a new file needs its folders.
    emptied = {
        s.path for s in plan.steps if s.path in kept and s.wanted and not is_folder(s.wanted)
    }
    above = {up for s in plan.steps if s.path in kept and s.wanted for up in paths.parents(s.path)}
    kept |= {s.path for s in plan.steps if s.path in above or paths.within(s.path, emptied)}
    occupied = {up for s in plan.steps if s.path not in kept for up in paths.parents(s.path)}
    steps = tuple(
        step
        for step in plan.steps
        if step.path in kept and not (step.wanted is None and step.path in occupied)
    )
    if (steps, git) == (plan.steps, plan.git):
        return plan
    title = plan.title if plan.title.startswith("part of ") else f"part of {plan.title}"
    part = limited(plan, steps, git_is_whole=git == plan.git)
    return part._replace(title=title, git=git, conflicts=(), gaps=(), clashes=())

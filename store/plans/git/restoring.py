"""The git step of a restore: what git has lost since comes back, and no branch loses a commit.

Whoever names a `.git`, or a path in one, gets it exactly as it was.
"""

from collections.abc import Callable, Sequence

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.plans.draft import Draft
from agent_time_machine.store.plans.git.planning import GitPlan
from agent_time_machine.store.plans.git.reversal import Extent, Options


def plan_with_git(
    draft: Draft, then: bytes, now: bytes, chosen: Sequence[bytes], finish: Callable[[], Plan]
) -> Plan:
    is_exact = any(b".git" in paths.parts(path) for path in chosen)
    options = Options(Extent.EVERYTHING, force=True) if is_exact else Options(Extent.LOSSES)
    with GitPlan(draft, [(then, now)], options._replace(chosen=chosen), lambda _: False) as git:
        for path in [path for path in draft.gaps if git.covers(path)]:
            del draft.gaps[path]
        return git.added_to(finish())

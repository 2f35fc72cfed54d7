"""Finding stored plans: by what someone typed, and those that wait."""

from agent_time_machine.store.model.entries import alike
from agent_time_machine.store.model.errors import BadInput, StalePlan
from agent_time_machine.store.model.ids import ID_PREFIX
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.plans import Status, StoredPlan
from agent_time_machine.store.workspace import Workspace


def plans_named(workspace: Workspace, typed: str) -> list[StoredPlan]:
    return workspace.plans.starting_with(typed) if ID_PREFIX.fullmatch(typed) else []


def find_plan(workspace: Workspace, typed: str) -> StoredPlan:
    found = plans_named(workspace, typed)
    if len(found) != 1:
        raise no_such_plan(typed, [stored.id for stored in found])
    return found[0]


def is_overtaken(workspace: Workspace, stored: StoredPlan) -> bool:
    """Whether the timeline alone shows that a staged plan would be refused as stale."""
    latest = workspace.snapshots.latest()
    if stored.status is not Status.STAGED or stored.plan.destination or latest is None:
        return False
    return latest.time > stored.time and any(
        not alike(workspace.trees.at(latest.after, step.path), step.expected)
        for step in stored.plan.steps
    )


def waiting(workspace: Workspace, *statuses: Status) -> list[StoredPlan]:
    """Those that can still be applied, newest first."""
    found = workspace.plans.with_status(*statuses)
    return [stored for stored in found if not is_overtaken(workspace, stored)]


def spent(plan_id: str) -> StalePlan:
    return StalePlan(
        f"Plan {plan_id} has already been applied; nothing was written.",
        hint=Hint.ALREADY_APPLIED(),
    )


def no_such_plan(typed: str, matches: list[str]) -> BadInput:
    if matches:
        return BadInput(
            f"{typed!r} could be any of the plans {', '.join(matches[:5])}.",
            hint="Give more of the id.",
        )
    return BadInput(
        f"There is no plan {typed[:40]!r}; nothing was written.",
        hint=Hint.SEE_PLANS(),
    )

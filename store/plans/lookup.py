"""Finding stored plans: by what someone typed, and those that wait."""

from agent_time_machine.store.model.entries import alike
from agent_time_machine.store.model.errors import BadInput, StalePlan
from agent_time_machine.store.model.ids import ID_PREFIX
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.model.plans import Status, StoredPlan
from agent_time_machine.store.workspace import Workspace


class PathChanged(StalePlan):
    def __init__(self, plan_id: str, path: bytes) -> None:
        super().__init__(
            f"{path_text(path)} has changed since plan {plan_id} was made; nothing was written.",
            hint="Ask for the restore or undo again, to get a plan for the files as they are now.",
        )
        self.path = path


def plans_named(workspace: Workspace, typed: str) -> list[StoredPlan]:
    return workspace.plans.starting_with(typed) if ID_PREFIX.fullmatch(typed) else []


def find_plan(workspace: Workspace, typed: str) -> StoredPlan:
    found = plans_named(workspace, typed)
    if len(found) != 1:
        raise no_such_plan(typed, [stored.id for stored in found])
    return found[0]


def is_overtaken(workspace: Workspace, stored: StoredPlan) -> bool:
    """Whether the timeline alone shows that a staged plan would be refused as stale."""
    return stored.status is Status.STAGED and changed_since(workspace, stored) is not None


def changed_since(workspace: Workspace, stored: StoredPlan) -> bytes | None:
    """A path that no longer holds what a plan that has not begun expects, by the timeline."""
    latest = workspace.snapshots.latest()
    if stored.plan.destination or latest is None or latest.time <= stored.time:
        return None
    at, steps = workspace.trees.at, stored.plan.steps
    return next((s.path for s in steps if not alike(at(latest.after, s.path), s.expected)), None)


def note_stale(workspace: Workspace, stored: StoredPlan, path: bytes) -> None:
    """A staged plan that was refused no longer waits for approval."""
    if stored.status is Status.STAGED:
        workspace.plans.update(stored._replace(status=Status.STALE, stale_at=path), revised=True)


def stop_waiting(workspace: Workspace, plan_id: str) -> None:
    stored = workspace.plans.get(plan_id) if plan_id else None
    if stored is not None and stored.status in (Status.STAGED, Status.STALE):
        workspace.plans.update(stored._replace(status=Status.PREVIEWED))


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

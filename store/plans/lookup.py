"""Finding a stored plan by what someone typed."""

from __future__ import annotations

from agent_time_machine.store.errors import BadInput
from agent_time_machine.store.ids import ID_PREFIX
from agent_time_machine.store.plans.plan import StoredPlan
from agent_time_machine.store.workspace import Workspace


def plans_named(workspace: Workspace, typed: str) -> list[StoredPlan]:
    return workspace.plans.starting_with(typed) if ID_PREFIX.fullmatch(typed) else []


def find_plan(workspace: Workspace, typed: str) -> StoredPlan:
    found = plans_named(workspace, typed)
    if len(found) != 1:
        raise no_such_plan(typed, [stored.id for stored in found])
    return found[0]


def no_such_plan(typed: str, matches: list[str]) -> BadInput:
    if matches:
        return BadInput(
            f"{typed!r} could be any of the plans {', '.join(matches[:5])}.",
            hint="Give more of the id.",
        )
    return BadInput(
        f"There is no plan {typed[:40]!r}; nothing was written.",
        hint="`tm status` lists the plans that wait. A restore or an undo makes a new one.",
    )

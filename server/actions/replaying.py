"""Bringing work here from any workspace of the home."""

from agent_time_machine.resources.models import PlanResult
from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.operations.requests import Replay
from agent_time_machine.store.history.selection import Scope
from agent_time_machine.store.model.errors import BadInput, NotRecorded
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.plans import ConflictChoice


def replay(
    ctx: Context,
    id: str | None = None,
    *,
    scope: Scope = "call",
    session: str | None = None,
    conflicts: ConflictChoice | None = None,
    force: bool = False,
) -> PlanResult:
    """With neither `conflicts` nor `force`, a plan that has a conflict writes nothing."""
    if force and conflicts:
        raise BadInput(
            f'Forcing overrides what is here, and "{conflicts}" keeps it.',
            hint="Ask for one of the two.",
        )
    if ctx.home.registry.enclosing(ctx.root) is None:  # A checkout gets a timeline if it has none.
        raise NotRecorded(f"Nothing has been recorded in {ctx.root}.", hint=Hint.START_RECORDING())
    request = Replay(id=id, scope=scope, session=session, conflicts=conflicts, force=force)
    return plans.get(ctx, ctx.ask(request))

"""Prompts that a person picks from their agent's menu."""

from typing import Annotated

from pydantic import Field

from agent_time_machine.resources import prompts
from agent_time_machine.server.actions.history import names
from agent_time_machine.server.actions.history.listing import list_snapshots
from agent_time_machine.server.actions.history.prompts import list_prompts
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Registry
from agent_time_machine.store.history.filters import require_session


def register(registry: Registry) -> None:
    registry.prompt("fix_what_broke", fix_what_broke, title="Fix what broke")
    registry.prompt("review_this_session", review_this_session, title="Review this session")


def fix_what_broke(
    call: Call,
    failure: Annotated[
        str, Field(description="What fails, or its output. Default: the last failed command.")
    ] = "",
) -> str:
    """Find the edit that broke a test or a build, and mend only that."""
    return prompts.fix_what_broke(failure)


def review_this_session(
    call: Call,
    session: Annotated[
        str, Field(description="An agent session. Default: this one, or else the newest.")
    ] = "",
) -> str:
    """Check what a session changed against what it was asked to do."""
    ctx = call.ctx
    known = names.sessions(ctx)
    if session:
        chosen: str | None = require_session(ctx.workspace, session)
    else:
        chosen = call.session if call.session in known else next(iter(known), None)
    listed = list_prompts(ctx, session=chosen, limit=100, max_chars=call.budget, brief=False)
    if not listed.get("prompts"):  # With no hooks, there are only snapshots.
        return prompts.review_snapshots(list_snapshots(ctx, max_changes=10, max_chars=call.budget))
    return prompts.review_session(chosen, listed)

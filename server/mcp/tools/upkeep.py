"""Pruning, for a client that speaks for a person."""

from typing import Annotated

from pydantic import Field

from agent_time_machine.resources.upkeep import PruneResult, prune_text
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Registry


def register(registry: Registry) -> None:
    if registry.client_approves:
        name = "time_machine_prune"
        registry.tool(name, prune, title="Prune", render=prune_text, effect="destroys")


def prune(
    call: Call, dry_run: Annotated[bool, Field(description="True only previews.")] = True
) -> PruneResult:
    """Drop the snapshots that are past retention or over the quota, in every workspace. Only a
    person can ask for this."""
    # Most sessions never prune, and `initialize` would wait for this import.
    from agent_time_machine.server.actions import upkeep

    call.require_person()
    return upkeep.prune(call.ctx, apply=not dry_run, progress=call.progress)

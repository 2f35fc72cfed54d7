"""The tools that take a snapshot and tell what is protected."""

from typing import Annotated

from pydantic import Field

from agent_time_machine.resources import text
from agent_time_machine.resources.models import StatusResult, TakenResult
from agent_time_machine.server.actions import recording
from agent_time_machine.server.actions.status import status as read_status
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Registry


def register(registry: Registry) -> None:
    tool = registry.tool
    tool("time_machine_snapshot", snapshot, title="Snapshot", render=text.taken, effect="records")
    tool("time_machine_status", status, title="Status", render=text.status, effect="reads")


def snapshot(
    call: Call,
    label: Annotated[
        str | None, Field(description="A name that can be used in place of the id.")
    ] = None,
) -> TakenResult:
    """Record the project's files now and return the id of that state. Changes are recorded
    without this; use it to name a point to come back to before risky work."""
    return recording.snapshot(
        call.ctx, label or None, by_person=call.by_person, progress=call.progress
    )


def status(call: Call) -> StatusResult:
    """Tell whether the project is being recorded, which paths are not saved and why, and which
    plans wait for the user."""
    return read_status(call.ctx)

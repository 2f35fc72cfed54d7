"""The resources with which the timeline interface shows a plan, and makes another from it.

None of them writes a file, or leaves a plan waiting.
"""

import json

from pydantic import BaseModel, ValidationError

from agent_time_machine.resources.escaping import path_bytes
from agent_time_machine.server.actions import deciding
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Registry
from agent_time_machine.server.operations.requests import LeaveOut, PlanAgain
from agent_time_machine.store.model.errors import BadInput


class _Choices(BaseModel, extra="forbid"):
    git: bool | None = None
    ignored: bool | None = None
    kept: list[tuple[str, int]] = []
    overridden: list[tuple[str, int]] = []
    lines: tuple[int, int] | None = None
    # What is left out.
    paths: list[str] = []
    hunks: list[tuple[str, str]] = []


def register(registry: Registry) -> None:
    for uri, read in (
        ("waiting", waiting),
        ("plans/{plan}", review),
        ("plans/{plan}/state", state),
        ("plans/{plan}/again", again),
        ("plans/{plan}/part", part),
    ):
        name = f"ui-plan-{read.__name__}"
        registry.resource(f"tm://ui/{uri}", read, name=name, mime_type="application/json")


def waiting(call: Call) -> str:
    """For the timeline interface only: the plans that wait for a person."""
    return json.dumps(deciding.waiting(call.ctx))


def review(call: Call, plan: str) -> str:
    """For the timeline interface only: what applying a plan would do to each file."""
    return json.dumps(deciding.review(call.ctx, plan, call.budget * 3 // 4))


def state(call: Call, plan: str) -> str:
    """For the timeline interface only: whether a plan has run, or has gone stale."""
    return json.dumps(deciding.state(call.ctx, plan))


def again(call: Call, plan: str) -> str:
    """For the timeline interface only: a preview of the same for today's files."""
    chosen = _choices(call)
    # Choices come in `_meta`, which no model writes, and what they give is only a preview.
    if chosen.ignored:
        call.require_person()
    request = PlanAgain(
        plan_id=plan,
        reach=call.ctx.reach,
        force=call.wishes("force"),
        git=chosen.git,
        ignored=chosen.ignored if call.by_person else False,
        kept=[(path_bytes(path), line) for path, line in chosen.kept],
        overridden=[(path_bytes(path), line) for path, line in chosen.overridden],
        hunks=deciding.hunks_between(call.ctx, plan, *chosen.lines) if chosen.lines else (),
    )
    return review(call, call.ctx.ask(request))


def part(call: Call, plan: str) -> str:
    """For the timeline interface only: a preview of some of a plan's files and hunks."""
    chosen = _choices(call)
    hunks = [(path_bytes(path), id) for path, id in chosen.hunks]
    request = LeaveOut(plan_id=plan, paths=[*map(path_bytes, chosen.paths)], hunks=hunks)
    return review(call, call.ctx.ask(request))


def _choices(call: Call) -> _Choices:
    try:
        chosen = _Choices.model_validate(call.choices)
    except ValidationError as error:
        raise BadInput("Those choices cannot be read.", hint="Load the page again.") from error
    call.ctx.workspace  # noqa: B018  # A folder with no timeline is refused, and is not given one.
    return chosen

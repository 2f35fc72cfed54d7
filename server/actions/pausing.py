"""Stopping and starting the recording of one workspace."""

import time

from typing_extensions import TypedDict

from agent_time_machine.resources.results import root_text
from agent_time_machine.resources.wording import iso
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.operations.requests import Pause, Resume
from agent_time_machine.store.history.times import parse_span
from agent_time_machine.store.model.errors import BadInput

_LONGEST_SECONDS = 366 * 86400


class PauseResult(TypedDict):
    workspace: str
    paused: bool
    was_paused: bool
    until: str | None


def pause(ctx: Context, span: str | None) -> PauseResult:
    until = None
    if span is not None:
        seconds = parse_span(span)
        if not seconds or seconds > _LONGEST_SECONDS:
            raise BadInput(
                f"{span[:80]!r} is not a length of time up to a year.",
                hint='Write one such as "30 min" or 2h, or leave it out and use `tm resume`.',
            )
        until = time.time() + seconds
    was_paused = ctx.ask(Pause(until=until))
    return {
        "workspace": root_text(ctx.workspace),
        "paused": True,
        "was_paused": was_paused,
        "until": iso(until) if until else None,
    }


def resume(ctx: Context) -> PauseResult:
    root = root_text(ctx.workspace)  # A folder with no timeline is refused, and is not given one.
    was_paused = ctx.ask(Resume())
    return {"workspace": root, "paused": False, "was_paused": was_paused, "until": None}

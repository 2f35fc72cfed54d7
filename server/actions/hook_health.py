"""Whether each agent's hook is doing its work."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.resources.wording import ago, iso
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.agents.base.scope import names_hook
from agent_time_machine.server.events.hook_status import status_of, statuses
from agent_time_machine.server.setup import manifest
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.messages import Text

if TYPE_CHECKING:
    from agent_time_machine.resources.models import AgentResult

# How long a failure is still reported after the hook has worked again.
_WARN_SECONDS = 86400
# A file's time can lag this far behind the clock.
_CLOCK_TICK = 0.02


def agents(ctx: Context) -> list[AgentResult]:
    """Agents with events in this workspace, the latest first, then the others set up for it."""
    last_events: dict[str, float | None] = {}
    for session in ctx.workspace.runs.sessions() if ctx.recorded else ():
        last_events.setdefault(session.agent, session.last_event)
    for installation in _installations(ctx):
        last_events.setdefault(installation.agent, None)
    results: list[AgentResult] = []
    for agent, when in last_events.items():
        status = status_of(ctx.home.path, agent)
        results.append(
            {
                "agent": agent,
                "last_event": iso(when) if when else None,
                "last_fired": iso(status.fired) if status.fired else None,
                "last_failed": iso(status.failed) if status.failed else None,
                "failure": valid_text(status.failure) or None,
                "hook_ms": status.milliseconds,
            }
        )
    return results


def warnings(ctx: Context) -> list[str]:
    return [valid_text(ctx.worded(one)) for one in dict.fromkeys(_warnings(ctx))]


def _warnings(ctx: Context) -> Iterator[Text]:
    by_agent = statuses(ctx.home.path)
    for agent, status in by_agent.items():
        if status.failed and (status.failing or time.time() - status.failed < _WARN_SECONDS):
            since = "" if status.failing else ", and has worked since"
            yield f"The {agent} hook failed {ago(iso(status.failed))}{since}: {status.failure}"
    silent = []
    for one in _installations(ctx):
        known = by_agent.get(one.agent)
        hooked = (*one.hooked, *filter(os.path.exists, one.overriding))
        if not os.path.exists(one.python):
            yield Warn.HOOK_PYTHON_GONE(one.agent, bool(one.project), one.python)
        elif lost := [path for path in hooked if not _has_hook(path)]:
            yield Warn.HOOK_REMOVED(one.agent, bool(one.project), lost[0])
        elif known is None and not one.step:
            silent.append(one.agent)
        elif known is None:
            yield f"The {one.agent} hook has never fired. {one.step}"
        elif one.step and max(known.fired or 0, known.failed or 0) < one.time - _CLOCK_TICK:
            yield f"The {one.agent} hook has not fired since it was set up again. {one.step}"
    if silent:
        agents = ", ".join(dict.fromkeys(silent))
        yield f"The hook has never fired for {agents}. It starts with an agent's next session."


def _has_hook(path: str) -> bool:
    try:
        return names_hook(Path(path).read_bytes())
    except OSError:
        return False


def _installations(ctx: Context) -> list[manifest.Installation]:
    return [one for one in manifest.read(ctx.home.path) if one.project in ("", str(ctx.root))]

"""One file for each coding agent, which declares it as `AGENT`. See `base.agent.Agent`.

Every hook imports these files, so they import nothing heavy.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent_time_machine.server.agents.base.agent import Agent
    from agent_time_machine.server.agents.base.payloads import Payload
    from agent_time_machine.store.home.profiles import Profile


@functools.cache
def agents() -> dict[str, Agent]:
    names = [found.name for found in pkgutil.iter_modules(__path__) if not found.ispkg]
    declared = (importlib.import_module(f"{__name__}.{name}").AGENT for name in names)
    return {agent.name: agent for agent in declared}


def sender(hooked: Agent, payload: Payload) -> Agent:
    """Who has run this agent's hook: itself, or another that reads its settings too."""
    guests = (one for one in agents().values() if hooked.name in one.guest_of)
    return next((one for one in guests if one.guest_of[hooked.name](payload)), hooked)


def brain_profiles() -> dict[str, Profile]:
    """By agent, with the default one first."""
    ordered = sorted(agents().values(), key=lambda agent: not agent.default_brain)
    return {agent.name: agent.brain for agent in ordered if agent.brain}


def hook_variables() -> list[bytes]:
    """All agents share one installed script, so it passes on the variables of each."""
    names = [name for agent in agents().values() for name in agent.hook_variables]
    return [name.encode() for name in dict.fromkeys([*names, *shell_marks()])]


def shell_marks(hooked: Agent | None = None) -> list[str]:
    """The variables that show that an agent was started from an agent's shell, if its hook has one.

    Some agents give their session's variable to their own hooks too.
    """
    marks = [agent.chat.shell_mark for agent in agents().values() if agent.chat]
    marks += [one.shell_session_variable for one in agents().values() if one is not hooked]
    return [*filter(None, marks)]

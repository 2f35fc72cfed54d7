"""What of an agent's settings is this machine's: its paths, and our own hooks and server.

Those name an interpreter and a script. Where the script is missing, a hook exits with 2, which
tells an agent to refuse every call. So settings that arrive with them are set up again here.
"""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.agents import agents
from agent_time_machine.server.agents.base.scope import Scope, python
from agent_time_machine.server.runtime.environment import real_path
from agent_time_machine.server.setup import installing
from agent_time_machine.server.setup.edits import edits_for
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.brain.incoming import place_of
from agent_time_machine.store.brain.translation import HOME, Places, Whereabouts
from agent_time_machine.store.git.worktrees import checkouts_of
from agent_time_machine.store.model.errors import BadInput


def places(brain: Brain) -> Places:
    """Of two that are the same on one machine, the later one counts."""
    return {
        "hook": _scope(brain).hook_command(brain.profile.agent),
        # The system's Python is not ours alone: the person's own hooks may name it.
        **({"python": python()} if sys.prefix != sys.base_prefix else {}),
        "tm_home": str(brain.home.path),
        "agent_home": str(brain.root),
        HOME: str(brain.home.user_home),
    }


def whereabouts(ctx: Context, typed: Sequence[str]) -> Whereabouts:
    """Each is `OLD=NEW`. An agent keeps a worktree's memory with its main checkout's."""
    given = {}
    for pair in typed:
        old, _, new = pair.partition("=")
        if not (old and new and real_path(new).is_dir()):
            raise BadInput(
                f"--project {pair} does not lead to a folder; nothing was written.",
                hint="Give the old path and the new one, as in /home/ann/shop=~/src/shop.",
            )
        given[old] = real_path(new)
    roots = [ctx.root, *(Path(one.path) for one in ctx.home.registry.all())]
    found = (checkouts_of(os.fsencode(root)) for root in roots)
    return Whereabouts(given, {Path(os.fsdecode(one.main)) for one in found if one and one.main})


def without_ours(brain: Brain, path: bytes, data: bytes) -> bytes:
    place, setup = place_of(brain, path), agents()[brain.profile.agent].setup(_scope(brain))
    with contextlib.suppress(ValueError):
        text = old = data.decode("utf-8-sig")
        for edit in edits_for(setup, brain.home.path):
            text = edit.remove(text) if edit.path.resolve() == place else text
        return data if text == old else text.encode()
    return data


def set_up(brain: Brain) -> Iterator[str]:
    """As `tm setup` does. Yields what went wrong, and what only the person can do."""
    plan = installing.make_plan(_scope(brain), brain.profile.agent, removing=False)
    done = installing.carry_out(plan)
    yield from (f"tm is not set up in {c.path}: {c.problem}." for c in done.files if c.problem)
    yield from done.setup.steps


def _scope(brain: Brain) -> Scope:
    """That of this very home, whatever this shell's variables say."""
    profile, agent = brain.profile, agents()[brain.profile.agent]
    environment = {k: v for k, v in os.environ.items() if k not in agent.settings_variables}
    if not brain.is_usual or (profile.mixed and (brain.root / profile.mixed).exists()):
        if profile.variable:
            environment[profile.variable] = str(brain.root)
        elif profile.variable_above:
            environment[profile.variable_above] = str(brain.root.parent)
    return Scope(brain.home, None, environment)

import contextlib
import json
import os
import sys
from pathlib import Path

import click

from agent_time_machine.server.cli.invocation import Invocation, tm_command


# An agent takes exit status 2 as a veto, so nothing here may be a usage error.
@tm_command(
    "hook",
    usage="[OPTIONS] AGENT",
    examples=["tm hook claude-code < event.json"],
    context_settings={"ignore_unknown_options": True},
)
@click.argument("words", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--plugin", is_flag=True, help="Do nothing if `tm setup` has given the agent its own hook."
)
def command(tm: Invocation, words: tuple[str, ...], plugin: bool) -> None:
    """Take one of an agent's hook events on stdin, and print the reply.

    It prints JSON and exits with 0 whatever happens. `tm setup` installs a quicker form of it.
    """
    from agent_time_machine.server.agents import agents, hook_variables
    from agent_time_machine.server.runtime.address import socket_path
    from agent_time_machine.server.runtime.environment import home_path, real_path
    from agent_time_machine.store.platform import forwarder

    if not words or words[0] not in agents():
        print(f"tm hook: name one of {', '.join(agents())}.", file=sys.stderr)
        print("{}")
        return
    if plugin and _is_set_up(words[0], tm.home):
        sys.stdin.buffer.read()
        print("{}")
        return
    home = home_path(tm.home)
    workspace = real_path(tm.directory) if tm.directory else ""
    arguments = home, socket_path(home), words[0], workspace
    forwarder.main(hook_variables(), *map(os.fsencode, arguments))


def _is_set_up(name: str, home: str | None) -> bool:
    """With this home and this Python: a project's settings may be those of another machine."""
    from agent_time_machine.server.agents import agents
    from agent_time_machine.server.agents.base.scope import JsonHooks, Scope, hook_script
    from agent_time_machine.server.runtime.environment import find_home

    agent, user = agents()[name], Scope(find_home(home), None, os.environ)
    project = next((n for n in agent.hook_variables if n.endswith("_PROJECT_DIR")), "")
    # Without its quotes, since an agent's file may put the line in braces.
    wanted = json.dumps(user.hook_command(name), ensure_ascii=False)[1:-1].encode(errors="replace")
    for scope in (user, user._replace(project=Path(os.environ.get(project, ".")))):
        for entry in agent.setup(scope).entries:
            with contextlib.suppress(OSError):
                if isinstance(entry, JsonHooks) and wanted in entry.path.read_bytes():
                    return hook_script(user.home.path).exists()
    return False

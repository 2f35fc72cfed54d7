import os
import sys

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
def command(tm: Invocation, words: tuple[str, ...]) -> None:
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
    home = home_path(tm.home)
    workspace = real_path(tm.directory) if tm.directory else ""
    arguments = home, socket_path(home), words[0], workspace
    forwarder.main(hook_variables(), *map(os.fsencode, arguments))

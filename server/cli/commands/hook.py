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
@click.option(
    "--plugin", is_flag=True, help="Do nothing if `tm setup` has given the agent its own hook."
)
def command(tm: Invocation, words: tuple[str, ...], plugin: bool) -> None:
    """Take one of an agent's hook events on stdin, and print the reply.

    It prints JSON and exits with 0 whatever happens. `tm setup` installs a quicker form of it.
    """
    from agent_time_machine.server.runtime.environment import home_path, real_path
    from agent_time_machine.server.runtime.forwarding import forward
    from agent_time_machine.server.runtime.hook_facts import AGENTS

    if not words or words[0] not in AGENTS:
        print(f"tm hook: name one of {', '.join(AGENTS)}.", file=sys.stderr)
        print("{}")
        return
    workspace = str(real_path(tm.directory)) if tm.directory else ""
    forward(words[0], plugin=plugin, home=str(home_path(tm.home)), workspace=workspace)

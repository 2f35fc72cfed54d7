import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.wording import count
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import token_option
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import warning


@tm_command("push", examples=["tm push git@example.com:me/timelines.git"])
@click.argument("remote")
@token_option
def command(tm: Invocation, remote: str, token_file: str | None) -> None:
    """Send this workspace's timeline to a git remote, with its prompts and commands.

    Everything is scanned for secrets first. Git-ignored files and credentials stay here. It writes
    only a branch of its own, under time-machine/.
    """
    from agent_time_machine.server.actions import sharing

    with progress_bar() as progress:
        result = sharing.push(tm.ctx, remote, token_file, progress)
    place = printable(f"{result['remote']} as {result['name']}")
    line = f"Pushed {count(result['snapshot_count'], 'snapshot')} to {place}."
    if not result["snapshot_count"]:
        line = f"Nothing is new: it is all on {place}."
    tm.report(result, [line, *map(warning, result["warnings"])])

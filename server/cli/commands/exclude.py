import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.actions import recording
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import folder


@tm_command("exclude", examples=["tm exclude data/dumps"])
@click.argument("path", type=click.Path(readable=False))
def command(tm: Invocation, path: str) -> None:
    """Stop saving a file or folder in this workspace.

    What is already saved stays in the history. A restore never deletes an excluded path.
    """
    excluded = recording.exclude(tm.ctx, path)
    lines = [
        f"{printable(excluded['path'])} is no longer saved.",
        f"To save it again, take it out of `exclude` in {folder(excluded['config'])}.",
    ]
    tm.report(excluded, lines)

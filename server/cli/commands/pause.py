import click

from agent_time_machine.resources.wording import moment
from agent_time_machine.server.actions import recording
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import folder


@tm_command("pause", examples=["tm pause", 'tm pause --for "30 min"'])
@click.option("--for", "span", metavar="T", help='Resume by itself after this long: "30 min", 2h.')
def command(tm: Invocation, span: str | None) -> None:
    """Stop recording this workspace.

    No call, prompt or change is kept meanwhile. What is different when it resumes is recorded as
    one outside change.
    """
    result = recording.pause(tm.ctx, span)
    until = f" until {moment(result['until'])}" if result["until"] else ""
    tm.report(result, [f"{folder(result['workspace'])} is paused{until}. Go on with: tm resume"])

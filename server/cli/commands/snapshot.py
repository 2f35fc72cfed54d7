import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.actions import recording
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import ident, warning
from agent_time_machine.server.cli.views.gaps import unsaved_lines


@tm_command("snapshot", examples=["tm snapshot", 'tm snapshot -m "tests pass"'])
@click.option(
    "-m",
    "--label",
    metavar="LABEL",
    help="Name this state. A label works as an ID, and keeps its snapshot from being pruned.",
)
def command(tm: Invocation, label: str | None) -> None:
    """Record the workspace now, and wait until it is whole."""
    with progress_bar() as progress:
        taken = recording.snapshot(tm.ctx, label, by_person=True, progress=progress)
    line = f"{'Recorded' if taken['created'] else 'Nothing changed since'} {ident(taken['id'])}"
    lines = [f'{line}, labelled "{printable(label)}".' if label else f"{line}."]
    tm.report(taken, [*lines, *unsaved_lines(taken), *map(warning, taken["warnings"])])

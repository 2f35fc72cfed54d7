import click

from agent_time_machine.server.actions.export import export
from agent_time_machine.server.cli.completing import complete_session
from agent_time_machine.server.cli.invocation import Invocation, tm_command


@tm_command("export", examples=["tm export > history.md"])
@click.option("--session", metavar="S", shell_complete=complete_session, help="Only this session.")
def command(tm: Invocation, session: str | None) -> None:
    """Print the history as Markdown.

    It holds prompts, commands and paths, oldest first, and no file's content.
    """
    exported = export(tm.ctx, session)
    tm.report(exported, [exported["markdown"].rstrip("\n")])

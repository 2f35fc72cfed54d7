from agent_time_machine.server.actions.export import export
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import session_option


@tm_command("export", examples=["tm export > history.md"])
@session_option("Only this session.")
def command(tm: Invocation, session: str | None) -> None:
    """Print the history as Markdown.

    It holds prompts, commands and paths, oldest first, and no file's content.
    """
    exported = export(tm.ctx, session)
    tm.report(exported, [exported["markdown"].rstrip("\n")])

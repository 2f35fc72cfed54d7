import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.wording import count
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import token_option
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import bold, ident, warning
from agent_time_machine.store.platform import typed_commands


@tm_command("pull", examples=["tm pull git@example.com:me/timelines.git"])
@click.argument("remote")
@click.argument("name", required=False)
@token_option
def command(tm: Invocation, remote: str, name: str | None, token_file: str | None) -> None:
    """Fetch the timelines that were pushed to a git remote, or only NAME.

    Each becomes a separate, read-only timeline, and no file of yours changes. Read one with
    `tm -C` and the path that is printed. `tm restore ID` brings one of its states into a workspace.
    """
    from agent_time_machine.server.actions import sharing

    with progress_bar() as progress:
        result = sharing.pull(tm.ctx, remote, name, token_file, progress)
    lines = []
    for one in result["timelines"]:
        lines += [
            f"{bold(printable(one['name']))}: {count(one['snapshot_count'], 'new snapshot')}",
            f"  read it     tm -C {printable(typed_commands.quoted(one['path']))} list",
            f"  restore it  tm restore {ident(one['latest'] or 'ID')}",
        ]
    tm.report(result, [*lines, *map(warning, result["warnings"])])

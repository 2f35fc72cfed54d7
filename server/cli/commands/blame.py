import re

import click

from agent_time_machine.server.cli.completing import complete_path
from agent_time_machine.server.cli.invocation import Invocation, tm_command


@tm_command("blame", examples=["tm blame src/cart.py", "tm blame src/cart.py -L 40,60"])
@click.argument("path", shell_complete=complete_path)
@click.option("-L", "span", metavar="A,B", help="Only lines A to B. Also `A`, `A,` and `A,+N`.")
def command(tm: Invocation, path: str, span: str | None) -> None:
    """Show the call and prompt behind each line of a file.

    Renames are followed. Lines that are older than the recording go to the first snapshot.
    """
    from agent_time_machine.server.actions.finding.blaming import blame
    from agent_time_machine.server.cli.views.finding import blame_lines

    blamed = blame(tm.ctx, path, *_lines(span))
    tm.report(blamed, blame_lines(blamed))
    tm.warn(blamed["warnings"])


def _lines(span: str | None) -> tuple[int | None, int | None]:
    if span is None:
        return None, None
    found = re.fullmatch(r"([0-9]{0,9})(?:([,:-])(\+?)([0-9]{0,9}))?", span.replace(" ", ""))
    if found is None or not (found[1] or found[4]):
        raise click.UsageError(f"-L takes line numbers, as in `-L 40,60`, not {span[:40]!r}.")
    start = int(found[1] or 1)
    if not found[4]:
        return start, None if found[2] else start
    return start, int(found[4]) + (start - 1 if found[3] else 0)

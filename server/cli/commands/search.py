from typing import Any

import click

from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import limit_option, session_option
from agent_time_machine.server.cli.terminal import dim


@tm_command(
    "search",
    usage="[OPTIONS] QUERY [-- PATH...]",
    after_dashes="paths",
    examples=[
        "tm search TAX_RATE",
        r"tm search --regex '(?i)def \w*total' -- src/",
        "tm search -e --force",
    ],
)
@click.argument("query", required=False)
@click.option("-e", "dashed", metavar="QUERY", help="The query, if it begins with a dash.")
@click.option("--regex", is_flag=True, help="QUERY is a regular expression, as in Python.")
@session_option("Only session S.")
@limit_option(200, "At most N matches (200).")
def command(tm: Invocation, query: str | None, dashed: str | None, **options: Any) -> None:
    """Find the changes that added or removed a text.

    The newest come first, each with its call and prompt. Prompts and commands that hold the text
    are listed after them.
    """
    from agent_time_machine.server.actions.finding.searching import search
    from agent_time_machine.server.cli.views.finding import search_lines

    if (query is None) == (dashed is None):
        raise click.UsageError("Give one QUERY. If it begins with a dash, write `-e QUERY`.")
    found = search(tm.ctx, query or dashed or "", **options)
    tm.report(found, search_lines(found))
    if found["next_cursor"]:
        tm.tell([dim("There are more. Raise --limit, or name paths after `--`.")], err=True)
    tm.warn(found["warnings"])

import click

from agent_time_machine.server.cli.completing import complete_session
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import dim, say, warn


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
@click.option("--session", metavar="S", shell_complete=complete_session, help="Only session S.")
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1),
    default=200,
    metavar="N",
    help="At most N matches (200).",
)
def command(
    tm: Invocation,
    query: str | None,
    dashed: str | None,
    regex: bool,
    session: str | None,
    limit: int,
    paths: tuple[str, ...],
) -> None:
    """Find the changes that added or removed a text.

    The newest come first, each with its call and prompt. Prompts and commands that hold the text
    are listed after them.
    """
    from agent_time_machine.server.actions.finding.searching import search
    from agent_time_machine.server.cli.views.finding import search_lines

    if (query is None) == (dashed is None):
        raise click.UsageError("Give one QUERY. If it begins with a dash, write `-e QUERY`.")
    text = query or dashed or ""
    found = search(tm.ctx, text, regex=regex, paths=paths, session=session, limit=limit)
    tm.report(found, search_lines(found))
    if not tm.json:
        if found["next_cursor"]:
            say(dim("There are more. Raise --limit, or name paths after `--`."), err=True)
        warn(found["warnings"])

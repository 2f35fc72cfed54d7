import sys
from functools import partial

import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.actions.history import diffs, own_diffs
from agent_time_machine.server.cli.arguments import refuse_path, scope_of
from agent_time_machine.server.cli.completing import complete_id
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import session_option
from agent_time_machine.server.cli.terminal import bold, columns, is_terminal, say, yellow
from agent_time_machine.server.cli.views.changes import change_lines, total_line
from agent_time_machine.server.cli.views.gaps import gap_lines
from agent_time_machine.server.cli.views.patch import write_patch
from agent_time_machine.store.platform import typed_commands


@tm_command(
    "diff",
    usage="[OPTIONS] [ID [ID2]] [-- PATH...]",
    after_dashes="paths",
    examples=[
        "tm diff",
        "tm diff --turn k7qm --stat",
        'tm diff "10 min ago" --stat',
        "tm diff k7qm^ k7qm -- src/ | git apply",
    ],
)
@click.argument("id", required=False, shell_complete=complete_id)
@click.argument("other", metavar="[ID2]", required=False, shell_complete=complete_id)
@click.option("--turn", is_flag=True, help="The work of the call's prompt, or the newest prompt's.")
@session_option("The work of session S; with --turn, only its newest prompt's.")
@click.option("--subagent", is_flag=True, help="The work of the subagent that made the call.")
@click.option("--stat", is_flag=True, help="List the files and count their lines instead.")
@click.option("--ignored", is_flag=True, help="Include files that are git-ignored or excluded.")
@click.option("--undone", is_flag=True, help="Include the part of the work that was undone.")
@click.option("--formatting", is_flag=True, help="Show what a formatter changed, as in a pipe.")
def command(
    tm: Invocation,
    id: str | None,
    other: str | None,
    turn: bool,
    session: str | None,
    subagent: bool,
    stat: bool,
    ignored: bool,
    undone: bool,
    formatting: bool,
    paths: tuple[str, ...],
) -> None:
    """Show one prompt's work alone, or compare a snapshot with the workspace or another snapshot.

    With no ID it shows the newest prompt's work. What you or other agents changed meanwhile is
    left out, and on a terminal a formatter's run is one line. A pipe gets a patch that `git apply`
    accepts. Paths that cannot be compared, because they were not saved, are named on stderr.
    A snapshot to compare may be of another workspace, such as a fork.
    """
    for word in (id, other):
        refuse_path(tm, word, "diff ID -- PATH")
    if id is None or turn or subagent or session is not None:
        if other is not None:
            raise click.UsageError("One ID names the work. Put `--` before any paths.")
        work = own_diffs.WorkDiff(
            tm.ctx,
            id,
            scope_of(id, turn=turn, session=session, subagent=subagent),
            session=session,
            paths=paths,
            ignored=ignored,
            undone=undone,
            fold=is_terminal(sys.stdout) and not (formatting or tm.json),
        )
        whole, streamed = partial(work.result, stat=stat), work.streamed
        if is_terminal(sys.stdout):
            tm.tell([bold(printable(work.title()))])
    elif undone:
        raise click.UsageError("--undone goes with --turn, --session or --subagent.")
    else:
        whole = partial(diffs.diff, tm.ctx, id, other, paths=paths, ignored=ignored, stat=stat)
        streamed = partial(diffs.streamed, tm.ctx, id, other, paths=paths, ignored=ignored)
    if tm.json or stat:
        result = whole()
        files, gaps, warnings = result["files"], result["gaps"], result["warnings"]
        tm.report(result, [*change_lines(files), total_line(files)] if files else [])
        if tm.json:
            return
        differs = bool(files)
    else:
        chunks, differs, gaps, warnings = streamed()
        write_patch(chunks)
    if gaps:
        say(yellow("Not compared:"), *gap_lines(gaps), err=True)
    elif not differs and not warnings and columns():
        is_state = id and other is None and not (id.endswith("^") or turn or subagent)
        own = f" For what it changed itself: tm show {typed_commands.quoted(id or '')} -p"
        say("No differences." + own * bool(is_state), err=True)
    tm.warn(warnings)

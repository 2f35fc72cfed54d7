import shlex

import click

from agent_time_machine.server.actions.history import diffs
from agent_time_machine.server.cli.arguments import refuse_path
from agent_time_machine.server.cli.completing import complete_id
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import columns, say, yellow
from agent_time_machine.server.cli.views.changes import change_lines, total_line
from agent_time_machine.server.cli.views.gaps import gap_lines
from agent_time_machine.server.cli.views.patch import write_patch


@tm_command(
    "diff",
    usage="[OPTIONS] ID [ID2] [-- PATH...]",
    after_dashes="paths",
    examples=['tm diff "10 min ago" --stat', "tm diff k7qm^ k7qm -- src/ | git apply"],
)
@click.argument("id", shell_complete=complete_id)
@click.argument("other", metavar="[ID2]", required=False, shell_complete=complete_id)
@click.option("--stat", is_flag=True, help="List the files and count their lines instead.")
@click.option("--ignored", is_flag=True, help="Include files that are git-ignored or excluded.")
def command(
    tm: Invocation, id: str, other: str | None, stat: bool, ignored: bool, paths: tuple[str, ...]
) -> None:
    """Compare a snapshot with the workspace, or with another snapshot.

    A pipe gets a patch that `git apply` accepts. Paths that cannot be compared, because they
    were not saved, are named on stderr.
    """
    for word in (id, other):
        refuse_path(tm, word, "diff ID -- PATH")
    if tm.json or stat:
        result = diffs.diff(tm.ctx, id, other, paths=paths, ignored=ignored, stat=stat)
        files, gaps, warnings = result["files"], result["gaps"], result["warnings"]
        tm.report(result, [*change_lines(files), total_line(files)] if files else [])
        if tm.json:
            return
        differs = bool(files)
    else:
        chunks, differs, gaps, warnings = diffs.streamed(
            tm.ctx, id, other, paths=paths, ignored=ignored
        )
        write_patch(chunks)
    if gaps:
        say(yellow("Not compared:"), *gap_lines(gaps), err=True)
    elif not differs and not warnings and columns():
        own = f" For what it changed itself: tm show {shlex.quote(id)} -p"
        say("No differences." + own * (other is None and not id.endswith("^")), err=True)
    tm.warn(warnings)

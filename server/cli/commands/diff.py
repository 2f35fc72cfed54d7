import click

from agent_time_machine.server.actions import history
from agent_time_machine.server.cli.completing import complete_id
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import columns, say, warn, yellow
from agent_time_machine.server.cli.views.changes import change_lines, total_line
from agent_time_machine.server.cli.views.gaps import gap_lines, notable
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
@click.option("--ignored", is_flag=True, help="Include files that git ignores.")
def command(
    tm: Invocation, id: str, other: str | None, stat: bool, ignored: bool, paths: tuple[str, ...]
) -> None:
    """Compare a snapshot with the workspace, or with another snapshot.

    A pipe gets a patch that `git apply` accepts. Paths that cannot be compared, because they
    were not saved, are named on stderr.
    """
    if other is not None and not history.is_id(tm.ctx, other) and (tm.ctx.base / other).exists():
        raise click.UsageError(f"{other!r} is a path, not an ID. Put `--` before paths.")
    result = history.diff(tm.ctx, id, other, paths=paths, ignored=ignored, stat=stat or not tm.json)
    if tm.json:
        tm.report(result)
        return
    if not result["files"]:
        if columns():
            say("No differences.", err=True)
    elif stat:
        tm.report(result, [*change_lines(result["files"]), total_line(result["files"])])
    else:
        write_patch(history.patch_bytes(tm.ctx, id, other, paths=paths, ignored=ignored))
    if gaps := notable(result["gaps"]):
        say(yellow("Left out, because not saved:"), *gap_lines(gaps, most=len(gaps)), err=True)
    warn(result["warnings"])

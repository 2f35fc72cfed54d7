from __future__ import annotations

from typing import TYPE_CHECKING

import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.cli.completing import complete_id
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import consent_options
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import bold, clip, dim, folder, warning, yellow
from agent_time_machine.store.platform import typed_commands

if TYPE_CHECKING:
    from agent_time_machine.resources.fork_models import ForkResult

_GAPS_SHOWN = 10


@tm_command(
    "fork",
    usage="[OPTIONS] ID DIR | --turn [ID] DIR",
    examples=[
        "tm fork --turn ../again",
        "tm fork k7qm --turn ../again --branch try/again",
        'tm fork "10 min ago" ../before',
    ],
)
@click.argument("id", shell_complete=complete_id)
@click.argument("to", metavar="DIR", required=False, type=click.Path(readable=False))
@click.option("--turn", is_flag=True, help="Begin before the call's prompt, to try it again.")
@click.option("--branch", metavar="NAME", help="Put the worktree on a new branch.")
@consent_options
def command(tm: Invocation, id: str, to: str | None, turn: bool, branch: str | None) -> None:
    """Make a new workspace at an earlier state, to try another way.

    DIR gets the files of that time, with ignored files and credentials. In a repository it is a
    git worktree, at the commit of that time. Nothing changes here. With --turn and no ID, it
    begins before the newest prompt. `tm replay` brings work from one workspace to the other.
    """
    from agent_time_machine.server.actions.forks import making, planning

    if to is None and not turn:
        raise click.UsageError("Name an ID and a folder, or give --turn and a folder.")
    given, to = (None, id) if to is None else (id, to)
    fork = planning.plan(tm.ctx, given, to, turn=turn, branch=branch)
    # With --yes the plan is worded while git works, and shown with the result.
    if is_asked := tm.dry_run or not tm.yes:
        from agent_time_machine.server.actions.forks.previewing import preview
        from agent_time_machine.server.cli.approval import confirm

        confirm(tm, shown := preview(fork), _plan_lines(shown), "Fork?")
    with progress_bar() as progress:
        made = making.make(fork, progress)
    fresh = [warning(text) for text in made["warnings"] if text not in fork.warnings]
    tm.report(made, [*(fresh if is_asked else _plan_lines(made)), *_next_lines(tm, made)])


def _plan_lines(fork: ForkResult) -> list[str]:
    lines = [f"{bold('fork at ' + fork['from_id'])}  into {folder(fork['workspace'])}"]
    if fork["prompt"]:
        lines.append(f'  {fork["at"]} the work for "{clip(printable(fork["prompt"]), 70)}"')
    if commit := fork["commit"]:
        head = f"on the new branch {printable(fork['branch'])}" if fork["branch"] else "detached"
        lines.append(f"  a git worktree at {commit[:10]}, {head}")
    if gaps := fork["gaps"][:_GAPS_SHOWN]:
        from agent_time_machine.server.cli.views.gaps import gap_lines

        unlisted = fork["gap_count"] - len(gaps)
        lines += [yellow("Not saved, so the fork lacks:"), *gap_lines(gaps, unlisted)]
    return [*lines, *map(warning, fork["warnings"])]


def _next_lines(tm: Invocation, fork: ForkResult) -> list[str]:
    going = typed_commands.joined([typed_commands.CHANGE_FOLDER, fork["workspace"]])
    lines = ["Forked. To go on there:", bold(printable(f"  {going}"))]
    agent = printable(fork["agent"] or "")
    if fork["resume_command"]:
        lines += [bold(printable(f"  {one}")) for one in fork["resume_command"].split("\n")]
        lines.append(dim(f"That has the conversation up to just {fork['at']} this prompt."))
    elif fork["at"] == "within":
        lines.append(dim("A conversation resumes only between prompts. For that, add --turn."))
    elif agent:
        lines.append(dim(f"Start {agent} anew: its conversation cannot be resumed at this prompt."))
    replay = tm.command("replay", "ID", "--turn")
    return [*lines, *map(printable, fork["steps"]), f"To bring its work back, run `{replay}` here."]

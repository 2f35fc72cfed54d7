from typing import get_args

import click

from agent_time_machine.server.actions import replaying
from agent_time_machine.server.cli.approval import carry_out
from agent_time_machine.server.cli.completing import complete_id
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import plan_options, session_option
from agent_time_machine.store.history.selection import Scope
from agent_time_machine.store.model.plans import ConflictChoice


@tm_command(
    "replay",
    examples=[
        "tm replay k7qm",
        "tm replay k7qm --turn",
        "tm replay --session 5f2c --conflicts markers",
    ],
)
@click.argument("id", required=False, shell_complete=complete_id)
@click.option("--turn", is_flag=True, help="Bring all the work of the call's prompt.")
@click.option("--subagent", is_flag=True, help="Bring all the work of the call's subagent.")
@session_option("Bring all the work of session S; with --turn, only its newest prompt's.")
@click.option(
    "--conflicts",
    type=click.Choice(get_args(ConflictChoice)),
    help="Write in spite of conflicts. For a file that has one: leave it, apply its other hunks "
    "and keep what is here (mine), or do that and write git's markers.",
)
@plan_options
def command(
    tm: Invocation,
    id: str | None,
    turn: bool,
    subagent: bool,
    session: str | None,
    conflicts: ConflictChoice | None,
    force: bool,
) -> int:
    """Apply a call, prompt or session here, from any workspace.

    The work is followed through whatever differs here: formatting, renames, moves and edits
    nearby. Each call keeps its agent, session and prompt, and can be undone alone; `tm redo`
    takes all of them back. If anything conflicts, nothing is written and the exit status is 4.
    """
    if not (id or session) or "" in (id, session):
        sessions = tm.command("sessions", "--all")
        raise click.UsageError(f"Name an ID or a --session; `{sessions}` lists them.")
    if subagent and (turn or session is not None):
        raise click.UsageError("--subagent takes an ID, and neither --turn nor --session.")
    scope: Scope = "subagent" if subagent else "turn" if turn else "session" if session else "call"
    plan = replaying.replay(
        tm.ctx, id, scope=scope, session=session, conflicts=conflicts, force=force
    )
    return carry_out(tm, plan)

import click

from agent_time_machine.server.actions import plans
from agent_time_machine.server.cli.approval import carry_out
from agent_time_machine.server.cli.completing import complete_id
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import conflicts_option, plan_options
from agent_time_machine.store.model.plans import ConflictChoice


@tm_command("redo", examples=["tm redo", "tm redo --dry-run", "tm redo k7qm"])
@click.argument("id", required=False, shell_complete=complete_id)
@conflicts_option
@plan_options
def command(tm: Invocation, id: str | None, conflicts: ConflictChoice, force: bool) -> int:
    """Take back the newest restore or undo that still stands.

    With the ID of a call that was undone, it brings back that call alone.
    """
    plan = plans.redo(tm.ctx, id, conflicts=conflicts, force=force)
    return carry_out(tm, plan)

from agent_time_machine.server.actions import plans
from agent_time_machine.server.cli.approval import carry_out, plan_options
from agent_time_machine.server.cli.invocation import Invocation, tm_command


@tm_command("redo", examples=["tm redo", "tm redo --dry-run"])
@plan_options
def command(tm: Invocation, yes: bool, dry_run: bool, force: bool) -> int:
    """Take back the newest restore or undo that still stands."""
    return carry_out(tm, plans.redo(tm.ctx, force=force, by_person=True), yes=yes, dry_run=dry_run)

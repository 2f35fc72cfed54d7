import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.actions import plans
from agent_time_machine.server.cli.approval import carry_out
from agent_time_machine.server.cli.completing import complete_plan
from agent_time_machine.server.cli.failures import DONE
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import consent_options
from agent_time_machine.store.plans.lookup import spent


@tm_command("approve", examples=["tm approve", "tm approve w3xk9d2p --yes"])
@click.argument("plan_id", metavar="[PLAN]", required=False, shell_complete=complete_plan)
@click.option("--dismiss", is_flag=True, help="Say no, or give up a plan that was cut short.")
@consent_options
def command(tm: Invocation, plan_id: str | None, dismiss: bool) -> int:
    """Show and apply a plan that an agent staged.

    It works from any folder. With no PLAN, it takes the newest one that is waiting.
    """
    ctx, plan = plans.locate(tm.ctx, plan_id)
    if dismiss and not tm.dry_run:
        tm.report(plans.dismiss(ctx, plan["id"]), [f"Dismissed: {printable(plan['title'])}"])
        return DONE
    if plan["applied"]:
        raise spent(plan["id"])
    if not tm.yes:  # Nobody should be asked about a plan that would then be refused.
        plans.check(ctx, plan["id"])
    return carry_out(tm, plan, ctx)

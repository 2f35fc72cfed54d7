import click

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.resources.setup_models import UninstallResult
from agent_time_machine.server.cli.approval import confirm
from agent_time_machine.server.cli.failures import DONE, FAILED
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import consent_options
from agent_time_machine.server.cli.terminal import folder, red, warning
from agent_time_machine.server.cli.views.setup import install_lines, problems


@tm_command("uninstall", examples=["tm uninstall", "tm uninstall --purge"])
@click.option("--purge", is_flag=True, help="Also erase every timeline, and the settings.")
@consent_options
def command(tm: Invocation, purge: bool) -> int:
    """Take tm out of every agent and project, and end the recorder.

    The history stays unless you add --purge. Remove the package itself afterwards, with whatever
    installed it.
    """
    from agent_time_machine.server.actions import setup

    plans, home = setup.plan_uninstall(tm.ctx), str(tm.ctx.home.path)
    planned = setup.install_results(plans)
    result: UninstallResult = {
        "applied": False,
        "agents": planned,
        "home": valid_text(home),
        "purged": False,
        "warnings": problems(planned),
    }
    lines = install_lines(planned, removing=True) or ["No agent has anything of tm's."]
    if purge:
        lines.append(red(f"! This erases all history in {folder(home)}. It cannot be undone."))
    confirm(tm, result, lines)
    done = setup.install_results(setup.carry_out(plans))
    result.update({"applied": True, "agents": done, "warnings": problems(done)})
    if result["warnings"]:  # The home still says what is left to remove.
        tm.report(result, map(warning, result["warnings"]))
        return FAILED
    result.update({"purged": purge, "warnings": setup.clear_home(tm.ctx, purge=purge)})
    lines = ["tm is out of every agent, and its history is erased."]
    if not purge:
        stays = f" Its history stays in {folder(home)}; `tm uninstall --purge` erases it."
        lines = ["tm is out of every agent." + stays * tm.ctx.home.path.exists()]
    tm.report(result, [*lines, *map(warning, result["warnings"])])
    return DONE

import click

from agent_time_machine.resources.setup_models import SetupResult
from agent_time_machine.resources.wording import size
from agent_time_machine.server.agents import agents as known_agents
from agent_time_machine.server.cli import asking
from agent_time_machine.server.cli.approval import confirm
from agent_time_machine.server.cli.failures import DONE, FAILED
from agent_time_machine.server.cli.guard_offer import offer_guard
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import consent_options
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import bold, folder, ident, warning
from agent_time_machine.server.cli.views.gaps import unsaved_lines
from agent_time_machine.server.cli.views.setup import install_lines, problems
from agent_time_machine.server.cli.views.vault import vault_text

_WITH_PROFILES = [name for name, agent in known_agents().items() if agent.profile_scope]
_WHO = " or ".join(_WITH_PROFILES)


@tm_command(
    "setup",
    usage="[OPTIONS] [AGENT...]",
    examples=["tm setup", "tm setup claude-code codex --project", "tm setup cursor --remove"],
)
@click.argument("agents", nargs=-1, type=click.Choice([*known_agents()]), metavar="AGENT")
@click.option("--project", is_flag=True, help="Use this project's settings, not your own.")
@click.option("--remove", is_flag=True, help="Take the hooks and the server out again.")
@click.option("--profile", metavar="NAME", help=f"For {_WHO}: this profile, not the active one.")
@click.option("--private", is_flag=True, help=f"For {_WHO}: keep the history inside its profile.")
@consent_options
def command(
    tm: Invocation,
    agents: tuple[str, ...],
    project: bool,
    remove: bool,
    profile: str | None,
    private: bool,
) -> int:
    """Add the hooks and the MCP server to your coding agents.

    With no AGENT, to all that it finds. It shows what it will change, and keeps the rest of each
    file as it is. Inside a project, it also takes the first snapshot.
    """
    from agent_time_machine.server.actions import recording, setup
    from agent_time_machine.server.actions.status import vault_status

    if (private or profile is not None) and set(agents) not in [{name} for name in _WITH_PROFILES]:
        raise click.UsageError(f"--profile and --private go with `tm setup {_WHO}` alone.")
    plans = setup.plan_setup(
        tm.ctx, agents, project=project, removing=remove, profile=profile, private=private
    )
    if len(plans) == 1 and plans[0].scope.home.path != tm.ctx.home.path:
        tm.close()  # The first snapshot belongs in the private home too.
        tm.home = str(plans[0].scope.home.path)
    planned = setup.install_results(plans)
    result: SetupResult = {
        "applied": False,
        "agents": planned,
        "snapshot": None,
        "vault": vault_status(tm.ctx),
        "warnings": problems(planned),
    }
    lines = install_lines(planned, removing=remove)
    snapshot = not remove and (project or setup.is_project(tm.ctx))
    if snapshot and not tm.ctx.recorded:
        lines.append(f"Then: take the first snapshot of {folder(str(tm.ctx.root))}.")
    if setup.changes_files(plans) or tm.dry_run:
        confirm(tm, result, lines)
    else:
        tm.tell(lines)
    done = setup.install_results(setup.carry_out(plans))
    result.update({"applied": True, "agents": done, "warnings": problems(done)})
    if not remove:
        # After an upgrade from a clone the version may be the same, and the recorder's code old.
        recording.stop(tm.ctx)
    if not (remove or tm.yes or tm.json) and asking.can_ask():
        offer_guard(tm)
    if snapshot:
        with progress_bar() as progress:
            result["snapshot"] = setup.first_snapshot(tm.ctx, progress)
        result["vault"] = vault_status(tm.ctx)
    tm.report(result, _outcome(result, remove))
    return FAILED if result["warnings"] else DONE


def _outcome(result: SetupResult, removed: bool) -> list[str]:
    whole = [one for one in result["agents"] if not any(f["problem"] for f in one["files"])]
    changed = [one["agent"] for one in whole if any(f["change"] != "none" for f in one["files"])]
    lines = []
    if changed:
        done = "Removed from" if removed else "Set up"
        lines.append(f"{done} {', '.join(changed)}. That holds from each one's next session.")
    elif not result["warnings"]:
        lines.append("There was nothing to remove." if removed else "Everything was in place.")
    if taken := result["snapshot"]:
        held = f"its history takes {size(taken['store_bytes'])}"
        lines.append(f"{folder(taken['workspace'])} is saved as {ident(taken['id'])}; {held}.")
        lines += unsaved_lines(taken)
    if not removed:
        lines.append(f"Credentials such as .env are {vault_text(result['vault'])}.")
    if steps := [step for one in whole for step in one["steps"]]:
        lines += [bold("Left for you:"), *(f"  {step}" for step in steps)]
    return [*lines, *map(warning, result["warnings"])]

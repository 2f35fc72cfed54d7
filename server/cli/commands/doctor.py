import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.upkeep import ProblemResult
from agent_time_machine.resources.wording import ago, count
from agent_time_machine.server.cli.failures import DONE, FAILED
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import cyan, dim, folder, green, red, table, warning


@tm_command("doctor", examples=["tm doctor", "tm doctor --repair"])
@click.option("--repair", is_flag=True, help="Rebuild what can be, and name what is gone.")
def command(tm: Invocation, repair: bool) -> int:
    """Check every saved object, the databases, the recorder and the hooks.

    It covers every workspace, and never writes in one. It exits with 1 if a problem remains.
    """
    from agent_time_machine.server.actions.doctor import doctor

    with progress_bar() as progress:
        result = doctor(tm.ctx, repair=repair, progress=progress)
    totals = [
        count(result["workspace_count"], "workspace"),
        count(result["snapshot_count"], "snapshot"),
        count(result["object_count"], "object"),
    ]
    facts = [("checked", ", ".join(totals)), ("recorder", result["recorder"])]
    for agent in result["agents"]:
        # Removing a hook forgets when it fired, and the timeline may still know.
        when = agent["last_fired"] or agent["last_event"]
        fired = f"last fired {ago(when)}" if when else "never fired"
        facts.append(("hook", f"{printable(agent['agent'])}, {fired}"))
    lines = table([dim(name), value] for name, value in facts)
    lines += [_headline(green("repaired:"), one) for one in result["repaired"]]
    for heading, problems in (("gone:", result["gone"]), ("problem:", result["problems"])):
        for one in problems:
            lines.append(_headline(red(heading), one))
            lines += [f"{cyan('hint:')} {printable(one['hint'])}"] if one["hint"] else []
    lines += map(warning, result["warnings"])
    tm.report(result, [*lines, "No problems."] if result["ok"] else lines)
    return DONE if result["ok"] else FAILED


def _headline(heading: str, problem: ProblemResult) -> str:
    place = f"{folder(problem['workspace'])}: " if problem["workspace"] else ""
    return f"{heading} {place}{printable(problem['message'])}"

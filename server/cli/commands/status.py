from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.models import AgentResult, RecorderResult
from agent_time_machine.resources.wording import ago, count, size
from agent_time_machine.server.actions.status import status
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import dim, folder, ident, table, warning, yellow
from agent_time_machine.server.cli.views.gaps import gap_lines
from agent_time_machine.server.cli.views.timeline import protection
from agent_time_machine.server.cli.views.vault import vault_text


@tm_command("status", examples=["tm status", "tm -C ~/shop status --json"])
def command(tm: Invocation) -> None:
    """Say what is protected here, and what is not."""
    state = status(tm.ctx)
    branch = f" on {printable(state['branch'])}" if state["branch"] else ""
    held = f"{count(state['snapshot_count'], 'snapshot')}, {size(state['store_bytes'])}"
    facts = [
        ("workspace", folder(state["workspace"]) + branch),
        ("state", protection(state)),
        (
            "history",
            f"{held}; the newest is {ident(state['latest'])}" if state["latest"] else "none",
        ),
        ("home", folder(state["home"])),
        ("credentials", vault_text(state["vault"])),
        ("recorder", _recorder(state["recorder"])),
    ]
    facts += [("agent", _agent(agent)) for agent in state["agents"]]
    facts += [
        ("waiting", f"{tm.command('approve')} {ident(plan)}") for plan in state["staged_plans"]
    ]
    lines = table([dim(name), value] for name, value in facts)
    if gaps := state["gaps"]:
        unlisted = state["gap_count"] - len(gaps)
        lines += ["", "Not saved:", *gap_lines(gaps, unlisted=unlisted)]
    if state["warnings"]:
        lines += ["", *map(warning, state["warnings"])]
    tm.report(state, lines)


def _agent(agent: AgentResult) -> str:
    heard = "not heard here yet" if agent["last_fired"] else yellow("never heard")
    if agent["last_event"]:
        heard = f"last heard {ago(agent['last_event'])}"
    cost = f", {agent['hook_ms']:,.0f} ms an event" if agent["hook_ms"] is not None else ""
    return f"{printable(agent['agent'])}, {heard}{cost}"


def _recorder(recorder: RecorderResult) -> str:
    if not recorder["running"]:
        return "not running"
    why = f" ({printable(recorder['fallback_reason'])})" if recorder["fallback_reason"] else ""
    return f"{recorder['mode']}{why}, process {recorder['pid']}"

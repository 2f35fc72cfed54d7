"""The tool that backs up the agent's own state. It has no say over what goes, or where."""

from agent_time_machine.resources.backups import BackupsResult, backup_lines
from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Registry


def register(registry: Registry) -> None:
    title = "Back up memories and skills"
    registry.tool("time_machine_brain_backup", backup, title=title, render=_text, effect="sends")


def backup(call: Call) -> BackupsResult:
    """Back up your own memories, skills and scheduled jobs to the git remote that the user set up.
    If the secret scan stops it, take the value out of the line that it names and call this again;
    never encode or split a secret to get past it."""
    from agent_time_machine.server.actions.brain.backing_up import backup_all

    return backup_all(call.ctx)


def _text(result: BackupsResult) -> str:
    lines = (line for one in result["backups"] for line in (*backup_lines(one), *one["warnings"]))
    return "\n".join(map(printable, lines))

from typing import Any

import click

from agent_time_machine.server.actions.history import names
from agent_time_machine.server.actions.history.prompts import list_sessions
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import limit_option, session_option
from agent_time_machine.server.cli.terminal import columns, dim, warning
from agent_time_machine.server.cli.views.sessions import session_lines

_PROMPTS_SHOWN = 5


@tm_command("sessions", examples=["tm sessions", "tm sessions --all", "tm sessions --session 3f2a"])
@click.option("--all", "everywhere", is_flag=True, help="In every worktree and fork too.")
@session_option("Only this session, with all its prompts.")
@click.option("--agent", metavar="A", help="Only this agent.")
@click.option("--since", metavar="T", help='Only after this time: "10 min ago", 14:30, ISO 8601.')
@limit_option(10, "At most N sessions (default 10).")
def command(tm: Invocation, everywhere: bool, limit: int, **filters: Any) -> None:
    """Show who is working on what: sessions and their prompts, newest first.

    Each prompt has its files, lines, last test result, commits and subagents. Its ID is that of
    its newest change, so `tm diff --turn ID` and `tm undo ID --turn` take it.
    """
    most = None if tm.json or filters["session"] else _PROMPTS_SHOWN
    found = list_sessions(tm.ctx, everywhere=everywhere, limit=limit, most_prompts=most, **filters)
    lines = [*map(warning, found["warnings"])]
    lines += session_lines(found, names.sessions(tm.ctx), columns(), with_places=everywhere)
    if found["workspaces"] and not found["sessions"]:
        none = f"No agent's session is recorded here. To record them: {tm.command('setup')}"
        lines.append("Nothing matches." if any(filters.values()) else none)
    if more := found["session_count"] - len(found["sessions"]):
        lines += ["", dim(f"And {more:,} more. To see them, use --limit {limit + more}.")]
    tm.report(found, lines)

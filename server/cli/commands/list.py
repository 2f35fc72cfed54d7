from collections.abc import Iterator
from typing import Any

import click

from agent_time_machine.resources import timeline
from agent_time_machine.server.actions.history import blocks, listing
from agent_time_machine.server.actions.status import status
from agent_time_machine.server.cli.completing import complete_id, complete_path
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import limit_option, session_option
from agent_time_machine.server.cli.terminal import columns, dim, warning
from agent_time_machine.server.cli.views.timeline import header, timeline_lines, waiting_lines
from agent_time_machine.store.history.filters import find_session
from agent_time_machine.store.ledger.queries import SnapshotQuery

_PATHS_IN_JSON = 10_000
_PATHS_IN_TEXT = 300


@tm_command(
    "list",
    examples=["tm list src/cart.py", 'tm list --agent codex --since "2 hours ago" --deleted'],
)
@click.argument("path", required=False, shell_complete=complete_path)
@session_option("Only this session.")
@click.option("--agent", metavar="A", help="Only this agent.")
@click.option(
    "--subagent", metavar="ID", shell_complete=complete_id, help="Only the subagent that made ID."
)
@click.option("--since", metavar="T", help='Only after this time: "10 min ago", 14:30, ISO 8601.')
@click.option("--deleted", is_flag=True, help="Only snapshots that deleted something.")
@limit_option(50, "At most N (default 50).")
@click.option("--unfold", is_flag=True, help="Give every call and save a line, in order.")
def command(tm: Invocation, limit: int, unfold: bool, **filters: Any) -> None:
    """Show what happened, newest first, grouped by prompt.

    A prompt is one block, placed at its newest call, with its last test result and its commits.
    With PATH, only what changed that file or folder. Bare `tm` does the same as `tm list`.
    """
    max_changes = _PATHS_IN_JSON if tm.json else _PATHS_IN_TEXT
    page = listing.list_snapshots(tm.ctx, limit=limit, max_changes=max_changes, **filters)
    if tm.json:
        tm.report(page)
        return
    filtered = any(filters.values())
    lines = [*map(warning, page["warnings"])]
    if not filtered:
        state = status(tm.ctx, measure=False)
        # A listing that could not catch up because of a pause says what the status has said.
        own = [] if state["paused"] else page["warnings"]
        warnings = dict.fromkeys([*state["warnings"], *own])
        lines = [
            header(state),
            *map(warning, warnings),
            *waiting_lines(state["staged_plans"], tm.command("approve")),
        ]
        if not state["recorded"]:
            tm.report(page, lines)
            return
        lines.append("")
    fold = not (unfold or filters["path"])
    groups = timeline.group(page["snapshots"], page["runs"], fold=fold)
    larger_limit = limit * 4 if page["next_cursor"] else None
    if larger_limit and fold and _wants_whole_prompts(filters):
        workspace, session = tm.ctx.workspace, filters["session"]
        session = session and find_session(workspace, session)
        wanted = SnapshotQuery(session=session, agent_family=filters["agent"])
        groups, left_off = blocks.whole_blocks(workspace, page, wanted, max_changes)
        larger_limit = left_off and max(
            larger_limit, workspace.snapshots.next_seq() - left_off + limit
        )
    groups = blocks.with_commits(tm.ctx.workspace, groups) if groups else groups
    lines += timeline_lines(groups, columns(), _sessions(tm))
    if not groups:
        lines.append("Nothing matches." if filtered else "No snapshots yet. Take one: tm snapshot")
    if larger_limit:
        lines.append(dim(f"There is more. To see further back, use --limit {larger_limit}."))
    tm.report(page, lines)


def _wants_whole_prompts(filters: dict[str, Any]) -> bool:
    """Not where a limit that was typed, or a filter, asks for a part of one."""
    source = click.get_current_context().get_parameter_source("limit")
    is_part = any(filters[name] for name in ("subagent", "since", "deleted"))
    return source is not click.core.ParameterSource.COMMANDLINE and not is_part


def _sessions(tm: Invocation) -> Iterator[str]:
    """A generator, so that they are read only if two sessions have to be told apart."""
    yield from (one.session for one in tm.ctx.workspace.runs.sessions())

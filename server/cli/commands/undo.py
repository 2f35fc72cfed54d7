from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.wording import ago, iso
from agent_time_machine.server.actions import plans
from agent_time_machine.server.agents import agents
from agent_time_machine.server.cli import asking
from agent_time_machine.server.cli.approval import carry_out
from agent_time_machine.server.cli.arguments import refuse_path
from agent_time_machine.server.cli.completing import complete_id
from agent_time_machine.server.cli.failures import Declined
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import conflicts_option, plan_options, session_option
from agent_time_machine.server.cli.terminal import clip, cyan, dim, say
from agent_time_machine.store.history.newest import SeveralSessions
from agent_time_machine.store.history.selection import Scope

if TYPE_CHECKING:
    from agent_time_machine.resources.models import PlanResult


def _only_line(_: click.Context, __: click.Parameter, lines: tuple[str, ...]) -> str | None:
    if len(lines) > 1:
        raise click.UsageError("Give one --line at a time, or the hunks' ids with --hunk.")
    return lines[0] if lines else None


@tm_command(
    "undo",
    usage="[OPTIONS] [ID...] [-- PATH...]",
    after_dashes="paths",
    examples=[
        "tm undo",
        "tm undo k7qm -- data/dev.db",
        "tm undo --turn",
        "tm undo --turn --git",
        "tm undo k7qm --subagent",
        "tm undo k7qm --hunk 3fa9c1d2",
        "tm undo --line src/cart.py:42",
    ],
)
@click.argument("ids", nargs=-1, shell_complete=complete_id)
@click.option("--turn", is_flag=True, help="Take back all the work of the call's prompt.")
@click.option("--subagent", is_flag=True, help="Take back all the work of the call's subagent.")
@session_option("Take back all the work of session S; with --turn, only its newest prompt's.")
@click.option(
    "--hunk",
    "hunks",
    metavar="H",
    multiple=True,
    help="Take back only the hunk with this id, from the plan. Repeat it for more.",
)
@click.option(
    "--line",
    metavar="PATH:N",
    multiple=True,
    callback=_only_line,
    help="Take back the hunk that wrote this line.",
)
@click.option("--git", is_flag=True, help="Also take back the commits and branches that it added.")
@conflicts_option
@plan_options
def command(
    tm: Invocation, ids: tuple[str, ...], turn: bool, session: str | None, **options: Any
) -> int:
    """Take back one call, subagent, prompt or session, and keep later work.

    With no ID it takes the newest agent call that is not yet undone, so repeating it walks back.
    If that call cannot be taken back, it says so and takes nothing. Several IDs make one plan.
    The edit is followed through later formatting, renames and moves. A file in which later work
    changed the same lines is left alone, and the exit status is 4. What the work deleted or
    rewrote in git comes back too: branches, tags, stashes, what was staged, or all of `.git`.
    """
    if ids and session is not None:
        raise click.UsageError("Name an ID or a --session, not both.")
    if (subagent := options.pop("subagent")) and (turn or not ids):
        raise click.UsageError("--subagent needs the ID of one of its calls, and no --turn.")
    for id in ids:
        refuse_path(tm, id, "undo [ID] -- PATH")
    if session == "":
        show = tm.command("show", "ID")
        raise click.UsageError(f"--session needs a session's name; `{show}` gives it.")
    scope: Scope = "subagent" if subagent else "turn" if turn else "session" if session else "call"
    hunks, line = options.pop("hunks"), options["line"]
    if line is None:
        session = session or _callers_session(tm)

    def plan_of(hunks: Sequence[str]) -> PlanResult:
        return plans.undo(
            tm.ctx, ids, scope=scope, session=session, hunks=hunks, by_person=True, **options
        )

    try:
        plan = plan_of(hunks)
    except SeveralSessions as several:
        if not asking.can_ask():
            raise
        say("More than one session is at work here.", err=True)
        rows = [
            [cyan(printable(agent)), clip(printable(call), 48), dim(ago(iso(when)))]
            for agent, _, call, when in several.sessions
        ]
        chosen = asking.choose_one("Undo in which?", rows)
        if chosen is None:
            raise Declined("No session was chosen; nothing was written.") from None
        session = several.sessions[chosen][1]
        plan = plan_of(hunks)
    return carry_out(tm, plan, replan=None if line else plan_of)


def _callers_session(tm: Invocation) -> str | None:
    """Set where an agent's shell runs this command."""
    named = {os.environ.get(agent.shell_session_variable) for agent in agents().values()}
    known = tm.ctx.workspace.runs.sessions()
    return next((one.session for one in known if one.session in named), None)

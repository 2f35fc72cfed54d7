import os
from typing import Literal

import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.models import PlanResult
from agent_time_machine.resources.results import iso
from agent_time_machine.resources.wording import ago
from agent_time_machine.server.actions import plans
from agent_time_machine.server.agents import agents
from agent_time_machine.server.cli import asking
from agent_time_machine.server.cli.approval import carry_out, plan_options
from agent_time_machine.server.cli.arguments import refuse_path
from agent_time_machine.server.cli.completing import complete_id, complete_session
from agent_time_machine.server.cli.failures import Declined
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import clip, cyan, dim, say
from agent_time_machine.store.history.newest import SeveralSessions


@tm_command(
    "undo",
    usage="[OPTIONS] [ID...] [-- PATH...]",
    after_dashes="paths",
    examples=["tm undo", "tm undo k7qm -- data/dev.db", "tm undo --turn"],
)
@click.argument("ids", nargs=-1, shell_complete=complete_id)
@click.option("--turn", is_flag=True, help="Take back all the work of the call's prompt.")
@click.option(
    "--session",
    metavar="S",
    shell_complete=complete_session,
    help="Take back all the work of session S; with --turn, only its newest prompt's.",
)
@plan_options
def command(
    tm: Invocation,
    ids: tuple[str, ...],
    turn: bool,
    session: str | None,
    paths: tuple[str, ...],
    yes: bool,
    dry_run: bool,
    force: bool,
) -> int:
    """Take back one call, prompt or session, and keep later work.

    With no ID it takes the newest agent call that is not yet undone, so repeating it walks back.
    If that call cannot be taken back, it says so and takes nothing. Several IDs make one plan.
    Later edits to the same file are kept by merging; a file that cannot be merged is left alone.
    """
    if ids and session is not None:
        raise click.UsageError("Name an ID or a --session, not both.")
    for id in ids:
        refuse_path(tm, id, "undo [ID] -- PATH")
    if session == "":
        show = tm.command("show", "ID")
        raise click.UsageError(f"--session needs a session's name; `{show}` gives it.")
    scope: Literal["call", "turn", "session"] = "turn" if turn else "session" if session else "call"

    def plan_in(session: str | None) -> PlanResult:
        return plans.undo(
            tm.ctx, ids, scope=scope, session=session, paths=paths, force=force, by_person=True
        )

    try:
        plan = plan_in(session or _callers_session(tm))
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
        plan = plan_in(several.sessions[chosen][1])
    return carry_out(tm, plan, yes=yes, dry_run=dry_run)


def _callers_session(tm: Invocation) -> str | None:
    """Set where an agent's shell runs this command."""
    named = {os.environ.get(agent.shell_session_variable) for agent in agents().values()}
    known = tm.ctx.workspace.runs.sessions()
    return next((one.session for one in known if one.session in named), None)

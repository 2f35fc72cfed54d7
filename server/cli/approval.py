"""Show, ask, apply: the one way in which a command comes to change files or erase history."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import click

from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.cli import asking
from agent_time_machine.server.cli.failures import DONE, NOT_APPROVED, PARTLY_DONE
from agent_time_machine.server.cli.invocation import Invocation
from agent_time_machine.server.cli.picking import Replan, pick
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import dim, is_terminal
from agent_time_machine.server.cli.views import plan as view
from agent_time_machine.server.cli.views.patch import patch_lines

if TYPE_CHECKING:
    from agent_time_machine.resources.models import PlanResult

NOTHING_WRITTEN = "Nothing was written."


def confirm(
    tm: Invocation, preview: Mapping[str, object], lines: Sequence[str], question: str = "Go ahead?"
) -> None:
    """Show work that is not a plan, such as erasing history. Returns only on a yes.

    Otherwise it reports `preview` and ends the command: status 0 for a dry run, else 3.
    """
    if tm.dry_run:
        tm.report(preview, [*lines, "Dry run: nothing was changed."])
        raise click.exceptions.Exit(DONE)
    if tm.yes:
        tm.tell(lines)
        return
    if asking.can_ask():
        asking.present(tm, lines)
        if asking.agrees(question):
            return
        tm.report(preview, ["Nothing was changed."])
    else:
        advice = "Nothing was changed: there is no terminal to ask in. To go ahead, add --yes."
        tm.report(preview, [*lines, advice])
    raise click.exceptions.Exit(NOT_APPROVED)


def carry_out(
    tm: Invocation, plan: PlanResult, ctx: Context | None = None, replan: Replan | None = None
) -> int:
    """Show the plan, get approval, apply it and report. Returns the exit status.

    `ctx` is the plan's workspace, where that is not the command's own. With `replan`, the
    person can pick hunks, and not only paths.
    """
    ctx = ctx or tm.ctx
    lines = view.plan_lines(plan, elsewhere=ctx.root != tm.ctx.root)
    lines += map(dim, _ways_past_conflicts(plan))
    if tm.dry_run:
        tm.report(plan, [*lines, f"Dry run. {NOTHING_WRITTEN}"])
        return DONE
    if tm.yes:
        return _apply(tm, ctx, plan, lines)
    if not view.has_steps(plan):
        tm.report(plan, [*lines, *view.outcome_lines(plan)])
        if not view.falls_short(plan):
            return DONE
        return PARTLY_DONE if asking.can_ask() else NOT_APPROVED
    if not asking.can_ask():
        staged = plans.stage(ctx, plan["id"])
        advice = f"To apply this plan, run `{staged['approve_command']}` in a terminal."
        tm.report(staged, [*lines, f"{NOTHING_WRITTEN} {advice}"])
        return NOT_APPROVED
    asking.present(tm, lines)
    while True:
        answer = asking.ask("Apply? [y]es [N]o [d]iff [p]ick:")
        if answer in ("y", "yes"):
            return _apply(tm, ctx, plan, [])
        if answer in ("", "n", "no", "q"):
            tm.report(plan, [NOTHING_WRITTEN])
            return NOT_APPROVED
        if answer in ("d", "diff"):
            _show_patch(tm, ctx, plan)
        elif answer in ("p", "pick"):
            if (part := pick(ctx, plan, replan)) is None:
                tm.report(plan, [f"No hunk was chosen. {NOTHING_WRITTEN}"])
                return NOT_APPROVED
            plan = part
            asking.present(tm, view.plan_lines(plan, elsewhere=ctx.root != tm.ctx.root))


def _ways_past_conflicts(plan: PlanResult) -> list[str]:
    """Only those that the running command has a flag for."""
    given = click.get_current_context().params
    if not plan["conflicts"] or given.get("force") is not False:
        return []
    if given.get("conflicts") not in (None, "leave"):
        return []
    ways = ["To override conflicts, add --force. What it overwrites is saved first."]
    if plan.get("is_replay"):
        ways.append("To replay only the rest, add --conflicts leave, mine or markers.")
    elif "conflicts" in given and any(each["line"] for each in plan["conflicts"]):
        ways.append("To take back only the rest, add --conflicts mine, or --conflicts markers.")
    return ways


def _apply(tm: Invocation, ctx: Context, plan: PlanResult, lines: list[str]) -> int:
    # In a pipe the plan is printed afterwards, so a reader that leaves cannot stop the work.
    if is_terminal(sys.stdout):
        tm.tell(lines)
        lines = []
    with progress_bar() as progress:
        applied = plans.apply(ctx, plan["id"], progress=progress)
    outcome = view.outcome_lines(applied, _way_back(tm, ctx, applied))
    tm.report(applied, [*lines, *view.surprise_lines(plan, applied), *outcome])
    return PARTLY_DONE if view.falls_short(applied) else DONE


def _way_back(tm: Invocation, ctx: Context, applied: PlanResult) -> str:
    """The command that takes this very plan back, from where the person stands."""
    recorded = ctx.workspace.snapshots.get(applied["snapshot"] or "")
    root = (tm.directory or "") if ctx.root == tm.ctx.root else str(ctx.root)
    # A second redo would go on to an older restore.
    action = ["undo", recorded.id] if recorded and recorded.is_redo else ["redo"]
    return tm.command(*action, root=root)


def _show_patch(tm: Invocation, ctx: Context, plan: PlanResult) -> None:
    lines = list(patch_lines(plans.patch(ctx, plan["id"], ignored=True)))
    asking.present(tm, lines or ["No file's content changes."])

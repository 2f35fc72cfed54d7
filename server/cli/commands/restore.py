from collections.abc import Callable
from typing import Any

import click

from agent_time_machine.resources import timeline
from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.models import PlanResult, SnapshotResult
from agent_time_machine.resources.wording import ago
from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.history import names, showing
from agent_time_machine.server.cli import asking
from agent_time_machine.server.cli.approval import NOTHING_WRITTEN, carry_out
from agent_time_machine.server.cli.arguments import on_disk
from agent_time_machine.server.cli.completing import complete_id_or_path, complete_path
from agent_time_machine.server.cli.failures import NOT_APPROVED
from agent_time_machine.server.cli.invocation import PAST_DASHES, Invocation, tm_command
from agent_time_machine.server.cli.options import plan_options
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import clip, dim, ident, say, table
from agent_time_machine.server.cli.views.plan import falls_short, has_steps
from agent_time_machine.server.cli.views.timeline import action_text
from agent_time_machine.store.model.errors import BadInput

_VERSIONS_OFFERED = 20


@tm_command(
    "restore",
    usage="[OPTIONS] ID [PATH...] | PATH",
    after_dashes="more_paths",
    examples=[
        'tm restore "10 min ago"',
        "tm restore k7qm^ src/ notes.md",
        "tm restore src/cart.py",
        "tm restore last --to ../copy",
    ],
)
@click.argument("id", required=False, shell_complete=complete_id_or_path)
@click.argument("paths", nargs=-1, shell_complete=complete_path)
@click.option("--ignored", is_flag=True, help="Also put back files that git ignores.")
@click.option(
    "--to", type=click.Path(), metavar="EMPTY_DIR", help="Write a copy there; change nothing here."
)
@plan_options
def command(tm: Invocation, id: str | None, paths: tuple[str, ...], **options: Any) -> int:
    """Put the workspace, or some paths, back as they were.

    Given only a PATH, it offers that file's saved versions; where it does not ask, it takes the
    newest one that differs from the disk. Write `tm restore -- PATH` if the name could be an ID.
    To take back one change and keep later work, use `tm undo`.
    """
    paths += options.pop("more_paths")
    pulled = plans.pulled_source(tm.ctx, id) if id else None
    if id is not None and not paths and not pulled and _is_path(tm, id):
        paths = (id,)
        id = None
    if id is None and len(paths) != 1:
        raise click.UsageError("Name an ID to go back to, or one file to see its versions.")

    def plan_for(state: str) -> PlanResult:
        with progress_bar() as progress:
            return plans.restore(
                tm.ctx, state, paths=paths, by_person=True, progress=progress, **options
            )

    if id is not None:
        ctx = tm.ctx.of(pulled) if pulled and options["to"] else None
        return carry_out(tm, plan_for(id), ctx)
    versions = showing.versions(tm.ctx, paths[0])
    if not versions:
        why = showing.why_unsaved(tm.ctx, paths[0])
        raise BadInput(
            f"No version of {paths[0]} was saved{f': {why}' if why else ''}.",
            hint=f"`{tm.command('status')}` shows what is left out.",
        )
    plan, versions = _newest_that_differs(versions, plan_for)
    if len(versions) > 1 and not tm.yes:
        rows = [_row(*version) for version in versions[:_VERSIONS_OFFERED]]
        if len(versions) > len(rows):
            say(dim(f"The newest {len(rows)} versions. `tm list PATH` has them all."), err=True)
        if tm.dry_run or not asking.can_ask():
            say("Saved versions; the plan takes the first:", *table(rows, indent="  "), err=True)
        elif (chosen := asking.choose_one("Which version?", rows)) is None:
            tm.report(plan, [NOTHING_WRITTEN])
            return NOT_APPROVED
        else:
            plan = plan_for(versions[chosen][0])
    return carry_out(tm, plan)


def _is_path(tm: Invocation, word: str) -> bool:
    """A word that is neither is left to fail as an ID, unless it looks like a path."""
    if not word or click.get_current_context().meta[PAST_DASHES] or names.is_id(tm.ctx, word):
        return False
    if "/" in word or on_disk(tm, word):
        return True
    return bool(showing.versions(tm.ctx, word) or showing.why_unsaved(tm.ctx, word))


def _newest_that_differs(
    versions: list[tuple[str, SnapshotResult]], plan_for: Callable[[str], PlanResult]
) -> tuple[PlanResult, list[tuple[str, SnapshotResult]]]:
    """Its plan, and the versions from that one on."""
    while True:
        plan = plan_for(versions[0][0])
        if has_steps(plan) or falls_short(plan) or len(versions) == 1:
            return plan, versions
        versions = versions[1:]


def _row(id: str, snapshot: SnapshotResult) -> list[str]:
    action = clip(action_text(timeline.Event(snapshot, snapshot)), 40)
    who = printable(snapshot["agent"] or snapshot["cause"])
    side = "before" if id.endswith("^") else "after"
    return [ident(id), dim(ago(snapshot["time"])), f"{side} {who}: {action}"]

"""Every way in which protection is less than whole, each with its next step.

A check takes the context and the status so far, and yields sentences. To add one, list it in
`CHECKS`. They run for every bare `tm`, so they must be quick.
"""

from __future__ import annotations

import contextlib
import shlex
import time
from collections.abc import Callable, Iterable, Iterator

from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.models import StatusResult
from agent_time_machine.resources.notices import no_room_text, notice_text
from agent_time_machine.resources.results import iso, root_gone
from agent_time_machine.resources.wording import ago, moment
from agent_time_machine.server.actions.context import Context
from agent_time_machine.store.history.coverage import gaps_in
from agent_time_machine.store.home.notices import Topic
from agent_time_machine.store.model.entries import Reason
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.workspace import Workspace

Check = Callable[[Context, StatusResult], Iterable[str]]

# After this long, the folder that took another's place is simply the workspace.
_REPLACED_IS_NEWS = 86400
_OVERFLOW_IS_NEWS = 3600


def not_recorded(ctx: Context) -> str:
    root = valid_text(str(ctx.root))
    if not ctx.root.is_dir():
        return f"{root} is not a folder, and was never recorded. See `tm workspaces`."
    if ctx.home.registry.never_scanned(ctx.root):
        return _never_scanned(ctx)
    around = ctx.home.registry.enclosing(ctx.root.parent)
    if around is not None and ctx.home.registry.find(around):
        there = valid_text(shlex.quote(str(around)))
        return f"{root} has no timeline of its own. See the one around it: `tm -C {there} list`."
    return (
        f"Nothing has been recorded in {root}. Start with `tm snapshot`, or with `tm setup` to "
        "record your agents' calls too."
    )


def _never_scanned(ctx: Context) -> str:
    return (
        f"{valid_text(str(ctx.root))} is never scanned: only paths that an agent's calls name are "
        "saved. Run `tm` inside a project, or see `tm workspaces`."
    )


def by_design(ctx: Context) -> list[str]:
    """Worth knowing for someone who stands there, but nothing to mend."""
    if origin := ctx.workspace.origin:
        return [f"This timeline was pulled from {origin}, and is read-only."]
    return [_never_scanned(ctx)] if ctx.home.registry.never_scanned(ctx.root) else []


def _root(ctx: Context, status: StatusResult) -> Iterator[str]:
    if known := by_design(ctx):
        yield from known
    elif not status["exists"] or ctx.home.registry.is_unmounted(ctx.workspace.registration):
        yield ctx.worded(root_gone(ctx.workspace))
    elif time.time() - (since := ctx.workspace.registration.replaced_at) < _REPLACED_IS_NEWS:
        yield (
            f"Another folder took this one's place {ago(iso(since))}. "
            "Older snapshots are of the one before; check a restore's plan with care."
        )


def _pause(ctx: Context, status: StatusResult) -> Iterator[str]:
    if status["paused"]:
        until = ctx.workspace.facts.get("paused")["until"]
        ending = f" until {moment(iso(until))}" if until else ""
        yield f"Recording is paused{ending}. Go on with `tm resume`."


def _notices(ctx: Context, status: StatusResult) -> Iterator[str]:
    """Each stands until its trouble ends. Lost history is news for as long as it was to be kept."""
    workspace = ctx.workspace
    for topic in (Topic.FAILURE, Topic.EVICTED):
        notice = ctx.home.notices.get(workspace.id, topic)
        if notice is not None and not notice.ended:
            days = max(workspace.settings().retention_days, 1)
            if topic is Topic.FAILURE or time.time() - notice.latest < days * 86400:
                yield notice_text(notice)


def _first_snapshot(ctx: Context, status: StatusResult) -> Iterator[str]:
    if status["latest"] is None or any(gap["reason"] == Reason.PENDING for gap in status["gaps"]):
        yield "The first snapshot is not whole yet. Wait for it with `tm snapshot`."


def unfinished_plans(workspace: Workspace) -> Iterator[tuple[str, str]]:
    """What happened to each, and what to do."""
    for stored in workspace.plans.with_status("applying", "interrupted"):
        how = "was cut short" if stored.status == "interrupted" else "has not finished"
        yield (
            f"Plan {stored.id} ({stored.plan.title}) {how}, so only part of it may be on disk.",
            f"Finish it with `tm approve {stored.id}`, or take it back with `tm redo`.",
        )


def _plans(ctx: Context, status: StatusResult) -> Iterator[str]:
    return map(" ".join, unfinished_plans(ctx.workspace))


def _vault(ctx: Context, status: StatusResult) -> Iterator[str]:
    recipients = ctx.home.config().shared.vault_recipients
    if recipients and any(gap["reason"] == Reason.CREDENTIAL for gap in status["gaps"]):
        from agent_time_machine.store.home import vault

        if problem := vault.problem(recipients):
            yield f"The vault seals nothing. {problem} Mend `vault_recipients` in config.toml."


def _watcher(ctx: Context, status: StatusResult) -> Iterator[str]:
    trouble = ctx.workspace.facts.get("watcher")
    if trouble and trouble["failure"]:
        yield f"Changes are found by scanning, which is slower: {trouble['failure']}."
    elif trouble and time.time() - trouble["time"] < _OVERFLOW_IS_NEWS:
        yield (
            f"The watcher's queue overflowed {ago(iso(trouble['time']))}, so the folder was "
            "scanned instead. Nothing was missed; if it recurs, raise max_queued_events."
        )


def _quota(ctx: Context, status: StatusResult) -> Iterator[str]:
    if status["gap_count"] and (latest := ctx.workspace.snapshots.latest()):
        with contextlib.suppress(Damaged):
            gaps = gaps_in(ctx.workspace, latest.after)
            if path := next((path for path, gap in gaps if gap.reason is Reason.QUOTA), None):
                yield no_room_text(path_text(path))


CHECKS: tuple[Check, ...] = (
    _root,
    _pause,
    _notices,
    _first_snapshot,
    _watcher,
    _quota,
    _plans,
    _vault,
)


def warnings(ctx: Context, status: StatusResult) -> list[str]:
    if not status["recorded"]:
        return [not_recorded(ctx)]
    return [valid_text(warning) for check in CHECKS for warning in check(ctx, status)]

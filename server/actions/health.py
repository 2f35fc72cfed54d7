"""The warnings of `tm status`: what is not protected, and what to do about it.

They are worked out for every bare `tm`, so they must be quick.
"""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.notices import notice_text
from agent_time_machine.resources.results import root_gone
from agent_time_machine.resources.wording import ago, iso, moment
from agent_time_machine.server.actions.context import Context
from agent_time_machine.store.git.repository import Repository
from agent_time_machine.store.history.coverage import gaps_in
from agent_time_machine.store.home.notices import BACKUP_LOSSES, Topic
from agent_time_machine.store.model.entries import Reason
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.messages import Text

if TYPE_CHECKING:
    from agent_time_machine.resources.models import StatusResult

# After this long, the folder that took another's place is simply the workspace.
_WARN_REPLACED_SECONDS = 86400
_WARN_OVERFLOW_SECONDS = 3600


def not_recorded(ctx: Context) -> str:
    return ctx.worded(_why_not_recorded(ctx))


def _why_not_recorded(ctx: Context) -> Text:
    root = ctx.root_text
    if not ctx.root.is_dir():
        return Warn.NEVER_RECORDED(root)
    if ctx.home.registry.never_scanned(ctx.root):
        return Warn.NEVER_SCANNED(root)
    around = ctx.home.registry.enclosing(ctx.root.parent)
    if around is not None and ctx.home.registry.find(around):
        return Warn.INSIDE_ANOTHER(root, valid_text(str(around)))
    return Warn.NOTHING_RECORDED(root)


def by_design(ctx: Context) -> list[Text]:
    """Warnings that need no fix: the timeline was pulled, or the folder is never scanned."""
    if origin := ctx.workspace.origin:
        return [f"This timeline was pulled from {origin}, and is read-only."]
    return [Warn.NEVER_SCANNED(str(ctx.root))] if ctx.home.registry.never_scanned(ctx.root) else []


def warnings(ctx: Context, status: StatusResult) -> list[str]:
    if not status["recorded"]:
        return [not_recorded(ctx)]
    return [valid_text(ctx.worded(warning)) for warning in _warnings(ctx, status)]


def _warnings(ctx: Context, status: StatusResult) -> Iterator[Text]:
    workspace, reasons = ctx.workspace, {gap["reason"] for gap in status["gaps"]}
    yield from by_design(ctx) or _root(ctx)
    if status["paused"]:
        until = workspace.facts.get("paused")["until"]
        yield Warn.PAUSED(moment(iso(until)) if until else "")
    topics = Topic.FAILURE, Topic.EVICTED, Topic.NEW_KEY, *BACKUP_LOSSES
    for notice in ctx.home.notices.current(
        workspace.id, topics, workspace.settings().retention_days
    ):
        yield notice_text(notice, ctx.reader)
    if status["latest"] is None or Reason.PENDING in reasons:
        yield Warn.FIRST_SNAPSHOT_PENDING()
    yield from _watcher(ctx)
    yield from _kept_objects(ctx)
    if status["gap_count"]:
        yield from _quota(ctx)
    yield from map(" ".join, unfinished_plans(ctx))
    if Reason.CREDENTIAL in reasons:
        yield from _vault(ctx)


def _root(ctx: Context) -> Iterator[Text]:
    registration = ctx.workspace.registration
    if not ctx.root.is_dir() or ctx.home.registry.is_unmounted(registration):
        yield root_gone(ctx.workspace)
    elif time.time() - registration.replaced_at < _WARN_REPLACED_SECONDS:
        yield (
            f"Another folder took this one's place {ago(iso(registration.replaced_at))}. "
            "Older snapshots are of the one before; check a restore's plan with care."
        )


def unfinished_plans(ctx: Context) -> Iterator[tuple[str, str]]:
    """What happened to each, and what to do."""
    for stored in ctx.workspace.plans.with_status("applying", "interrupted"):
        how = "was cut short" if stored.status == "interrupted" else "has not finished"
        yield (
            f"Plan {stored.id} ({stored.plan.title}) {how}, so only part of it may be on disk.",
            ctx.worded(Hint.FINISH_PLAN(stored.id)),
        )


def _vault(ctx: Context) -> Iterator[Text]:
    notice = ctx.home.notices.get(ctx.workspace.id, Topic.NO_KEY)
    if notice and not notice.ended and ctx.workspace.settings().vault:
        yield notice_text(notice, ctx.reader)


def _kept_objects(ctx: Context) -> Iterator[Text]:
    if repository := Repository.at(os.fsencode(ctx.root)):
        from agent_time_machine.store.kept.pool import Pool, pool_key

        if Pool(ctx.home, pool_key(repository.common_dir), repository.hash_size).has_pending():
            yield Warn.GIT_NOT_KEPT(path_text(repository.common_dir))
            return
    notice = ctx.home.notices.get(ctx.workspace.id, Topic.GIT_NOT_KEPT)
    if notice and not notice.ended:
        yield notice_text(notice, ctx.reader)


def _watcher(ctx: Context) -> Iterator[Text]:
    trouble = ctx.workspace.facts.get("watcher")
    if trouble and trouble["failure"]:
        yield f"Changes are found by scanning, which is slower: {trouble['failure']}."
    elif trouble and time.time() - trouble["time"] < _WARN_OVERFLOW_SECONDS:
        yield (
            f"The watcher's queue overflowed {ago(iso(trouble['time']))}, so the folder was "
            "scanned instead. Nothing was missed; if it recurs, raise max_queued_events."
        )


def _quota(ctx: Context) -> Iterator[Text]:
    if latest := ctx.workspace.snapshots.latest():
        with contextlib.suppress(Damaged):
            gaps = gaps_in(ctx.workspace, latest.after)
            if path := next((path for path, gap in gaps if gap.reason is Reason.QUOTA), None):
                yield Warn.NO_ROOM(path_text(path))

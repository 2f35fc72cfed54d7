"""The timeline, a page at a time."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterable
from itertools import islice, takewhile
from typing import TYPE_CHECKING, TypeVar

from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.results import run_result, snapshot_result
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.health import not_recorded
from agent_time_machine.store.history.filters import Filter, find_session
from agent_time_machine.store.history.points import resolve
from agent_time_machine.store.history.selection import work_of
from agent_time_machine.store.history.times import require_time
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.resources.models import ListResult

_Item = TypeVar("_Item")

_NEWEST = 1 << 62
_RUNS_PER_SNAPSHOT = 4
_MOST = 10**9


def list_snapshots(
    ctx: Context,
    *,
    path: str | None = None,
    session: str | None = None,
    agent: str | None = None,
    subagent: str | None = None,
    since: str | None = None,
    deleted: bool = False,
    limit: int = 50,
    cursor: str | None = None,
    max_changes: int = 200,
    max_chars: int | None = None,
) -> ListResult:
    """Snapshots and runs are paged side by side, so that a flood of runs hides no snapshot.

    `subagent` is the id of one of its snapshots.
    """
    under = ctx.path(path) if path else b""
    start = None if since is None else require_time(since, time.time())
    snapshots_below, runs_below = _position(cursor)
    limit = min(limit, _MOST)
    if not ctx.recorded:
        ctx.home.config()  # A broken setting may be why.
        return {
            "workspace": ctx.root_text,
            "snapshots": [],
            "runs": [],
            "next_cursor": None,
            "warnings": [not_recorded(ctx)],
        }
    warnings = [] if cursor else ctx.catch_up([under] if under else [], flush=False)
    workspace = ctx.workspace
    session = session_named(workspace, session, warnings)
    wanted = Filter(under, session, agent, start, deleted)
    if subagent is not None:
        work = work_of(resolve(workspace, subagent).snapshot, "subagent")
        wanted = wanted._replace(session=work.session, subagent=work.subagent)

    found = list(islice(wanted.snapshots(workspace, snapshots_below, limit + 1), limit + 1))
    privacy = Privacy(workspace)
    results = (snapshot_result(privacy, each, max_changes, under) for each in found[:limit])
    snapshots = _fitting(results, max_chars and max_chars * 3 // 4)
    more = len(found) > len(snapshots)

    ran = wanted.runs(workspace, runs_below, limit * _RUNS_PER_SNAPSHOT + 1)
    oldest = found[len(snapshots) - 1].time if more else 0.0
    among = list(takewhile(lambda run: (run.ended or 0) >= oldest, ran))
    room = max_chars and max(max_chars - len(json.dumps(snapshots)), 1)
    runs = _fitting((run_result(privacy, run) for run in among[: limit * _RUNS_PER_SNAPSHOT]), room)

    next_cursor = None
    if more or len(ran) > len(runs):
        snapshots_below = found[len(snapshots) - 1].seq if snapshots else 0
        runs_below = ran[len(runs) - 1].seq if runs else ran[0].seq + 1 if ran else 0
        next_cursor = cursor_at(snapshots_below, runs_below)
    if agent is not None and not (found or ran or cursor):
        heard = ", ".join(dict.fromkeys(one.agent for one in workspace.runs.sessions()))
        warnings.append(valid_text(f"The agents recorded here: {heard or 'none'}."))
    if under and not found and not cursor and not any((session, agent, subagent, since, deleted)):
        warnings.append(f"No snapshot changed {path_text(under)}.")
    return {
        "workspace": ctx.root_text,
        "snapshots": snapshots,
        "runs": runs,
        "next_cursor": next_cursor,
        "warnings": warnings,
    }


def session_named(workspace: Workspace, typed: str | None, warnings: list[str]) -> str | None:
    """One that was never recorded adds a warning, and will match nothing."""
    known = None if typed is None else find_session(workspace, typed)
    if typed is not None and known is None:
        warnings.append(f"No session {typed[:80]!r} was recorded here.")
    return known or typed


def not_a_cursor(cursor: str) -> BadInput:
    return BadInput(
        f"{cursor[:80]!r} is not a cursor of this list.",
        hint="Pass the `next_cursor` of the page before, or none to start from the newest.",
    )


def cursor_at(snapshots_below: int, runs_below: int) -> str:
    """The cursor of a page that starts below these sequence numbers."""
    return f"{snapshots_below}.{runs_below}"


def _position(cursor: str | None) -> tuple[int, int]:
    if not cursor:
        return _NEWEST, _NEWEST
    found = re.fullmatch(r"([0-9]{1,18})\.([0-9]{1,18})", cursor)
    if found is None:
        raise not_a_cursor(cursor)
    return int(found[1]), int(found[2])


def _fitting(items: Iterable[_Item], max_chars: int | None) -> list[_Item]:
    """As many as fit as JSON, and always the first, so that paging moves on."""
    if max_chars is None:
        return list(items)
    kept: list[_Item] = []
    for item in items:
        max_chars -= len(json.dumps(item))
        if kept and max_chars < 0:
            break
        kept.append(item)
    return kept

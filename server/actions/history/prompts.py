"""The timeline by prompt, and by session."""

from __future__ import annotations

import json
import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from agent_time_machine.resources.messages import error_text
from agent_time_machine.resources.prompt_results import entries, prompt_result
from agent_time_machine.resources.wording import iso
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.health import not_recorded
from agent_time_machine.server.actions.history.listing import not_a_cursor, session_named
from agent_time_machine.store.git.repository import Repository
from agent_time_machine.store.history import prompts
from agent_time_machine.store.history.filters import Filter, find_session
from agent_time_machine.store.history.related import related
from agent_time_machine.store.history.times import require_time
from agent_time_machine.store.ledger.prompts import PromptOutline
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.recording import sessions
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.resources.prompt_models import (
        GroupedListResult,
        PromptResult,
        SessionResult,
        SessionsResult,
    )

# A page of the usual 20 prompts stays under 6,000 characters.
_LEAST_ROOM, _ROOM_FOR_EACH = 5_500, 275


def list_prompts(
    ctx: Context,
    *,
    path: str | None = None,
    session: str | None = None,
    since: str | None = None,
    limit: int = 20,
    cursor: str | None = None,
    max_chars: int,
    brief: bool = True,
) -> GroupedListResult:
    """One short entry for each prompt. A prompt is whole, even if it began before `since`.

    Unless they are to be `brief`, the entries say as much as `max_chars` allows.
    """
    under, start = ctx.path(path) if path else b"", _time(since)
    below = _position(cursor)
    page: GroupedListResult = {
        "workspace": ctx.root_text,
        "snapshots": [],
        "runs": [],
        "prompts": [],
        "next_cursor": None,
        "warnings": [],
    }
    if not ctx.recorded:
        ctx.home.config()  # A broken setting may be why.
        page["warnings"].append(not_recorded(ctx))
        return page
    page["warnings"] += [] if cursor else ctx.catch_up(flush=False)
    session = session_named(ctx.workspace, session, page["warnings"])
    found = prompts.outlines(ctx.workspace, Filter(under, session, since=start))
    found = [one for one in found if one.last < below]
    shown = _results(ctx.workspace, found[: min(limit, max_chars // _ROOM_FOR_EACH)])
    room = max(_LEAST_ROOM, _ROOM_FOR_EACH * len(shown)) if brief else max_chars
    listed = entries(shown, min(room, max_chars))
    while len(listed) > 1 and len(json.dumps(listed)) > max_chars:
        listed.pop()
    if (end := len(listed)) < len(found):
        # The cursor is a time, so a page must not end between two prompts that share one.
        while end > 1 and found[end].last == found[end - 1].last:
            end -= 1
        page["next_cursor"] = f"p{found[end - 1].last!r}"
    page["prompts"] = listed[:end]
    return page


def list_sessions(
    ctx: Context,
    *,
    everywhere: bool = False,
    session: str | None = None,
    agent: str | None = None,
    since: str | None = None,
    limit: int = 10,
    most_prompts: int | None = None,
) -> SessionsResult:
    """With `everywhere`, those of the project's other worktrees and forks too."""
    start = _time(since)
    ctx.home.config()  # A broken setting stops all recording.
    places = [ctx] if ctx.recorded else []
    if everywhere:
        places = [ctx.of(Path(one.path)) for one in related(ctx.home.registry, ctx.root)]
    warnings = ctx.catch_up(flush=False) if places else [not_recorded(ctx)]
    found: dict[tuple[Context, str, str], list[PromptOutline]] = {}
    for place in places:
        try:
            named = session and (find_session(place.workspace, session) or session)
            for one in prompts.outlines(place.workspace, Filter(b"", named, agent, start)):
                found.setdefault((place, one.key.agent, one.key.session), []).append(one)
        except Damaged as error:
            if place.root == ctx.root:
                raise
            warnings.append(f"{place.root_text} is left out. {error_text(error, ctx.reader)}")
    newest = sorted(found.items(), key=lambda item: -item[1][0].last)[:limit]
    return {
        "workspace": ctx.root_text,
        "workspaces": [place.root_text for place in places],
        "sessions": [_session(place, own, most_prompts) for (place, _, _), own in newest],
        "session_count": len(found),
        "warnings": warnings,
    }


def _session(ctx: Context, own: list[PromptOutline], most_prompts: int | None) -> SessionResult:
    shown = _results(ctx.workspace, own[:most_prompts])
    repository = Repository.at(os.fsencode(ctx.root))
    return {
        "workspace": ctx.root_text,
        "branch": (repository.position().branch or None) if repository else None,
        "agent": shown[0]["agent"],
        "session": shown[0]["session"],
        "status": _status(ctx.workspace, own[0]),
        "time": iso(own[0].last),
        "prompts": shown,
        "prompt_count": len(own),
    }


def _status(workspace: Workspace, newest: PromptOutline) -> Literal["working", "waiting", "idle"]:
    known = workspace.runs.session(newest.key.agent, newest.key.session)
    if known is None or not sessions.is_at_work(workspace, known):
        return "idle"
    return "working" if sessions.is_in_turn(workspace, known) else "waiting"


def _results(workspace: Workspace, chosen: list[PromptOutline]) -> list[PromptResult]:
    privacy = Privacy(workspace)
    return [prompt_result(privacy, one) for one in prompts.whole(privacy, chosen)]


def _time(since: str | None) -> float | None:
    return None if since is None else require_time(since, time.time())


def _position(cursor: str | None) -> float:
    if cursor and not re.fullmatch(r"p[0-9]{1,12}\.[0-9]{1,17}", cursor):
        raise not_a_cursor(cursor)
    return float(cursor[1:] if cursor else "inf")

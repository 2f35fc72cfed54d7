"""Searching the history, a page at a time."""

import json
import re
from collections.abc import Iterable

from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.finding_models import (
    MatchResult,
    MentionResult,
    OriginResult,
    SearchResult,
)
from agent_time_machine.resources.origins import damage_warnings, origin_result
from agent_time_machine.resources.wording import iso
from agent_time_machine.server.actions.context import Context
from agent_time_machine.store.history.filters import require_session
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.search import searching
from agent_time_machine.store.search.index import Index
from agent_time_machine.store.search.queries import Query

_NEWEST = 1 << 62
_WHAT_IS_SEARCHED = (
    "Only changes are searched, in the exact case: not text that was there when recording began, "
    "nor git-ignored, excluded, binary or credential files."
)


def search(
    ctx: Context,
    text: str,
    *,
    regex: bool = False,
    paths: Iterable[str] = (),
    session: str | None = None,
    limit: int = 50,
    cursor: str | None = None,
    max_chars: int | None = None,
) -> SearchResult:
    """Matches and mentions are paged side by side, each up to `limit`."""
    query, within = Query(text, regex=regex), ctx.paths(paths)
    newest, seen, mentions_seen = _position(cursor)
    warnings = [] if cursor else ctx.catch_up()
    workspace, privacy = ctx.workspace, Privacy(ctx.workspace)
    if session is not None:
        session = require_session(workspace, session)
    room = float("inf") if max_chars is None else max_chars

    matches: list[MatchResult] = []
    origins: dict[str, OriginResult | None] = {}
    # Where the next page begins: a snapshot, and how many of its matches were given.
    seq, given, more = newest, 0, False
    with Index(workspace) as index:
        for match in searching.matches(privacy, index, query, within, session, newest):
            if match.seq != seq:
                seq, given, seen = match.seq, 0, 0
            if given >= seen:
                if more := len(matches) >= limit or room < 0:
                    break
                if match.snapshot not in origins:
                    snapshot = workspace.snapshots.get(match.snapshot)
                    origins[match.snapshot] = snapshot and origin_result(privacy, snapshot)
                if origin := origins[match.snapshot]:
                    matches.append(_match_result(origin, match))
                    room -= len(json.dumps(matches[-1]))
            given += 1

    every = searching.mentions(privacy, query, within, session)
    mentions: list[MentionResult] = []
    for mention in every[mentions_seen:][:limit]:
        if room < 0:
            break
        mentions.append(_mention_result(mention))
        room -= len(json.dumps(mentions[-1]))
    mentions_seen += len(mentions)

    next_cursor = None
    if more or mentions_seen < len(every):
        next_cursor = f"{seq * more}.{given * more}.{mentions_seen}"
    if not (matches or mentions or cursor):
        warnings.append(_WHAT_IS_SEARCHED)
    return {
        "workspace": ctx.root_text,
        "matches": matches,
        "mentions": mentions,
        "next_cursor": next_cursor,
        "warnings": warnings + damage_warnings(index.damaged, ctx.reader),
    }


def _match_result(origin: OriginResult, match: searching.Match) -> MatchResult:
    return {
        **origin,
        "path": path_text(match.path),
        "line": match.line,
        "change": match.change,
        "text": match.text,
    }


def _mention_result(mention: searching.Mention) -> MentionResult:
    return {
        "id": mention.snapshot,
        "time": iso(mention.time),
        "agent": valid_text(mention.call.agent),
        "session": valid_text(mention.call.session),
        "where": mention.where,
        "text": valid_text(mention.text),
    }


def _position(cursor: str | None) -> tuple[int, int, int]:
    if not cursor:
        return _NEWEST, 0, 0
    found = re.fullmatch(r"([0-9]{1,18})\.([0-9]{1,18})\.([0-9]{1,18})", cursor)
    if found is None:
        raise BadInput(
            f"{cursor[:80]!r} is not a cursor of this search.",
            hint="Pass the `next_cursor` of the page before, or none to start from the newest.",
        )
    return int(found[1]), int(found[2]), int(found[3])

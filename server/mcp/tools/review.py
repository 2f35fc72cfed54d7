"""What the timeline interface reads to review work. These addresses change with it."""

import json
from typing import cast, get_args

from agent_time_machine.server.actions import review
from agent_time_machine.server.actions.history.prompts import list_sessions
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Registry
from agent_time_machine.store.history.selection import Scope
from agent_time_machine.store.model.errors import BadInput

_JSON = "application/json"
_SUBJECT = "id,to,scope,undone,path"
_MOST_SUMMARIES = 100
_SESSIONS, _PROMPTS = 30, 5


def register(registry: Registry) -> None:
    add = registry.resource
    add("tm://ui/prompts{?ids}", summaries, name="ui-prompts", mime_type=_JSON)
    add("tm://ui/prompt{?id}", prompt, name="ui-prompt", mime_type=_JSON)
    add("tm://ui/run{?id}", run, name="ui-run", mime_type=_JSON)
    add("tm://ui/names{?path}", names, name="ui-names", mime_type=_JSON)
    add("tm://ui/sessions", sessions, name="ui-sessions", mime_type=_JSON)
    add(f"tm://ui/diff{{?{_SUBJECT},cursor}}", diff, name="ui-diff", mime_type=_JSON)
    add(f"tm://ui/content{{?{_SUBJECT},side}}", content, name="ui-content", mime_type=None)


def summaries(call: Call, ids: str = "") -> str:
    """For the timeline interface only: the whole prompts that some calls belong to."""
    return json.dumps(review.summaries(call.ctx, ids.split(",")[:_MOST_SUMMARIES]))


def prompt(call: Call, id: str = "") -> str:
    """For the timeline interface only: one prompt, with what it did to git."""
    return json.dumps(review.prompt(call.ctx, id))


def run(call: Call, id: str = "") -> str:
    """For the timeline interface only: a call that changed nothing."""
    return json.dumps(review.run(call.ctx, id))


def names(call: Call, path: str = "") -> str:
    """For the timeline interface only: the file that a name means, and its other names."""
    return json.dumps(review.locate(call.ctx, path))


def sessions(call: Call) -> str:
    """For the timeline interface only: sessions here, and in permitted worktrees and forks."""
    found = list_sessions(call.ctx, everywhere=True, limit=_SESSIONS, most_prompts=_PROMPTS)
    shown = [root for root in found["workspaces"] if call.may_use(root)]
    listed = [one for one in found["sessions"] if one["workspace"] in shown]
    is_cut = found["session_count"] > _SESSIONS
    return json.dumps({"workspaces": shown, "sessions": listed, "cut": is_cut})


def diff(call: Call, path: str = "", cursor: str = "", **subject: str) -> str:
    """For the timeline interface only: a page of a diff, with renames."""
    page = review.diff(call.ctx, _subject(**subject), path, cursor or None, call.budget // 2)
    return json.dumps(page)


def content(call: Call, path: str = "", side: str = "", **subject: str) -> bytes:
    """For the timeline interface only: one side of a file in a diff, unless it is private."""
    return review.content(call.ctx, _subject(**subject), path, before=side == "before")


def _subject(id: str = "", to: str = "", scope: str = "", undone: str = "") -> review.Subject:
    if scope and scope not in get_args(Scope):
        raise BadInput(f"{scope[:40]!r} is no scope.", hint=f"Give {', '.join(get_args(Scope))}.")
    return review.Subject(id, to or None, cast(Scope, scope) if scope else None, bool(undone))

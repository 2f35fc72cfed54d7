"""The timeline as resources: snapshots, their diffs and files, plans and sessions."""

import json
import mimetypes
from collections.abc import Mapping
from functools import cache
from typing import Any

from mcp import types

from agent_time_machine.resources import text, uris
from agent_time_machine.resources.wording import count
from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.export import export
from agent_time_machine.server.actions.history import diffs, listing, names, showing
from agent_time_machine.server.mcp import fitting
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Content, Registry
from agent_time_machine.server.mcp.tools.history import list_snapshots
from agent_time_machine.store.model.errors import BadInput, TimeMachineError

_JSON = "application/json"
_LISTED = 50


def register(registry: Registry) -> None:
    add = registry.resource
    add(uris.TIMELINE, timeline, name="timeline", mime_type=_JSON, changes=True)
    add(uris.PLANS, staged_plans, name="plans", mime_type=_JSON, changes=True)
    add(uris.SNAPSHOT, snapshot, name="snapshot", mime_type=_JSON, changes=True)
    add(uris.SNAPSHOT_DIFF, diff, name="diff", mime_type="text/x-diff")
    add(uris.SNAPSHOT_FILE, file, name="file", mime_type=None)
    add(uris.SESSION_EXPORT, session_export, name="export", mime_type="text/markdown", changes=True)
    registry.lister = _list_page
    registry.completers.update(id=_complete_id, path=_complete_path, session=_complete_session)


def timeline(call: Call) -> str:
    """The newest snapshots. time_machine_list_snapshots takes its `next_cursor`."""
    return _json(call, list_snapshots(call))


def staged_plans(call: Call) -> str:
    """The plans that wait for a person's approval."""
    waiting = plans.staged(call.ctx)["plans"]
    # Each plan is cut by itself, so that a huge one hides no other.
    share = call.budget // max(len(waiting), 1)
    return _compact({"plans": [fitting.fit(plan, _no_text, share)[0] for plan in waiting]})


def snapshot(call: Call, id: str) -> str:
    """One snapshot: its cause, the paths that it changed, and what it leaves out."""
    return _json(call, showing.show(call.ctx, id))


def diff(call: Call, id: str) -> str:
    """A snapshot's own change, as a unified diff."""
    page = diffs.diff(call.ctx, id, own=True, max_chars=call.budget * 9 // 10)
    if not page["next_cursor"]:
        return page["patch"]
    return (
        f"{page['patch']}\n[Cut to fit. All {count(page['file_count'], 'path')}, in pages: "
        f'time_machine_diff(snapshot_id="{page["from_id"]}", compare_to_id="{page["to_id"]}")]\n'
    )


def file(call: Call, id: str, path: str) -> Content:
    """A file as it was at a snapshot. Ignored, excluded and credential files are not served."""
    data = showing.file_bytes(call.ctx, id, path, for_model=True)
    guessed = _file_types().guess_type(f"/{path}")[0] or ""
    if b"\0" not in data:
        try:
            # Some source files share an extension with a media type.
            textual = guessed.startswith("text/") or guessed.endswith(("json", "xml"))
            return Content(data.decode(), guessed if textual else "text/plain")
        except UnicodeDecodeError:
            pass
    return Content(data, guessed or "application/octet-stream")


def session_export(call: Call, session: str) -> str:
    """What one agent session did, as Markdown."""
    return export(call.ctx, session=session)["markdown"]


def _list_page(call: Call, cursor: str | None) -> tuple[list[types.Resource], str | None]:
    try:
        page = listing.list_snapshots(call.ctx, limit=_LISTED, cursor=cursor, max_changes=0)
    except TimeMachineError as error:
        if cursor and isinstance(error, BadInput):
            raise
        # Clients list resources as they connect, and some drop a server that fails then.
        return [], None
    listed = [
        types.Resource(
            uri=uris.snapshot(each["id"]),
            name=each["id"],
            description=f"{each['time']} {text.headline(each)}",
            mime_type=_JSON,
        )
        for each in page["snapshots"]
    ]
    return listed, page["next_cursor"]


def _complete_id(call: Call, typed: str, filled: Mapping[str, str]) -> list[str]:
    return names.complete_ids(call.ctx, typed)


def _complete_path(call: Call, typed: str, filled: Mapping[str, str]) -> list[str]:
    return names.complete_paths(call.ctx, filled.get("id") or "last", typed)


def _complete_session(call: Call, typed: str, filled: Mapping[str, str]) -> list[str]:
    return [session for session in names.sessions(call.ctx) if session.startswith(typed)]


@cache
def _file_types() -> mimetypes.MimeTypes:
    """Python's own table. The machine's may call a TypeScript file a Qt translation."""
    return mimetypes.MimeTypes()


def _json(call: Call, result: Mapping[str, Any]) -> str:
    return _compact(fitting.fit(result, _no_text, call.budget)[0])


def _compact(result: Mapping[str, Any]) -> str:
    return json.dumps(result, ensure_ascii=False, separators=(",", ":"))


def _no_text(result: Mapping[str, Any]) -> str:
    return ""

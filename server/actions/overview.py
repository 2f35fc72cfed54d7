"""What the timeline interface polls: enough to tell whether anything else must be read again."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.resources.results import MASS_DELETION
from agent_time_machine.resources.wording import iso
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.history.listing import cursor_at
from agent_time_machine.server.actions.recording import keep_recording
from agent_time_machine.server.actions.status import status
from agent_time_machine.store.history import activity
from agent_time_machine.store.model.errors import BadInput, Busy, CannotWrite
from agent_time_machine.store.privacy.calls import public_output
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace

_SPANS = 96
_SESSIONS = 50
_UNDONE = 200
_PROMPT_LENGTH = 120


def overview(ctx: Context) -> dict[str, Any]:
    # Not `catch_up`: at every poll, that would cut a checkout or a running call's work in two.
    if ctx.recorded and not ctx.home.registry.never_scanned(ctx.root):
        with suppress(Busy, CannotWrite):  # If it lasts, the status warns of it.
            keep_recording(ctx)
    version = ctx.version()
    now = status(ctx, measure=False)
    nothing: dict[str, Any] = {"spans": [], "sessions": [], "undone_by": {}}
    summary = nothing if version is None else _activity(ctx.workspace, version)
    return {"version": str(version), "status": now, **summary}


def run_output(ctx: Context, call_id: str) -> str:
    run = ctx.workspace.runs.get(valid_text(call_id))
    if run is None:
        raise BadInput(f"The output of the call {call_id[:40]!r} is not kept.")
    return valid_text(public_output(Privacy(ctx.workspace), run))


@lru_cache(maxsize=4)
def _activity(workspace: Workspace, version: object) -> dict[str, Any]:
    spans = [
        {
            "first": iso(span.first),
            "last": iso(span.last),
            "snapshots": span.snapshots,
            "failures": span.failures,
            "restores": span.restores,
            "mass_deletions": span.mass_deletions,
            "cursor": cursor_at(span.snapshot_seq + 1, span.run_seq + 1),
        }
        for span in activity.spans(workspace, _SPANS, MASS_DELETION)
    ]
    known = Privacy(workspace).fingerprints
    sessions = [
        {
            "agent": valid_text(each.agent),
            "session": valid_text(each.session),
            "snapshots": each.snapshots,
            "prompt": valid_text(known.masked(each.first_prompt)[:_PROMPT_LENGTH]),
            "last": iso(each.last),
        }
        for each in activity.session_summaries(workspace, _SESSIONS)
    ]
    undone_by = workspace.snapshots.undone_by(_UNDONE)
    return {"spans": spans, "sessions": sessions, "undone_by": undone_by}

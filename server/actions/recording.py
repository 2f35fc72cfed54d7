"""Taking snapshots, and deciding what is recorded."""

from __future__ import annotations

import os
import re
import time
from typing import TYPE_CHECKING, TypedDict

from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.wording import iso
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.operations.requests import KeepRecording, Pause, Resume, TakeSnapshot
from agent_time_machine.store.history.times import parse_span
from agent_time_machine.store.home import settings
from agent_time_machine.store.model.errors import BadInput, cannot_write
from agent_time_machine.store.model.progress import Progress

if TYPE_CHECKING:
    from agent_time_machine.resources.models import TakenResult

LONGEST_LABEL = 200
_LONGEST_PAUSE_SECONDS = 366 * 86400


class PauseResult(TypedDict):
    workspace: str
    paused: bool
    was_paused: bool
    until: str | None


def snapshot(
    ctx: Context, label: str | None = None, *, by_person: bool, progress: Progress | None = None
) -> TakenResult:
    if label is not None:
        _check_label(label)
    earlier = ctx.workspace.snapshots.labelled(label) if label and ctx.recorded else None
    snapshot_id, created, gaps, gap_count, unsaved_count = ctx.ask(
        TakeSnapshot(label=label, pinned=by_person), progress
    )
    warnings = []
    if label and earlier and earlier.id != snapshot_id:
        moved = ctx.workspace.snapshots.labelled(label) != earlier
        warnings.append(
            f"That label meant {earlier.id} until now. Use its id to reach that state."
            if moved
            else f"That label still means {earlier.id}, where a person put it."
        )
    if ctx.home.registry.never_scanned(ctx.root):
        warnings.append(
            f"{ctx.root} is never scanned: only paths that an agent's calls name are saved. "
            "To record a project, run this inside it."
        )
    return {
        "workspace": ctx.root_text,
        "id": snapshot_id,
        "created": created,
        "gaps": [*gaps],
        "gap_count": gap_count,
        "unsaved_count": unsaved_count,
        "warnings": warnings,
    }


def keep_recording(ctx: Context) -> bool:
    """Records changes with no hook. Call it every few seconds, until it says a recorder does."""
    return not ctx.pulled and ctx.ask(KeepRecording())


def exclude(ctx: Context, typed: str) -> dict[str, str]:
    path = ctx.path(typed)
    if not path:
        raise BadInput(
            "The whole workspace cannot be excluded.",
            hint="Name a path inside it, or stop recording with `tm pause`.",
        )
    ctx.home.config()  # A file that cannot be read must not be rewritten.
    ctx.home.create()
    pattern = "/" + re.sub(r"[\\*?\[]| $", r"\\\g<0>", os.fsdecode(path))
    try:
        settings.add_exclude(ctx.home.config_file, ctx.root, pattern)
    except OSError as error:
        raise cannot_write(ctx.home.path, error) from error
    return {
        "workspace": ctx.root_text,
        "path": path_text(path),
        "config": str(ctx.home.config_file),
    }


def pause(ctx: Context, span: str | None) -> PauseResult:
    until = end = None
    if span is not None:
        seconds = parse_span(span)
        if not seconds or seconds > _LONGEST_PAUSE_SECONDS:
            raise BadInput(
                f"{span[:80]!r} is not a length of time up to a year.",
                hint='Write one such as "30 min" or 2h, or leave it out and use `tm resume`.',
            )
        end = time.time() + seconds
        until = iso(end)
    was_paused = ctx.ask(Pause(until=end))
    return {"workspace": ctx.root_text, "paused": True, "was_paused": was_paused, "until": until}


def resume(ctx: Context) -> PauseResult:
    root = valid_text(str(ctx.workspace.root))  # A folder with no timeline is refused here.
    was_paused = ctx.ask(Resume())
    return {"workspace": root, "paused": False, "was_paused": was_paused, "until": None}


def stop(ctx: Context) -> dict[str, bool]:
    return {"stopped": ctx.recorder.stop()}


def _check_label(name: str) -> None:
    usable = name.strip() and name.isprintable() and len(name) <= LONGEST_LABEL
    if not usable or name == "last" or name.endswith("^"):
        raise BadInput(
            f"{name[:40]!r} cannot be a label.",
            hint=f'Use one line of up to {LONGEST_LABEL} characters, not "last" or ending in "^".',
        )

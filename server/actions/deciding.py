"""What the timeline interface needs to have a person decide about a plan."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from agent_time_machine.resources import results, text
from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.plan_results import readable_parts
from agent_time_machine.resources.wording import iso
from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.review import Subject, content
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model.entries import Change
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.plans import Excerpt, Plan, PlannedHunk, Status, StoredPlan
from agent_time_machine.store.plans.lookup import changed_since, find_plan
from agent_time_machine.store.plans.splitting import can_split, hunks_of
from agent_time_machine.store.privacy.calls import public_title
from agent_time_machine.store.privacy.excerpts import Excerpts
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.text.diffing import changed_spans, in_lines
from agent_time_machine.store.text.lines import Hunk

_NOT_BEGUN = (Status.PREVIEWED, Status.STAGED, Status.STALE)
# A restore's other files can be chosen only whole.
_FILES_SPLIT = 300


def waiting(ctx: Context) -> list[dict[str, Any]]:
    """The plans that a person has still to apply, finish or dismiss."""
    statuses = Status.STAGED, Status.STALE, Status.INTERRUPTED
    found = ctx.workspace.plans.with_status(*statuses) if ctx.recorded else []
    return [_state(ctx, stored) for stored in found]


def state(ctx: Context, plan_id: str) -> dict[str, Any]:
    """All that can change about a plan."""
    return _state(ctx, find_plan(ctx.workspace, plan_id))


def review(ctx: Context, plan_id: str, room: int) -> dict[str, Any]:
    """The plan, its patch, the hunks that can be chosen, and the choices that it was made with."""
    stored = find_plan(ctx.workspace, plan_id)
    request = stored.request or {"operation": "", "arguments": {}}
    asked = request["arguments"]
    patch, cut = plans.short_patch(ctx, stored.id, room)
    parts = [stored.plan, *(part for _, part in stored.plan.elsewhere)]
    kinds = {getattr(warning, "kind", "") for part in parts for warning in part.warnings}
    has_commits = asked.get("git") or Warn.GIT_ADDITIONS_STAY.name in kinds
    has_commits = has_commits and request["operation"] == "Undo" and not asked.get("hunks")
    is_whole_restore = request["operation"] == "Restore" and not asked["paths"]
    return {
        "plan": plans.get(ctx, stored.id),
        "state": _state(ctx, stored),
        "patch": patch,
        "cut": cut,
        "hunks": [*_hunks(ctx, stored.plan, is_undo=request["operation"] in ("Undo", "Redo"))],
        "decides": request["operation"] in ("Undo", "Redo"),
        "force": bool(asked.get("force")),
        # Null where there is no such choice.
        "git": bool(asked.get("git")) if has_commits else None,
        "ignored": asked["ignored"] if is_whole_restore else None,
    }


def hunks_between(ctx: Context, plan_id: str, first: int, last: int) -> list[str]:
    """Of an undo in one file, the hunks between these lines of the new side of that work's diff."""
    stored = find_plan(ctx.workspace, plan_id)
    asked = stored.request["arguments"] if stored.request else {}
    if len(asked.get("ids", ())) != 1 or len(asked["paths"]) != 1:
        raise BadInput("Lines can be chosen only of an undo in one file.", hint="Use its ticks.")
    (id,), (path,), scope = asked["ids"], asked["paths"], asked["scope"]
    subject = Subject(f"{id}^", id) if scope == "call" else Subject(id, scope=scope)
    shown = content(ctx.rooted(), subject, path_text(path), before=False)

    # A prompt's diff leaves out what others wrote meanwhile, so its lines have other numbers.
    @cache
    def compared(oid: bytes) -> tuple[bytes, list[Hunk]]:
        data = found[1] if (found := ctx.workspace.objects.find(oid)) else b""
        return data, in_lines(data, shown, changed_spans(data, shown))

    def is_between(lines: Excerpt | None) -> bool:
        if lines is None:
            return False
        data, differences = compared(lines.oid)
        ends = lines.start, max(lines.start, lines.end - 1)
        top, bottom = (_line_after(differences, data.count(b"\n", 0, end)) + 1 for end in ends)
        # Where the work only removed lines, their place is above the line that follows.
        return bottom >= first and top <= last + (lines.start == lines.end)

    ids = [hunk.id for hunk in stored.plan.hunks if is_between(hunk.removed_lines)]
    ids += [id for clash in stored.plan.clashes if is_between(clash.after) for id in clash.hunks]
    if not ids:
        raise BadInput(
            "Nothing of those lines can be taken back alone.",
            hint="They are undone, or later work needs them. To see which, undo the whole file.",
        )
    return ids


def _line_after(differences: list[Hunk], line: int) -> int:
    """Where a line of the old text is in the new one. Both count from 0."""
    shift = 0
    for hunk in differences:
        if line < hunk.old_end:
            return line + shift if line < hunk.old_start else hunk.new_start
        shift = hunk.new_end - hunk.old_end
    return line + shift


def _state(ctx: Context, stored: StoredPlan) -> dict[str, Any]:
    privacy, plan = Privacy(ctx.workspace), stored.plan
    path = changed_since(ctx.workspace, stored) if stored.status in _NOT_BEGUN else None
    if path is None and stored.status is Status.STALE:
        path = stored.stale_at
    return {
        "id": stored.id,
        "title": public_title(privacy, plan.title, (step.path for step in plan.steps)),
        "time": iso(stored.time),
        "status": Status.STAGED if stored.status is Status.STALE else stored.status,
        "agent": valid_text(stored.asker.agent),
        "session": valid_text(stored.asker.session),
        "stale": None if path is None else _why_stale(privacy, stored, path),
        "can_plan_again": stored.request is not None,
    }


def _why_stale(privacy: Privacy, stored: StoredPlan, path: bytes) -> dict[str, Any]:
    found = privacy.workspace.snapshots.newest(SnapshotQuery(changed=Changed(exactly=[path])))
    by = found if found and found.time > stored.time else None
    return {
        "path": path_text(path),
        "caused_by": by and by.id,
        "cause": by and text.cause(results.snapshot_result(privacy, by, 0)),
    }


def _hunks(ctx: Context, plan: Plan, *, is_undo: bool) -> Iterator[dict[str, Any]]:
    """None of a private file: an id is a hash, against which guesses could be tested."""
    for place, workspace, part in readable_parts(ctx.workspace, plan, ctx.reach):
        if workspace is None:
            continue
        privacy = Privacy(workspace)
        excerpts = Excerpts(privacy, part)
        found = [
            hunk
            for hunk in (part.hunks if is_undo else ())
            if not excerpts.are_private(hunk.path, (hunk.removed_lines, hunk.added_lines))
        ]
        if not is_undo and can_split(part):
            found = [*_of_restore(privacy, part)]
        for hunk in found:
            path = path_text(place.outer(hunk.path))
            yield {
                "id": place.hunk_id(hunk.id),
                "path": path,
                "line": hunk.line,
                "action": hunk.action,
            }


def _of_restore(privacy: Privacy, plan: Plan) -> Iterator[PlannedHunk]:
    timeline = Timeline(privacy.workspace)
    for step in islice((s for s in plan.steps if s.expected and s.wanted), _FILES_SPLIT):
        if not privacy.withholds(Change(step.path, step.expected, step.wanted)):
            yield from (PlannedHunk(h.id, h.path, h.old_line) for h in hunks_of(timeline, step))

"""A stored plan as commands and tools give it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from agent_time_machine.resources import git_changes, results
from agent_time_machine.resources.escaping import path_bytes, path_text, valid_text
from agent_time_machine.resources.hunk_results import clash_results, hunk_results
from agent_time_machine.resources.messages import worded
from agent_time_machine.resources.readers import Command, Reader
from agent_time_machine.resources.wording import iso
from agent_time_machine.store.history import elsewhere
from agent_time_machine.store.model.entries import is_gap, is_ignored
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.paths import decode_path
from agent_time_machine.store.model.places import Place, Reach
from agent_time_machine.store.model.plans import Plan, Status, Step, StoredPlan, only_mode_differs
from agent_time_machine.store.privacy.calls import public_title
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from pathlib import Path

    from agent_time_machine.resources.models import (
        ClashResult,
        ConflictResult,
        GapResult,
        HunkResult,
        PlanResult,
        StepResult,
    )

# Each one costs a search for the last snapshot that has the file.
_MOST_GAPS = 1000
_MOST_INSTALLS = 8
# No other file is a manifest or a lock, so most plans never load the table of those.
_MAY_LIST_PACKAGES = (
    *(".json", ".toml", ".txt", ".lock", ".lockb", "lock.yaml"),
    *("go.mod", "go.sum", "setup.py", "setup.cfg"),
)


def plan_result(
    workspace: Workspace, stored: StoredPlan, reader: Reader, reach: Reach, here: Path
) -> PlanResult:
    """The parts in other workspaces are in the same lists, with paths such as `../B/lib.py`.

    The reader stands in the folder `here`.
    """
    plan, title, gap_count, hunk_count = stored.plan, stored.plan.title, 0, 0
    steps: list[StepResult] = []
    conflicts: list[ConflictResult] = []
    gaps: list[GapResult] = []
    hunks: list[HunkResult] = []
    warnings: list[str] = []
    for place, readable, part in readable_parts(workspace, plan, reach):
        clashes = {}
        if readable is not None:
            privacy = Privacy(readable)
            title = public_title(privacy, title, (step.path for step in part.steps))
            clashes = clash_results(privacy, part, reader)
            for hunk in hunk_results(privacy, part, reader):
                path = path_text(place.outer(path_bytes(hunk["path"])))
                hunks.append(hunk | {"id": place.hunk_id(hunk["id"]), "path": path})
        steps += [_step(step, place) for step in part.steps]
        for row in git_changes.rows(part.git.changes if part.git else ()):
            row["path"] = path_text(place.outer(path_bytes(row["path"])))
            # Two worktrees of one repository both plan what they share.
            steps += [row] * (place.is_here or row not in steps)
        conflicts += [
            conflict_result(place.outer(path), why, reader, clashes.get(path, ()))
            for path, why in part.conflicts
        ]
        gaps += [
            results.gap_result(readable, path, gap) | {"path": path_text(place.outer(path))}
            for path, gap in part.gaps[: _MOST_GAPS - len(gaps)]
        ]
        where = "" if place.is_here else f"In {valid_text(place.root)}: "
        warnings += [where + worded(warning, reader) for warning in part.warnings]
        gap_count, hunk_count = gap_count + len(part.gaps), hunk_count + len(part.hunks)
    writes = [step for step in steps if step["action"] != "delete"]
    deletes = [step for step in steps if step["action"] == "delete"]
    status: Any = "previewed" if stored.status is Status.STALE else stored.status.value
    applied = stored.status is Status.APPLIED
    approve = Command("approve", stored.id).line(reader)
    result: PlanResult = {
        "workspace": results.root_text(workspace),
        "id": stored.id,
        "title": title,
        "time": iso(stored.time),
        "status": status,
        "applied": applied,
        "writes": writes,
        "deletes": deletes,
        "conflicts": conflicts,
        "gaps": gaps,
        "hunks": hunks,
        "write_count": len(writes),
        "delete_count": len(deletes),
        "conflict_count": len(conflicts),
        "gap_count": gap_count,
        "hunk_count": hunk_count,
        "elsewhere": [valid_text(root) for root, part in plan.elsewhere if part.writes],
        "destination": path_text(plan.destination) if plan.destination else None,
        "safety_snapshot": stored.safety or None,
        "snapshot": stored.snapshot or None,
        "warnings": warnings,
        "approve_command": approve if plan.writes and not applied else None,
    }
    if not plan.destination:
        _add_installs(result, workspace.root, reader, here)
    return result | {"is_replay": True} if plan.replay else result


def _add_installs(result: PlanResult, root: Path, reader: Reader, here: Path) -> None:
    changed = {
        decode_path(path_bytes(step["path"])): step["action"] != "delete"
        for step in (*result["writes"], *result["deletes"])
        if step["path"].endswith(_MAY_LIST_PACKAGES)
        if step["kind"] == "file" and step["action"] != "chmod"
    }
    if not changed:
        return
    from agent_time_machine.resources.installing import install_hints

    hints = [*install_hints(root, changed, here)]
    if hints:
        result["install_commands"] = [command for command, _ in hints]
    result["warnings"] += [worded(hint, reader) for _, hint in hints[:_MOST_INSTALLS]]


def readable_parts(
    workspace: Workspace, plan: Plan, reach: Reach
) -> Iterator[tuple[Place, Workspace | None, Plan]]:
    """Each part, this workspace's first, with the timeline that has its content, if in reach."""
    here = str(workspace.root)
    yield Place(here, here), workspace, plan
    for root, part in plan.elsewhere:
        place = Place(root, here)
        with elsewhere.opened(workspace, root) as other:
            yield place, other if place.is_within(reach, part.paths) else None, part


def conflict_result(
    path: bytes, why: Text, reader: Reader = Reader.TERMINAL, clashes: Sequence[ClashResult] = ()
) -> ConflictResult:
    kind = Conflict.OTHER.name if isinstance(why, str) else why.kind
    return {
        "path": path_text(path),
        "kind": kind,
        "reason": worded(why, reader),
        "line": clashes[0]["line"] if clashes else None,
        "caused_by": clashes[0]["caused_by"] if clashes else None,
        "clashes": [*clashes],
    }


def _step(step: Step, place: Place) -> StepResult:
    entry = step.wanted or step.expected
    assert entry is not None
    kind: Any = "file" if is_gap(entry) else entry.kind.value
    note = step.note and step.note.value
    action: Any = "merge" if step.merged else "overwrite"
    if step.wanted is None:
        action = "delete"
    elif step.expected is None:
        action = "create"
    elif only_mode_differs(step):
        action = "chmod"
    return {
        "path": path_text(place.outer(step.path)),
        "kind": kind,
        "action": action,
        "ignored": is_ignored(step.wanted) or is_ignored(step.expected),
        "note": f"moved from {path_text(place.outer(step.moved_from))}"
        if step.moved_from
        else note,
    }

"""A stored plan as commands and tools give it."""

from collections.abc import Sequence
from typing import Any

from agent_time_machine.resources import git_changes, results
from agent_time_machine.resources.escaping import path_text
from agent_time_machine.resources.hunk_results import clash_results, hunk_results
from agent_time_machine.resources.messages import worded
from agent_time_machine.resources.models import ClashResult, ConflictResult, PlanResult, StepResult
from agent_time_machine.resources.readers import Command, Reader
from agent_time_machine.resources.wording import iso
from agent_time_machine.store.model.entries import is_gap, is_ignored
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.plans import Status, Step, StoredPlan, only_mode_differs
from agent_time_machine.store.privacy.calls import public_title
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace

# Each one costs a search for the last snapshot that has the file.
_MOST_GAPS = 1000


def plan_result(workspace: Workspace, stored: StoredPlan, reader: Reader) -> PlanResult:
    plan, privacy = stored.plan, Privacy(workspace)
    clashes = clash_results(privacy, plan)
    writes = [_step(step) for step in plan.steps if step.wanted is not None]
    deletes = [_step(step) for step in plan.steps if step.wanted is None]
    for row in git_changes.rows(plan.git.changes if plan.git else ()):
        (deletes if row["action"] == "delete" else writes).append(row)
    applied = stored.status is Status.APPLIED
    approve = Command("approve", stored.id).line(reader)
    return {
        "workspace": results.root_text(workspace),
        "id": stored.id,
        "title": public_title(privacy, plan.title, (step.path for step in plan.steps)),
        "time": iso(stored.time),
        "status": stored.status.value,
        "applied": applied,
        "writes": writes,
        "deletes": deletes,
        "conflicts": [
            conflict_result(path, why, reader, clashes.get(path, ()))
            for path, why in plan.conflicts
        ],
        "gaps": [results.gap_result(workspace, *gap) for gap in plan.gaps[:_MOST_GAPS]],
        "hunks": hunk_results(privacy, plan, reader),
        "write_count": len(writes),
        "delete_count": len(deletes),
        "conflict_count": len(plan.conflicts),
        "gap_count": len(plan.gaps),
        "hunk_count": len(plan.hunks),
        "destination": path_text(plan.destination) if plan.destination else None,
        "safety_snapshot": stored.safety or None,
        "snapshot": stored.snapshot or None,
        "warnings": [worded(warning, reader) for warning in plan.warnings],
        "approve_command": approve if plan.writes and not applied else None,
    }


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


def _step(step: Step) -> StepResult:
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
        "path": path_text(step.path),
        "kind": kind,
        "action": action,
        "ignored": is_ignored(step.wanted) or is_ignored(step.expected),
        "note": f"moved from {path_text(step.moved_from)}" if step.moved_from else note,
    }

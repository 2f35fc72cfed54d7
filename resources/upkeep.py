"""The results of pruning, forgetting and checking, and how they read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from typing_extensions import TypedDict

from agent_time_machine.resources.escaping import path_text, printable, valid_text
from agent_time_machine.resources.messages import error_text, worded
from agent_time_machine.resources.models import AgentResult
from agent_time_machine.resources.readers import Reader
from agent_time_machine.resources.wording import count, size
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.paths import some_names

if TYPE_CHECKING:
    from agent_time_machine.store.upkeep.checking import Fault
    from agent_time_machine.store.upkeep.losses import Report

_SHOWN = 5


class LossResult(TypedDict):
    workspace: str
    # Past `retention_days` and `keep_last`.
    expired: list[str]
    # Dropped to keep the quota.
    evicted: list[str]
    # Old versions that became gaps to keep the quota, and some of the paths that lost the most.
    evicted_version_count: int
    evicted_paths: list[str]
    # The folder has been gone for all of `retention_days`, so its whole timeline goes.
    erased: bool


class PruneResult(TypedDict):
    applied: bool
    workspaces: list[LossResult]
    snapshot_count: int
    bytes_before: int
    # An estimate, until it is applied.
    bytes_after: int
    quota_bytes: int
    # Whether some workspace could not be pruned. A warning says why.
    failed: bool
    warnings: list[str]


class ForgetResult(TypedDict):
    workspace: str
    # "." for the whole timeline.
    path: str
    applied: bool
    snapshot_count: int
    # The path is on disk, so it is added to `exclude`.
    excluded: bool
    warnings: list[str]


class ProblemResult(TypedDict):
    kind: str
    workspace: str | None
    message: str
    hint: str
    snapshots: list[str]
    paths: list[str]


class DoctorResult(TypedDict):
    ok: bool
    problems: list[ProblemResult]
    # After --repair: the problems that it dealt with, and what it could not bring back.
    repaired: list[ProblemResult]
    gone: list[ProblemResult]
    workspace_count: int
    snapshot_count: int
    object_count: int
    recorder: str
    agents: list[AgentResult]
    warnings: list[str]


def prune_result(report: Report, reader: Reader, *, applied: bool) -> PruneResult:
    warnings = [valid_text(error_text(error, reader)) for error in report.problems]
    if applied and report.after > report.quota:
        warnings.append(worded(Warn.OVER_QUOTA(size(report.after), size(report.quota)), reader))
    return {
        "applied": applied,
        "workspaces": [
            {
                "workspace": valid_text(loss.registration.path),
                "expired": loss.expired,
                "evicted": loss.evicted,
                "evicted_version_count": loss.versions.total(),
                "evicted_paths": [path_text(path) for path, _ in loss.versions.most_common(_SHOWN)],
                "erased": loss.erased,
            }
            for loss in report.losses
        ],
        "snapshot_count": sum(len(one.expired) + len(one.evicted) for one in report.losses),
        "bytes_before": report.before,
        "bytes_after": report.after,
        "quota_bytes": report.quota,
        "failed": bool(report.problems),
        "warnings": warnings,
    }


def loss_lines(result: PruneResult) -> list[str]:
    lines = []
    for loss in result["workspaces"]:
        parts = ["its whole timeline, since the folder is long gone"] if loss["erased"] else []
        if loss["expired"] and not loss["erased"]:
            parts.append(f"{count(len(loss['expired']), 'snapshot')} past retention")
        most = "" if result["applied"] else "up to "
        if versions := loss["evicted_version_count"]:
            names = printable(", ".join(loss["evicted_paths"]))
            parts.append(f"{most}{count(versions, 'old version')} of bulky files, such as {names}")
        if loss["evicted"]:
            parts.append(f"{most}{count(len(loss['evicted']), 'snapshot')} over the quota")
        lines.append(f"  {printable(loss['workspace'])}: {', and '.join(parts)}")
    return ["Erased:" if result["applied"] else "To be erased:", *lines] if lines else []


def space_line(result: PruneResult) -> str:
    before, after = size(result["bytes_before"]), size(result["bytes_after"])
    quota = size(result["quota_bytes"])
    if result["applied"]:
        return f"The home took {before}, and now takes {after} of its {quota}."
    if not result["workspaces"]:
        return f"No snapshot needs to go. The home takes {before} of its {quota}."
    return f"The home takes {before} of its {quota}, and would take about {after}."


def prune_text(result: PruneResult) -> str:
    return "\n".join([*loss_lines(result), space_line(result), *map(printable, result["warnings"])])


def problem(kind: str, message: str, hint: str, workspace: str | None = None) -> ProblemResult:
    return {
        "kind": kind,
        "workspace": workspace and valid_text(workspace),
        "message": valid_text(message),
        "hint": valid_text(hint),
        "snapshots": [],
        "paths": [],
    }


def fault_result(fault: Fault, *, gone: bool = False) -> ProblemResult:
    paths = [*map(path_text, fault.paths)]
    snapshots = f"{count(len(fault.snapshots), 'snapshot')} ({some_names(fault.snapshots)})"
    harm = f", in {snapshots}" if fault.snapshots else ""
    harm += f": {some_names(paths)}" if paths else ""
    message = {
        "registration": "This timeline no longer says which folder it belongs to.",
        "ledger": "The ledger is missing or damaged.",
        "repository": "The git store lacks its own files or folders.",
        "refs": f"Git has a wrong ref, or none, for {snapshots}.",
        "unindexed": f"Nothing can be read of {snapshots}."
        if gone
        else f"The ledger does not list {snapshots}.",
        "bad-copies": f"The git store has {count(fault.number, 'damaged file')}.",
        "lost": f"No sound copy is left of {count(fault.number, 'object')}{harm}.",
        "kept-objects": f"What is kept for git has {count(fault.number, 'damaged file')}.",
        "unfinished-forget": "`tm forget` was cut short, so the content may still be stored.",
    }[fault.kind]
    hint = "Run `tm doctor --repair`."
    if gone:
        hint = "These paths are now gaps, which no restore deletes." if paths else ""
    elif fault.kind == "lost":
        hint = (
            "If you have a backup of the home, copy its objects back. Otherwise `tm doctor "
            "--repair` takes what it can from the workspace, and marks the rest as not saved."
        )
    named: ProblemResult = problem(fault.kind.value, message, hint, fault.place)
    named["snapshots"], named["paths"] = [*fault.snapshots], paths
    return named

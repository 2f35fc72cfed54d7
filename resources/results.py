"""The store's values as the results that commands and tools return."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from agent_time_machine.resources import git_changes
from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.limits import over_limit
from agent_time_machine.resources.wording import iso
from agent_time_machine.store.history.coverage import gaps_in
from agent_time_machine.store.history.elsewhere import footprint
from agent_time_machine.store.history.selection import is_uncertain
from agent_time_machine.store.history.versions import last_saved_in, last_whole
from agent_time_machine.store.ledger.snapshots import ChangeRow
from agent_time_machine.store.model.entries import ROUTINE_GAPS, Entry, Reason
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.timeline import Call, Marker, Run, Snapshot, Standing
from agent_time_machine.store.privacy.calls import public_call, public_snapshot
from agent_time_machine.store.privacy.rule import Privacy, Private
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.shell.verdicts import judged
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.resources.models import (
        ChangeResult,
        GapResult,
        RunResult,
        SnapshotResult,
        SubagentResult,
    )

# From this many files on, a deletion is flagged.
MASS_DELETION = 20
NOT_IN_USE = "this folder is not in use; an agent's next call, or `tm`, starts the watcher"

_WHY_NOT_SAVED = {
    Reason.PENDING: "not scanned yet",
    Reason.UNWALKED: "never scanned: here only the paths that a call names are saved",
    Reason.UNREAD: "large, and not read yet at the time",
    Reason.TOO_LARGE: "larger than max_file_mb",
    Reason.IGNORED_LIMIT: "git-ignored, and over the limit for such files",
    Reason.UNREADABLE: "could not be read",
    Reason.CHANGING: "kept changing while it was read",
    Reason.SPECIAL: "a socket, pipe or device",
    Reason.TOO_DEEP: "nested too deep",
    Reason.TOO_MANY: "past the limit on the number of files",
    Reason.CREDENTIAL: "a credential, and the vault is off or has no key",
    Reason.REGENERABLE: "git-ignored, and a tool can make it again",
    Reason.OVER_BUDGET: "in a build folder, past what a hook saves of one",
    Reason.EXCLUDED: "excluded in config.toml",
    Reason.VERSION_CONTROL: "version control's own data",
    Reason.GIT_DAMAGED: "git's own file is damaged or half written",
    Reason.GIT_OBJECTS_NOT_KEPT: "git has dropped commits that were not kept yet",
    Reason.WORKTREE: "a linked worktree, which has its own timeline",
    Reason.STORE: "the store itself",
    Reason.SHARED_MEMORY: "SQLite's shared memory, which it rebuilds",
    Reason.QUOTA: "the store was at its quota",
    Reason.EVICTED: "this old version was evicted to keep the quota",
    Reason.FORGOTTEN: "erased from the history on request",
    Reason.NOT_BRAIN: "in an agent's home, only memories, skills and the like are saved",
    Reason.NOT_PUSHED: "private, so it stayed on the machine that pushed this timeline",
    Reason.DAMAGED: "its saved copy is damaged",
}
# Each follows "PATH is".
WHY_PRIVATE = {
    Private.CREDENTIAL: "a credential",
    Private.SECRET: "holding a secret from a credential file",
    Private.SETTINGS: "among an agent's settings, which can hold keys",
    Private.EXCLUDED: "excluded in config.toml",
    Private.IGNORED: "git-ignored",
}
_MARKERS = {Marker.PAUSED: "recording paused", Marker.RESUMED: "recording resumed"}


def root_text(workspace: Workspace) -> str:
    return valid_text(str(workspace.root))


def root_gone(workspace: Workspace) -> Text:
    root = root_text(workspace)
    if workspace.home.registry.is_unmounted(workspace.registration):
        return f"{root} is on a disk that is not mounted. Its timeline is kept until it is back."
    if (last := last_whole(workspace)) is None:
        return f"{root} no longer exists."
    return Warn.ROOT_GONE(root, last.id)


def gap_detail(entry: Entry, workspace: Workspace | None = None, path: bytes = b"") -> str:
    """Why a gap, or a sealed file, cannot be shown. Given its place, with the figures."""
    if workspace and (figures := over_limit(workspace, path, entry)):
        return figures
    return _WHY_NOT_SAVED[entry.reason] if entry.reason else "a credential, sealed in the vault"


def with_git_saved(workspace: Workspace, gaps: list[GapResult]) -> list[GapResult]:
    """For the newest state. Of a `.git` whose state is saved, only a little is left out."""
    known = Known.load(workspace) if gaps else None
    saved = {*map(path_text, known.markers)} if known and known.state else set()
    detail = "only its reflogs and caches: git's own state is saved"
    return [
        {**gap, "detail": detail} if gap["path"] in saved and gap["reason"] in ROUTINE_GAPS else gap
        for gap in gaps
    ]


def gap_result(workspace: Workspace | None, path: bytes, entry: Entry) -> GapResult:
    routine = entry.reason in ROUTINE_GAPS
    return {
        "path": path_text(path),
        "reason": (entry.reason or Reason.CREDENTIAL).value,
        "detail": gap_detail(entry, workspace, path),
        "last_saved_in": None if routine or workspace is None else last_saved_in(workspace, path),
    }


def gap_results(
    workspace: Workspace, gaps: list[tuple[bytes, Entry]], most: int = 50
) -> list[GapResult]:
    """The first of them, those that are not routine before the rest."""
    ordered = sorted(gaps, key=lambda gap: gap[1].reason in ROUTINE_GAPS)
    return [gap_result(workspace, path, entry) for path, entry in ordered[:most]]


def state_gaps(
    workspace: Workspace, state: bytes, most: int = 50
) -> tuple[list[GapResult], int, int]:
    """What a state leaves out: the first of them, their number, and that without routine ones."""
    gaps = gaps_in(workspace, state)
    unsaved = sum(gap.reason not in ROUTINE_GAPS for _, gap in gaps)
    return gap_results(workspace, gaps, most), len(gaps), unsaved


def change_result(row: ChangeRow) -> ChangeResult:
    return {
        "path": path_text(row.path),
        "change": cast(Any, row.change),
        "kind": cast(Any, str(row.kind)),
        "ignored": row.ignored,
        "lines_added": row.added,
        "lines_removed": row.removed,
    }


def snapshot_result(
    privacy: Privacy, snapshot: Snapshot, max_changes: int = 200, under: bytes = b""
) -> SnapshotResult:
    """With `under`, the changes at that path come first, so that a cut list still has them."""
    workspace, snapshot = privacy.workspace, public_snapshot(privacy, snapshot)
    snapshots, call = workspace.snapshots, snapshot.call
    totals = snapshots.totals(snapshot)
    rows = snapshots.changes(snapshot, max_changes, under) if totals.changes else []
    if under and len(rows) < min(max_changes, totals.changes):
        rows = list(dict.fromkeys([*rows, *snapshots.changes(snapshot, max_changes)]))[:max_changes]
    call = call and _with_outcome(workspace, call)
    roots, standing = footprint(workspace, snapshot)
    return {
        "id": snapshot.id,
        "time": iso(snapshot.time),
        "cause": cast(Any, snapshot.cause.value),
        "agent": _text(call and call.agent),
        "session": _text(call and call.session),
        "turn": _text(call and call.turn),
        "subagent": _subagent(call),
        "call": _text(call and call.id),
        "tool": _text(call and call.tool),
        "prompt": _text(call and call.prompt),
        "command": _text(call and call.command),
        "exit_status": call.exit_status if call else None,
        "verdict": cast(Any, call.verdict.value) if call and call.verdict else None,
        "is_check": bool(call and call.is_check),
        "labels": [valid_text(label.name) for label in snapshot.labels],
        "title": _text(_title(snapshot)),
        "changes": [change_result(row) for row in rows],
        "change_count": totals.changes,
        "file_count": totals.files,
        "deleted_count": totals.deleted,
        "lines_added": totals.added,
        "lines_removed": totals.removed,
        "mass_deletion": totals.deleted >= MASS_DELETION and not snapshot.git_move,
        "churn": snapshot.ignored_only,
        "uncertain": is_uncertain(workspace, snapshot),
        "partly_protected": bool(call and call.partial),
        "branch": _text(snapshot.position.branch),
        "head": _text(snapshot.position.head),
        "divider": _text(snapshot.git_move),
        "git": git_changes.done(snapshot),
        "undoes": list(snapshot.undoes),
        "undone": standing is Standing.UNDONE,
        "state": cast(Any, standing.value),
        "interrupted": snapshot.interrupted,
        "elsewhere": [*map(valid_text, roots)],
    }


def run_result(privacy: Privacy, run: Run) -> RunResult:
    call = public_call(privacy, judged(run.call, run.output))
    return {
        "id": call.id,
        "time": iso(run.ended or run.started),
        "agent": valid_text(call.agent),
        "session": valid_text(call.session),
        "turn": valid_text(call.turn),
        "subagent": _subagent(call),
        "tool": valid_text(call.tool),
        "prompt": _text(call.prompt),
        "command": _text(call.command),
        "exit_status": call.exit_status,
        "verdict": cast(Any, call.verdict.value) if call.verdict else None,
        "is_check": call.is_check,
        "snapshot": run.snapshot or None,
        "partly_protected": call.partial,
        "elsewhere": [*map(valid_text, call.elsewhere)],
    }


def _with_outcome(workspace: Workspace, call: Call) -> Call:
    """A snapshot may be made before its call has ended. Then only the run knows how that went."""
    settled = call.verdict is not None or (call.exit_status is not None and not call.command)
    run = None if settled else workspace.runs.get(call.id)
    return call.ended_as(judged(run.call, run.output)) if run else judged(call)


def _subagent(call: Call | None) -> SubagentResult | None:
    who = call.subagent if call else None
    return {"id": valid_text(who.id), "name": _text(who.name)} if who else None


def _title(snapshot: Snapshot) -> str | None:
    first = snapshot.seq == 1 and snapshot.call is None
    marked = snapshot.marker and _MARKERS[snapshot.marker]
    return snapshot.title or marked or ("first snapshot" if first else None)


def _text(value: object) -> str | None:
    return valid_text(value) if isinstance(value, str) and value else None

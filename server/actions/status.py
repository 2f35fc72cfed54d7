"""What is protected, here and in the whole home. Asking starts nothing and records nothing."""

from __future__ import annotations

import contextlib
import os
import time
from typing import TYPE_CHECKING

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.resources.results import state_gaps, with_git_saved
from agent_time_machine.resources.wording import iso
from agent_time_machine.server.actions import health, hook_health
from agent_time_machine.server.actions.context import Context
from agent_time_machine.store.git.repository import Repository
from agent_time_machine.store.home import vault_key
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.registry import Registration
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.plans import Status
from agent_time_machine.store.plans.lookup import waiting
from agent_time_machine.store.upkeep.space import workspace_bytes
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.resources.models import (
        StatusResult,
        VaultStatusResult,
        WorkspaceResult,
        WorkspacesResult,
    )


def status(ctx: Context, *, measure: bool = True) -> StatusResult:
    """Without `measure`, the store's size is not added up, and is given as 0."""
    ctx.home.config()  # A broken setting stops all recording, so it is an error here too.
    repository = Repository.at(os.fsencode(ctx.root))
    result: StatusResult = {
        "workspace": ctx.root_text,
        "workspace_id": None,
        "home": valid_text(str(ctx.home.path)),
        "exists": ctx.root.is_dir(),
        "recorded": ctx.recorded,
        "paused": False,
        "branch": (repository.position().branch or None) if repository else None,
        "latest": None,
        "snapshot_count": 0,
        "store_bytes": 0,
        "recorder": ctx.recorder.describe(ctx.root),
        "vault": vault_status(ctx),
        "agents": hook_health.agents(ctx),
        "gaps": [],
        "gap_count": 0,
        "unsaved_count": 0,
        "staged_plans": [],
        "warnings": [],
    }
    if result["recorded"]:
        workspace = ctx.workspace
        pause = workspace.facts.get("paused")
        result["workspace_id"] = workspace.id
        result["paused"] = pause is not None and (pause["until"] or float("inf")) > time.time()
        result["snapshot_count"] = workspace.snapshots.count()
        result["store_bytes"] = (
            workspace_bytes(ctx.home, [workspace.id])[workspace.id] if measure else 0
        )
        result["staged_plans"] = [plan.id for plan in waiting(workspace, Status.STAGED)]
        if latest := workspace.snapshots.latest():
            result["latest"] = latest.id
            gaps = state_gaps(workspace, latest.after)
            result["gaps"], result["gap_count"], result["unsaved_count"] = gaps
            result["gaps"] = with_git_saved(workspace, result["gaps"])
    result["warnings"] = [*health.warnings(ctx, result), *hook_health.warnings(ctx)]
    return result


def vault_status(ctx: Context) -> VaultStatusResult:
    settings = ctx.home.settings_at(ctx.root)
    key = vault_key.key_file(ctx.home, settings)
    exists = os.path.exists(key)
    place = valid_text(str(key)) if exists or not settings.vault_recipients else None
    return {"enabled": settings.vault, "key": place, "key_exists": exists}


def workspaces(ctx: Context) -> WorkspacesResult:
    """The most recently changed first."""
    known = ctx.home.registry.all()
    sizes = workspace_bytes(ctx.home, (registration.id for registration in known))
    found = [_summary(ctx.home, registration, sizes[registration.id]) for registration in known]
    return {"workspaces": [summary for _, summary in sorted(found, key=lambda each: -each[0])]}


def _summary(home: Home, registration: Registration, size: int) -> tuple[float, WorkspaceResult]:
    count, latest = 0, None
    # One damaged ledger must not hide the other timelines. Its own commands report it.
    with contextlib.suppress(Damaged), contextlib.closing(Workspace(home, registration)) as opened:
        count, latest = opened.snapshots.count(), opened.snapshots.latest()
    return latest.time if latest else 0, {
        "id": registration.id,
        "path": valid_text(registration.path),
        "exists": os.path.isdir(registration.path),
        "snapshot_count": count,
        "last_change": iso(latest.time) if latest else None,
        "store_bytes": size,
    }

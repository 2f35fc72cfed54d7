"""Bringing a brain back from a remote. Only a person's command does this."""

from __future__ import annotations

import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agent_time_machine.resources.escaping import path_text
from agent_time_machine.resources.models import PlanResult, StepResult
from agent_time_machine.resources.results import iso
from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.brain import choosing
from agent_time_machine.server.actions.context import Context
from agent_time_machine.store.brain import restoring
from agent_time_machine.store.brain.brain import configured
from agent_time_machine.store.brain.finding import agent_on
from agent_time_machine.store.brain.restoring import Restore
from agent_time_machine.store.ids import new_id
from agent_time_machine.store.plans.draft import some_names
from agent_time_machine.store.remote.remotes import check_address, connect
from agent_time_machine.store.sealing import Key


@contextlib.contextmanager
def prepare(
    ctx: Context,
    remote: str,
    *,
    agent: str | None = None,
    directory: str | None = None,
    identity: str | None = None,
    token_file: str | None = None,
    sessions: bool = False,
    archive: str | None = None,
    at: str | None = None,
) -> Iterator[tuple[Restore, PlanResult]]:
    """The checked download, and its preview."""
    address = check_address(remote)
    token = None if token_file is None else str(choosing.real(token_file))
    key_file = None if identity is None else choosing.real(identity)
    for known in configured(ctx.home):
        if (policy := known.policy).remote == address:
            token = token or policy.token_file
            if key_file is None and policy.identity and Path(policy.identity).exists():
                key_file = Path(policy.identity)
    key = None if key_file is None else Key.load(key_file)
    # Not /tmp where it can be helped: that is often memory, and an archive is large.
    roomy = next(folder for folder in (ctx.home.path, *ctx.home.path.parents) if folder.is_dir())
    scratch = roomy if _is_writable(roomy) else Path(tempfile.gettempdir())
    there = connect(address, token, scratch)
    if agent is None and (profile := agent_on(there, there.branches())):
        agent = profile.agent
    brain = choosing.existing(ctx, agent, directory)
    sessions = sessions or archive is not None
    with restoring.prepared(
        brain, there, key, sessions=sessions, archive=archive, at=at
    ) as restore:
        yield restore, _preview(restore, address)


def apply(ctx: Context, restore: Restore, preview: PlanResult) -> PlanResult:
    """Call this only with a person's approval."""
    result, brain = preview.copy(), restore.brain
    brain.declare()
    with restore.the_rest():
        if restore.plain:
            # The files' content is in this process, so it is the writer for a moment.
            with ctx.link.pool.use(brain.root) as tracker:
                plan_id = tracker.workspace.plans.add(restore.plan(tracker, preview["title"]))
            done = plans.apply(ctx.of(brain.root), plan_id)
            for name in ("id", "safety_snapshot", "snapshot", "gaps"):
                result[name] = done[name]
            result["conflicts"] = [*preview["conflicts"], *done["conflicts"]]
    missed = {one["path"] for one in (*result["conflicts"], *result["gaps"])}
    if not missed:
        restore.adopt()
    result["writes"] = [step for step in preview["writes"] if step["path"] not in missed]
    if restore.aside.exists():
        kept = f"What was replaced and is in no history is in {restore.aside}; delete it when sure."
        result["warnings"] = [*preview["warnings"], kept]
    result["status"], result["applied"] = "applied", True
    return _counted(result)


def _preview(restore: Restore, address: str) -> PlanResult:
    files = restore.plain | restore.sealed
    replaces = {path: write.replaces is not None for path, write in files.items()}
    writes = [_step(*pair) for pair in sorted((replaces | restore.archived).items())]
    conflicts = restore.conflicts | dict.fromkeys(restore.locked, "encrypted: add --identity FILE")
    warnings = []
    if restore.refused:
        warnings.append(f"No part of a brain, so never restored: {some_names(restore.refused)}.")
    if (archive := restore.archive) is not None:
        made = " ".join(archive.manifest.get(key, "?")[:40] for key in ("machine", "snapshot_utc"))
        others = ", ".join(restore.other_archives)
        choice = f" Others, for --archive: {others}." if others else ""
        warnings.append(f"The sessions are those of {archive.branch} ({made}).{choice}")
    return _counted(
        {
            "workspace": str(restore.brain.root),
            "id": new_id(),
            "title": f"restore {restore.brain.profile.agent} from {address}",
            "time": iso(time.time()),
            "status": "previewed",
            "applied": False,
            "writes": writes,
            "deletes": [],
            "conflicts": [{"path": path_text(p), "reason": why} for p, why in conflicts.items()],
            "gaps": [],
            "destination": None,
            "safety_snapshot": None,
            "snapshot": None,
            "warnings": warnings,
            "approve_command": None,
        }
    )


def _counted(plan: Any) -> PlanResult:
    counted: PlanResult = plan | {
        f"{name}_count": len(plan[f"{name}s"]) for name in ("write", "delete", "conflict", "gap")
    }
    return counted


def _step(path: bytes, replaces: bool) -> StepResult:
    return {
        "path": path_text(path),
        "kind": "file",
        "action": "overwrite" if replaces else "create",
        "ignored": False,
        "note": None,
    }


def _is_writable(folder: Path) -> bool:
    try:
        with tempfile.TemporaryFile(dir=folder):
            return True
    except OSError:
        return False

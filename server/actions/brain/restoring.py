"""Bringing a brain back from a remote. Only a person's command does this."""

import contextlib
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from agent_time_machine.resources.escaping import path_text
from agent_time_machine.resources.models import PlanResult, StepResult
from agent_time_machine.resources.plan_results import conflict_result
from agent_time_machine.resources.wording import iso
from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.brain import choosing, this_machine
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.runtime.environment import real_path
from agent_time_machine.store.brain.brain import configured
from agent_time_machine.store.brain.finding import agent_on
from agent_time_machine.store.brain.incoming import Choices, Write
from agent_time_machine.store.brain.restoring import Machine, Restore
from agent_time_machine.store.brain.translation import Translation
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.ids import new_id
from agent_time_machine.store.model.paths import from_folder, some_names
from agent_time_machine.store.remote.remotes import check_address, connect

_KEPT = "Changed only here, so kept: {}. For the backup's version, add --take-theirs PATH."
_NAME_PROJECT = "For memory to follow a project, run this again in it, or with --project OLD=NEW."
_SETTLE = (
    "To settle a conflict, run this again with --keep-mine PATH or --take-theirs PATH. "
    "What is replaced is saved first."
)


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
    keep_mine: Sequence[str] = (),
    take_theirs: Sequence[str] = (),
    projects: Sequence[str] = (),
) -> Iterator[tuple[Restore, PlanResult]]:
    """The checked download, and its preview."""
    address = check_address(remote)
    token = None if token_file is None else str(real_path(token_file))
    key_file = None if identity is None else real_path(identity)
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
    if agent is None and (profile := ctx.home.profiles.get(agent_on(there))):
        agent = profile.agent
    brain = choosing.existing(ctx, agent, directory)
    sessions = sessions or archive is not None
    choices = Choices(
        *([_path(brain.root, one) for one in side] for side in (keep_mine, take_theirs))
    )
    where = this_machine.whereabouts(ctx, projects)
    machine = Machine(this_machine.places(brain), where, partial(this_machine.without_ours, brain))
    restore = Restore(brain, key, choices, machine, key_named=identity is not None)
    with restore.downloaded(there, scratch, sessions=sessions, archive=archive, at=at):
        yield restore, _preview(restore, address)


def apply(ctx: Context, restore: Restore, preview: PlanResult) -> PlanResult:
    """Call this only with a person's approval."""
    restore.brain.declare()
    with restore.brain.lock(restore.brain.files):
        return _apply(ctx, restore, preview)


def _apply(ctx: Context, restore: Restore, preview: PlanResult) -> PlanResult:
    result, brain = preview.copy(), restore.brain
    with restore.writing_sealed_and_sessions():
        if restore.plain:
            # The files' content is in this process, so it is the writer for a moment.
            with ctx.recorder.pool.use(brain.root) as tracker:
                plan_id = tracker.workspace.plans.add(restore.plan(tracker, preview["title"]))
            done = plans.apply(ctx.of(brain.root), plan_id)
            for name in ("id", "safety_snapshot", "snapshot", "gaps"):
                result[name] = done[name]
            result["conflicts"] = [*preview["conflicts"], *done["conflicts"]]
    missed = {one["path"] for one in (*result["conflicts"], *result["gaps"])}
    restore.adopt(missed)
    for steps in ("writes", "deletes"):
        result[steps] = [step for step in preview[steps] if step["path"] not in missed]
    result["warnings"] = [*preview["warnings"]]
    if _has_our_hooks(restore):
        result["warnings"] += this_machine.set_up(brain)
    listed, command = brain.profile.plugins
    if listed in (step["path"] for step in result["writes"]):
        result["warnings"].append(f"Plugins are only listed. To download them, run `{command}`.")
    if restore.aside.exists():
        kept = f"What was replaced and is in no history is in {restore.aside}; delete it when sure."
        result["warnings"].append(kept)
    result["status"], result["applied"] = "applied", True
    return _counted(result)


def _preview(restore: Restore, address: str) -> PlanResult:
    files, conflicts = restore.files, restore.conflicts
    steps = [_file_step(path, write) for path, write in files.writes.items()]
    steps += [
        _step(path, "overwrite" if old else "create") for path, old in restore.archived.items()
    ]
    steps.sort(key=lambda step: step["path"])
    warnings = [
        text.format(some_names(found))
        for found, text in (
            (files.kept, _KEPT),
            (files.superseded, "The next backup replaces another machine's version of {}."),
            (files.excluded, "Excluded on this machine, so left alone: {}."),
            ([*conflicts], _SETTLE),
            (restore.refused, "No part of a brain, so never restored: {}."),
        )
        if found
    ]
    warnings += _project_warnings(restore.translation)
    if _has_our_hooks(restore):
        warnings.append("The settings name tm, so it is set up for this machine, as by `tm setup`.")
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
            "writes": [step for step in steps if step["action"] != "delete"],
            "deletes": [step for step in steps if step["action"] == "delete"],
            "conflicts": [conflict_result(path, why) for path, why in conflicts.items()],
            "gaps": [],
            "hunks": [],
            "elsewhere": [],
            "destination": None,
            "safety_snapshot": None,
            "snapshot": None,
            "warnings": warnings,
            "approve_command": None,
        }
    )


def _has_our_hooks(restore: Restore) -> bool:
    """Or had, where a merge has taken them out. A deletion from another machine is respected."""
    return any(
        data and this_machine.without_ours(restore.brain, path, data) != data
        for path, write in restore.sealed.items()
        for data in (write.data, write.replaces if path in restore.files.stripped else None)
    )


def _project_warnings(translation: Translation) -> Iterator[str]:
    for folder, path in translation.followed.items():
        if path:
            yield f"The project {translation.shown(folder)} is at {path} here. Its memory follows."
    if lost := ", ".join(map(translation.shown, translation.lost)):
        yield f"Not found on this machine: {lost}. {_NAME_PROJECT}"
    for folder in translation.doubled:
        yield (
            f"The memory of {translation.shown(folder)} stays in its own folder: the backup has "
            "another for where that project is here."
        )


def _counted(plan: Any) -> PlanResult:
    counted: PlanResult = plan | {
        f"{name}_count": len(plan[f"{name}s"])
        for name in ("write", "delete", "conflict", "gap", "hunk")
    }
    return counted


def _file_step(path: bytes, write: Write) -> StepResult:
    if write.data is None:
        return _step(path, "delete", write.note)
    action = "create" if write.replaces is None else "merge" if write.merged else "overwrite"
    return _step(path, action, write.note)


def _step(path: bytes, action: Any, note: str = "") -> StepResult:
    return {
        "path": path_text(path),
        "kind": "file",
        "action": action,
        "ignored": False,
        "note": note or None,
    }


def _path(root: Path, typed: str) -> bytes:
    """The path relative to the agent's home. The home itself is the empty path."""
    if not typed:
        raise BadInput("A path is empty.", hint="Name a file, or `.` for every conflict.")
    path = from_folder(str(root / os.path.expanduser(typed)), str(root))
    return b"" if path == "." else os.fsencode(path)


def _is_writable(folder: Path) -> bool:
    try:
        with tempfile.TemporaryFile(dir=folder):
            return True
    except OSError:
        return False

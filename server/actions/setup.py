"""Installing into agents, and taking everything out again."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.resources.setup_models import FileResult, FirstSnapshotResult, InstallResult
from agent_time_machine.server.actions import recording
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.agents import agents
from agent_time_machine.server.agents.base.agent import Agent
from agent_time_machine.server.agents.base.events import Event, EventKind
from agent_time_machine.server.agents.base.scope import FOLDER, Scope, names_hook
from agent_time_machine.server.events.routing import Router
from agent_time_machine.server.runtime import address
from agent_time_machine.server.setup import installing, manifest
from agent_time_machine.server.setup.installing import FileChange, InstallPlan
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.platform import durable
from agent_time_machine.store.upkeep.space import workspace_bytes

# A home may be a folder that holds other things too, so only these are ever erased from it.
_HOME_ENTRIES = """
    workspaces pulled brains scanner usage reserve http-token config.toml registry.lock upkeep.lock
    forking agent-homes vault.json vault.lock tmp_obj_* format
"""
# People have folders of these names too, so only what we name in them is erased.
_OBJECT_FOLDERS = ("shared", "repositories")
_ID = "[0-9a-f]" * 16
_OBJECT_ENTRIES = (_ID, f"{_ID}-sha256", "erased_*", "stopped")


def plan_setup(
    ctx: Context,
    names: Sequence[str],
    *,
    project: bool,
    removing: bool,
    profile: str | None = None,
    private: bool = False,
) -> list[InstallPlan]:
    """No `names` means the agents that the user has, or in a removal, those that are set up."""
    chosen = [agents()[name] for name in dict.fromkeys(names)]
    for agent in chosen:
        if project and agent.no_project:
            raise BadInput(agent.no_project, hint="Leave out --project.")
    if project and (ctx.home.registry.never_scanned(ctx.root) or not ctx.root.is_dir()):
        raise BadInput(
            f"{ctx.root} is not a project.",
            hint="Run this inside one, or leave out --project to install for every project.",
        )
    scope = Scope(ctx.home, ctx.root if project else None, os.environ)
    chosen = chosen or [one for one in _agents_for(scope) if removing or _is_present(one, scope)]
    if not chosen:
        raise BadInput(
            "No coding agent was found on this machine.",
            hint=f"Name yours, as in `tm setup codex`. These are known: {', '.join(agents())}.",
        )
    plans = []
    for agent in chosen:
        own = agent.profile_scope(scope, profile, private) if agent.profile_scope else scope
        plans.append(installing.make_plan(own, agent.name, removing=removing))
    return [plan for plan in plans if names or not removing or _is_installed(plan)]


def _agents_for(scope: Scope) -> list[Agent]:
    return [agent for agent in agents().values() if not (scope.project and agent.no_project)]


def _is_present(agent: Agent, scope: Scope) -> bool:
    folders = (agent.setup(one).folder for one in (scope._replace(project=None), scope))
    programs = (shutil.which(name, path=os.environ.get("PATH", "")) for name in agent.programs)
    return any(map(os.path.isdir, folders)) or any(programs)


def plan_uninstall(ctx: Context) -> list[InstallPlan]:
    places = [
        (one.agent, Scope(ctx.home, Path(one.project) if one.project else None, one.environment))
        for one in manifest.read(ctx.home.path)
        if one.agent in agents()
    ]
    # The list of installations may be lost, and omits those with a private home. So look around.
    user = Scope(ctx.home, None, os.environ)
    for scope in (user, user._replace(project=ctx.root)):
        places += [(agent.name, scope) for agent in _agents_for(scope)]
    places += [
        (name, one) for name, agent in agents().items() for one in agent.profile_scopes(user)
    ]
    plans: list[InstallPlan] = []
    seen: set[Path] = set()
    for agent, scope in places:
        plan = installing.make_plan(scope, agent, removing=True)
        paths = {change.path for change in plan.files}
        if _is_installed(plan) and not paths <= seen:
            plans.append(plan)
            seen |= paths
    return plans


def carry_out(plans: Iterable[InstallPlan]) -> list[InstallPlan]:
    return [installing.carry_out(plan) for plan in plans]


def changes_files(plans: Iterable[InstallPlan]) -> bool:
    return any(change.before != change.after for plan in plans for change in plan.files)


def is_project(ctx: Context) -> bool:
    """Whether this folder should be recorded without being asked for by name."""
    root, registry = ctx.root, ctx.home.registry
    if registry.enclosing(root):
        return True
    unsuited = registry.never_scanned(root) or root == Path(tempfile.gettempdir()).resolve()
    if unsuited or not root.is_dir() or root.is_relative_to(ctx.home.path):
        return False
    in_agent_home = Router(ctx.home, Event(EventKind.START, "", str(root), "")).in_agent_home(
        str(root)
    )
    return not in_agent_home and not any(root.glob("*/.git"))


def first_snapshot(ctx: Context, progress: Progress | None) -> FirstSnapshotResult:
    taken = recording.snapshot(ctx, by_person=True, progress=progress)
    (size,) = workspace_bytes(ctx.home, [ctx.workspace.id]).values()
    return {**taken, "store_bytes": size}


def clear_home(ctx: Context, *, purge: bool) -> list[str]:
    """End the recorder and remove what hooks need. Returns warnings."""
    home = ctx.home.path
    if not (home / "format").exists():
        return []
    recording.stop(ctx)
    with contextlib.suppress(OSError):  # A long home's socket has a folder elsewhere.
        address.socket_path(home).unlink(missing_ok=True)
        address.socket_path(home).parent.rmdir()
    history = [f"{folder}/{entry}" for folder in _OBJECT_FOLDERS for entry in _OBJECT_ENTRIES]
    history += _HOME_ENTRIES.split()
    for pattern in (FOLDER, address.run_folder(home).name, *history * purge):
        for path in home.glob(pattern):
            if path.is_dir() and not path.is_symlink():
                durable.remove_tree(path)
            else:
                path.unlink()
    if not purge:
        return []
    for folder in _OBJECT_FOLDERS:
        with contextlib.suppress(OSError):
            (home / folder).rmdir()
    if left := sorted(os.listdir(home)):
        return [valid_text(f"{home} stays, since it also holds {', '.join(left[:5])}.")]
    home.rmdir()
    return []


def install_results(plans: Iterable[InstallPlan]) -> list[InstallResult]:
    return [
        {
            "agent": plan.agent,
            "project": valid_text(str(plan.scope.project)) if plan.scope.project else None,
            "files": [*map(_file_result, plan.files)],
            "steps": [] if plan.removing else [*plan.setup.steps],
        }
        for plan in plans
    ]


def _is_installed(plan: InstallPlan) -> bool:
    # A broken file counts only if we may have written in it.
    return bool(plan.record.time) or any(
        change.before != change.after or (change.problem and names_hook(change.before))
        for change in plan.files
    )


def _file_result(change: FileChange) -> FileResult:
    result: FileResult = {
        "path": valid_text(str(change.path)),
        "what": change.what,
        "change": "none",
        "problem": valid_text(change.problem) or None,
    }
    if change.before != change.after and not change.problem:
        gone, new = change.after is None, change.before is None
        result["change"] = "delete" if gone else "create" if new else "edit"
    return result

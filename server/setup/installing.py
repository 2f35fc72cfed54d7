"""The plan of an installation or a removal, and carrying it out."""

import contextlib
import os
import re
import shutil
import stat
import time
from codecs import BOM_UTF8
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.server.agents import agents
from agent_time_machine.server.agents.base.scope import (
    PluginFolder,
    Scope,
    Setup,
    names_hook,
    python,
)
from agent_time_machine.server.events import hook_status
from agent_time_machine.server.runtime.upgrading import install_hook_script
from agent_time_machine.server.setup import formatting, manifest
from agent_time_machine.server.setup.edits import Edit, edits_for
from agent_time_machine.server.setup.manifest import Installation
from agent_time_machine.store.platform import durable


class FileChange(NamedTuple):
    path: Path
    what: str
    # None where there is no file.
    before: bytes | None
    after: bytes | None
    # Why the file is left alone.
    problem: str = ""


class InstallPlan(NamedTuple):
    """The changes that install or remove one agent in one scope."""

    agent: str
    scope: Scope
    removing: bool
    files: list[FileChange]
    record: Installation
    setup: Setup


def make_plan(scope: Scope, agent: str, *, removing: bool) -> InstallPlan:
    setup, project = agents()[agent].setup(scope), str(scope.project or "")
    environment = {
        k: v for k, v in scope.environment.items() if k in agents()[agent].settings_variables
    }
    record = Installation(agent, project, 0, python(), environment, {}, [])
    record = next((one for one in manifest.read(scope.home.path) if _same(one, record)), record)
    by_file: dict[Path, list[Edit]] = {}
    for edit in edits_for(setup, scope.home.path):
        by_file.setdefault(edit.path, []).append(edit)
    files = [_change(path, edits, record, removing) for path, edits in by_file.items()]
    return InstallPlan(agent, scope, removing, files, record, setup)


def carry_out(plan: InstallPlan) -> InstallPlan:
    """The files are read again: an agent may have written one while the person was deciding."""
    home = plan.scope.home
    if not plan.removing:
        home.create()
        install_hook_script(home)
    plan = make_plan(plan.scope, plan.agent, removing=plan.removing)
    record, files = plan.record, []
    for change in plan.files:
        try:
            if not change.problem and change.after != change.before:
                _write(change, record.folders)
                record = record._replace(time=time.time())
        except OSError as error:
            change = change._replace(problem=f"it cannot be written: {error.strerror}")
        files.append(change)
    known = manifest.read(home.path)
    # Other variables can lead to the very same files.
    paths = {str(change.path) for change in files}
    others = [one for one in known if not _same(one, record) and paths.isdisjoint(one.hooked)]
    failed = [change for change in files if change.problem]
    if not plan.removing and len(failed) < len(files):
        step = " ".join(plan.setup.steps[:1])
        hooked = [str(one.path) for one in files if names_hook(one.after) and not one.problem]
        overriding = [*map(str, plan.setup.overriding)]
        record = record._replace(python=python(), step=step, hooked=hooked, overriding=overriding)
        manifest.write(home.path, [*others, record])
    elif plan.removing and not any(map(_may_hold_ours, failed)):
        for entry in plan.setup.entries:
            if isinstance(entry, PluginFolder) and not entry.path.is_symlink():
                _remove_leftovers(entry.path)
        for folder in sorted(record.folders, reverse=True):
            with contextlib.suppress(OSError):  # Others have put things in it since.
                os.rmdir(folder)
        if all(one.agent != plan.agent for one in others):
            hook_status.forget(home.path, plan.agent)
        if others != known:
            manifest.write(home.path, others)
    return plan._replace(files=files)


def _may_hold_ours(change: FileChange) -> bool:
    """A file that was broken before the setup must not keep the rest from being cleared up."""
    if change.before is None:
        return True
    content = change.before.replace(b"\0", b"")  # It may have been saved as UTF-16 since.
    return names_hook(content) or re.search(rb"agent.time.machine", content) is not None


def _remove_leftovers(plugin: Path) -> None:
    """Python's caches, and the folders that then hold nothing."""
    for folder, _, _ in os.walk(plugin, topdown=False):
        if os.path.basename(folder) == "__pycache__":
            shutil.rmtree(folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _same(one: Installation, other: Installation) -> bool:
    same_scope = one.project == other.project and one.environment == other.environment
    return one.agent == other.agent and same_scope


def _change(path: Path, edits: list[Edit], record: Installation, removing: bool) -> FileChange:
    change = FileChange(path, " and ".join(edit.what for edit in edits), None, None)
    try:
        before = _read(path)
        change = change._replace(before=before, after=before)
        old = text = (before or b"").decode("utf-8-sig")
        if removing:
            text = _without(edits, old)
            if found := record.traces.get(str(path)):
                text = formatting.apply(found, text)
        else:
            for edit in edits:
                text = edit.add(text)
            if before is not None and _without(edits, old) == old:
                record.traces[str(path)] = formatting.diff(old, _without(edits, text))
        if text == old:
            return change
        if before is not None and not os.access(path, os.W_OK):
            raise ValueError("it is read-only")
        blank = any("".join(text.split()) in ("", edit.blank) for edit in edits)
        if blank and str(path) not in record.traces and not path.is_symlink():
            return change._replace(after=None)
        has_bom = (before or b"").startswith(BOM_UTF8)
        return change._replace(after=text.encode("utf-8-sig" if has_bom else "utf-8"))
    except UnicodeError:
        return change._replace(problem="it, or a path that goes into it, is not UTF-8")
    except ValueError as error:
        return change._replace(problem=str(error))
    except OSError as error:
        return change._replace(problem=f"it cannot be read: {error.strerror}")


def _without(edits: list[Edit], text: str) -> str:
    for edit in edits:
        text = edit.remove(text)
    return text


def _read(path: Path) -> bytes | None:
    if path.exists() and not path.is_file():
        raise ValueError("it is not a file")
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _write(change: FileChange, made: list[str]) -> None:
    if change.after is None:
        change.path.unlink()
        return
    # Settings are often links into a repository of dotfiles.
    path = Path(os.path.realpath(change.path))
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir()
            made.append(str(folder))
    mode = None if change.before is None else stat.S_IMODE(path.stat().st_mode)
    durable.replace(path, change.after)
    if mode is not None:
        path.chmod(mode)

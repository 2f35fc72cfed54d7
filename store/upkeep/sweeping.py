"""Clearing away what killed processes left. Needs `upkeep_lock`."""

import contextlib
import os
import shutil
import time
from pathlib import Path

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.registry import RECORD
from agent_time_machine.store.objects.refs import Refs
from agent_time_machine.store.platform import durable
from agent_time_machine.store.recording.survey import INCOMING
from agent_time_machine.store.upkeep.inventory import fan_out_folders
from agent_time_machine.store.upkeep.locks import writer_lock
from agent_time_machine.store.workspace import STORE, Workspace

# Some files are written under no lock that we could take. At this age, their writer is gone.
_ABANDONED_SECONDS = 3600
_ERASED = "erased_"


def sweep_workspace(workspace: Workspace) -> None:
    database = workspace.objects
    with writer_lock(workspace):
        fan_out = fan_out_folders(database)
        for folder in (str(database.path), str(database.pack_folder), *fan_out):
            for path in _temporaries(folder):
                path.unlink(missing_ok=True)
        for folder in fan_out:
            with contextlib.suppress(OSError):
                os.rmdir(folder)
    for path in (*_temporaries(workspace.folder), workspace.folder / INCOMING):
        _remove_if_abandoned(path)


def sweep_home(home: Home) -> None:
    workspaces = home.registry.folder
    for path in (*_temporaries(home.path), *_temporaries(workspaces)):
        _remove_if_abandoned(path)
    for folder in workspaces.glob(f"{_ERASED}*"):
        shutil.rmtree(folder)
    for folder in workspaces.glob("?" * 16):
        if is_half_made(folder):
            _remove_if_abandoned(folder)


def is_half_made(folder: Path) -> bool:
    """A timeline's folder whose creation was cut short, so that nothing was ever recorded in it."""
    return not (folder / RECORD).exists() and not Refs(folder / STORE).all()


def erase_workspace(workspace: Workspace) -> None:
    """The timeline is gone once its folder is renamed. A sweep deletes what a crash leaves."""
    folder = workspace.folder
    doomed = folder.with_name(_ERASED + folder.name)
    with writer_lock(workspace):
        folder.rename(doomed)
    durable.sync(folder.parent)
    shutil.rmtree(doomed)


def _temporaries(folder: str | Path) -> list[Path]:
    return [*Path(folder).glob(f"{durable.TEMPORARY_PREFIX}*")]


def _remove_if_abandoned(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        touched = max(one.lstat().st_mtime for one in (path, *path.glob("*")))
        if time.time() - touched > _ABANDONED_SECONDS:
            shutil.rmtree(path) if path.is_dir() else path.unlink()

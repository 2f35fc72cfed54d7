"""Clearing away what killed processes left. Needs `upkeep_lock`."""

import contextlib
import os
import time
from pathlib import Path

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.registry import RECORD, STORE
from agent_time_machine.store.objects import shared_packs
from agent_time_machine.store.objects.refs import Refs
from agent_time_machine.store.objects.shared_packs import SharedPacks
from agent_time_machine.store.platform import durable, open_files
from agent_time_machine.store.recording import reader_claims
from agent_time_machine.store.recording.survey import INCOMING
from agent_time_machine.store.upkeep.inventory import fan_out_folders
from agent_time_machine.store.upkeep.locks import LOCK_TIMEOUT_SECONDS, writer_lock, writers_stopped
from agent_time_machine.store.workspace import Workspace

# Some files are written under no lock that we could take. At this age, their writer is gone.
_ABANDONED_SECONDS = 3600
_ERASED = "erased_"


def sweep_workspace(workspace: Workspace) -> None:
    database = workspace.objects
    with writer_lock(workspace):
        fan_out = fan_out_folders(database)
        for folder in (str(database.path), str(database.own_pack_folder), *fan_out):
            for path in _temporaries(folder):
                path.unlink(missing_ok=True)
        for folder in fan_out:
            with contextlib.suppress(OSError):
                os.rmdir(folder)
    if (shared := database.find_shared()) and _temporaries(shared.pack_folder, shared.path):
        with writers_stopped(workspace):
            for path in _temporaries(shared.pack_folder, shared.path):
                path.unlink(missing_ok=True)
    reader_claims.clear_abandoned(workspace)
    for path in (*_temporaries(workspace.folder), workspace.folder / INCOMING):
        _remove_if_abandoned(path)


def sweep_home(home: Home) -> None:
    workspaces = home.registry.folder
    for path in (*_temporaries(home.path), *_temporaries(workspaces)):
        _remove_if_abandoned(path)
    for folder in workspaces.glob(f"{_ERASED}*"):
        durable.remove_tree(folder)
    for folder in workspaces.glob("?" * 16):
        if is_half_made(folder):
            _remove_if_abandoned(folder)
    sweep_shared(home)


def sweep_shared(home: Home) -> None:
    """Delete the shared packs whose last member is gone."""
    for shared in SharedPacks.all(home.path):
        if not shared.members():
            with contextlib.ExitStack() as locks:
                locks.enter_context(shared.exclusively(LOCK_TIMEOUT_SECONDS))
                if not shared.members():
                    doomed = shared.path.with_name(_ERASED + os.urandom(8).hex())
                    open_files.rename_locked(shared.path, doomed, locks)
    for folder in (home.path / shared_packs.FOLDER).glob(f"{_ERASED}*"):
        durable.remove_tree(folder)


def is_half_made(folder: Path) -> bool:
    """A timeline's folder whose creation was cut short, so that nothing was ever recorded in it."""
    return not (folder / RECORD).exists() and not Refs(folder / STORE).all()


def erase_workspace(workspace: Workspace) -> None:
    """The timeline is gone once its folder is renamed. A sweep deletes what a crash leaves."""
    folder = workspace.folder
    doomed = folder.with_name(_ERASED + folder.name)
    with contextlib.ExitStack() as locks:
        locks.enter_context(writer_lock(workspace))
        if shared := workspace.objects.find_shared():
            shared.enlist(workspace.id)  # Listed and gone: its objects have yet to be erased.
        workspace.close()
        open_files.rename_locked(folder, doomed, locks)
    durable.sync(folder.parent)
    durable.remove_tree(doomed)


def _temporaries(*folders: str | Path) -> list[Path]:
    return [path for one in folders for path in Path(one).glob(f"{durable.TEMPORARY_PREFIX}*")]


def _remove_if_abandoned(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        touched = max(one.lstat().st_mtime for one in (path, *path.glob("*")))
        if time.time() - touched > _ABANDONED_SECONDS:
            durable.remove_tree(path) if path.is_dir() else path.unlink()

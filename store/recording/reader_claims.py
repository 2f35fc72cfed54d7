"""Which process reads what. A claim is a file lock, so it dies with its reader."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.workspace import Workspace

# The claim of the one reader that nobody waits for. Any other is for some open files.
BACKGROUND = "background"
_FOLDER = "reading"


@contextlib.contextmanager
def claimed(workspace: Workspace, name: str) -> Iterator[Path]:
    """Gives the name for a scratch folder, which goes with the claim. Raises `Busy`."""
    (folder := workspace.folder / _FOLDER).mkdir(0o700, exist_ok=True)
    with file_lock(lock := folder / f"{name}.lock", 0):
        shutil.rmtree(folder / name, ignore_errors=True)
        try:
            yield folder / name
        finally:
            shutil.rmtree(folder / name, ignore_errors=True)
            if name != BACKGROUND:
                lock.unlink(missing_ok=True)


def is_claimed(workspace: Workspace, name: str) -> bool:
    try:
        with claimed(workspace, name):
            return False
    except Busy:
        return True


def held(workspace: Workspace) -> set[str]:
    """The claims of the readers that have files open. What killed readers left is deleted."""
    names = {path.stem for path in (workspace.folder / _FOLDER).glob("*")} - {BACKGROUND}
    return {name for name in names if is_claimed(workspace, name)}


def clear_abandoned(workspace: Workspace) -> None:
    held(workspace)

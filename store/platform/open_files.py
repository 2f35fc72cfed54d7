"""Renaming and deleting what we ourselves have open. Unix allows it, and Windows does not."""

import contextlib
import os
from pathlib import Path

from agent_time_machine.store.platform.system import MOVES_OPEN_FILES


def rename_locked(folder: Path, new: Path, locks: contextlib.ExitStack) -> None:
    """Rename a folder whose lock files, which `locks` holds, lie inside it.

    Windows refuses while anything in it is open. So there the locks go first, and that refusal
    stands in for them.
    """
    if not MOVES_OPEN_FILES:
        locks.close()
    os.rename(folder, new)


def hide(path: str) -> None:
    """Take a scratch file's name away. Call it again once the file is closed."""
    with contextlib.suppress(FileNotFoundError, *[PermissionError] * (not MOVES_OPEN_FILES)):
        os.unlink(path)

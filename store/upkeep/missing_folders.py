"""Telling a deleted workspace from one that was moved or is on an unmounted disk.

In doubt, it counts as not deleted, so that its timeline is kept.
"""

import contextlib
import os
from collections import deque
from pathlib import Path

from agent_time_machine.store.home.registry import Registration, identity
from agent_time_machine.store.platform import mounts

_MAX_SEARCHED = 20_000
_LEVELS_UP = 3


def disk_is_here(known: Registration) -> bool:
    """Whether the same file system that held the folder is mounted where it was."""
    return (
        bool(known.mount)
        and mounts.mount_point(Path(known.path)) == known.mount
        and mounts.file_system_id(known.mount) == known.file_system
    )


def was_moved(known: Registration, user_home: Path) -> bool:
    """Looks for the folder under another name: near where it was, and in the user's home."""
    near = [up for up in Path(known.path).parents[:_LEVELS_UP] if up.is_relative_to(known.mount)]
    todo = deque(str(folder) for folder in (*near, user_home))
    seen = set(todo)
    for _ in range(_MAX_SEARCHED):
        if not todo:
            break
        with contextlib.suppress(OSError), os.scandir(todo.popleft()) as entries:
            for entry in entries:
                if entry.path in seen or not entry.is_dir(follow_symlinks=False):
                    continue
                same_inode = entry.inode() == known.inode
                if same_inode and identity(Path(entry.path)) == (known.inode, known.born_ns):
                    return True
                if not os.path.ismount(entry.path):
                    todo.append(entry.path)
    return False

"""From a path as someone typed it to a path in the workspace."""

import os
import stat
from pathlib import Path

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.platform import fs, spelling

_LONGEST = 4096


def locate(root: Path, base: Path, typed: bytes) -> bytes:
    """Symlinks are never followed: `link` means the link itself, and `link/file` is refused."""
    if not typed and base != root:
        typed = b"."
    if b"\0" in typed or len(typed) > _LONGEST:
        raise BadInput(
            f"That is not a path: it holds a NUL, or is over {_LONGEST} bytes.",
            hint="Name a file or folder in the workspace.",
        )
    top = os.fsencode(root)
    absolute = os.path.normpath(os.path.join(os.fsencode(base), typed))
    path = relative(top, absolute)
    if path is None:
        path = _by_another_name(top, absolute)
    if path is None:
        raise BadInput(
            f"{path_text(typed)} is outside the workspace {root}.",
            hint=Hint.PATH_OUTSIDE(),
        )
    for folder in paths.parents(path):
        if folder and is_link(paths.join(top, folder)):
            raise BadInput(
                f"{path_text(typed)} leads through the symlink {path_text(folder)}.",
                hint=f"Name the real path, or {path_text(folder)} to mean the link itself.",
            )
    return path


def locate_anywhere(root: Path, base: Path, typed: bytes) -> bytes:
    """As `locate`, but a path outside the workspace is given too, as in `../other/file`."""
    top, absolute = os.fsencode(root), os.path.normpath(os.path.join(os.fsencode(base), typed))
    if b"\0" in typed or len(typed) > _LONGEST or relative(top, absolute) is not None:
        return locate(root, base, typed)
    if _by_another_name(top, absolute) is not None:
        return locate(root, base, typed)
    folder, name = os.path.split(absolute)
    return paths.from_folder(os.path.join(spelling.real_path(folder), name), top)


def relative(root: bytes, absolute: bytes) -> bytes | None:
    """The path below `root`, if it is there. Both must be normalised."""
    root, absolute = paths.slashed(root), paths.slashed(absolute)
    prefix = root.rstrip(b"/") + b"/"
    if absolute == root:
        return b""
    return absolute[len(prefix) :] if absolute.startswith(prefix) else None


def is_link(path: str | bytes | Path) -> bool:
    """Unlike `os.path.islink`, it counts a junction."""
    try:
        return stat.S_ISLNK(fs.lstat(path).st_mode)
    except (OSError, ValueError):
        return False


def _by_another_name(root: bytes, absolute: bytes) -> bytes | None:
    """The workspace itself may be reached through a link, as /tmp is on macOS."""
    for folder in reversed([absolute, *paths.parents(paths.slashed(absolute))]):
        if os.path.isabs(folder) and spelling.real_path(folder) == root:
            return relative(folder, absolute)
    return None

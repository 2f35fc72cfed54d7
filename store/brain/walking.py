"""Going through an agent's home folder by folder, so that no link is ever followed."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.platform.folders import OpenFolder

LINK = "a symlink, which is never followed"
UNREADABLE = "could not be read"


class WalkEntry(NamedTuple):
    path: bytes
    # Its folder, which may be closed once the walk moves on.
    folder: OpenFolder
    name: bytes
    status: os.stat_result


def walk(
    root: Path, wanted: Callable[[WalkEntry, bool], bool], left_out: dict[bytes, str]
) -> Iterator[WalkEntry]:
    """The regular files for which `wanted(entry, is_dir)` is true. It also prunes folders."""

    def under(path: bytes, folder: OpenFolder) -> Iterator[WalkEntry]:
        for name in folder.names():
            below = paths.join(path, name)
            try:
                entry = WalkEntry(below, folder, name, folder.status(name))
                mode = entry.status.st_mode
                if stat.S_ISLNK(mode) and wanted(entry, False):
                    left_out[below] = LINK
                elif stat.S_ISREG(mode) and wanted(entry, False):
                    yield entry
                elif stat.S_ISDIR(mode) and wanted(entry, True):
                    with closing(OpenFolder(name, folder)) as inner:
                        yield from under(below, inner)
            except FileNotFoundError:
                continue
            except OSError:
                left_out[below] = UNREADABLE

    try:
        top = OpenFolder(os.path.realpath(os.fsencode(root)))
    except OSError as error:
        raise BadInput(
            f"{root} cannot be read: {error.strerror}. The last backup stays as it is.",
            hint=Hint.RESTORE_LOST_FOLDER(),
        ) from error
    with closing(top):
        yield from under(b"", top)


def top_level_inodes(root: Path) -> set[tuple[int, int]]:
    """Device and inode of each file at the top, where the credentials are, to spot hard links."""
    found = set()
    for path in root.glob("*"):
        with suppress(OSError):
            status = path.stat()
            found.add((status.st_dev, status.st_ino))
    return found

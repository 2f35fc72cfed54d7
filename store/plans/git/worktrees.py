"""Moving a linked worktree's folder, along with the file in which git notes where it is."""

import os

from agent_time_machine.store.git.repository import Repository
from agent_time_machine.store.model.paths import slashed
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.reading import read_or_empty

_POINTER = b"gitdir: "


def can_move(old: bytes, new: bytes, git_dir: bytes) -> bool:
    """Whether one rename does it."""
    found, above = Repository.at(old), new
    if not found or os.path.realpath(found.git_dir) != git_dir or os.path.lexists(new):
        return False
    while not os.path.lexists(above):
        above = os.path.dirname(above)
    return os.path.isdir(above) and os.stat(above).st_dev == os.stat(old).st_dev


def move(old: bytes, new: bytes, git_dir: bytes) -> None:
    """Another part of the plan may have renamed it already, or an attempt that was cut short."""
    if os.path.lexists(old + b"/.git") and not os.path.lexists(new):
        os.makedirs(os.path.dirname(new), exist_ok=True)
        os.rename(old, new)
        durable.sync_all([os.fsdecode(os.path.dirname(one)) for one in (old, new)])
    # With `worktree.useRelativePaths`, the way to its git directory is another from here.
    way = read_or_empty(new + b"/.git").removeprefix(_POINTER).strip()
    if way and os.path.normpath(os.path.join(old, way)) == git_dir and not os.path.isabs(way):
        durable.replace(
            os.fsdecode(new + b"/.git"),
            b"%s%s\n" % (_POINTER, slashed(os.path.relpath(git_dir, new))),
        )

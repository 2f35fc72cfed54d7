"""Taking away what a fork that failed, or was killed, has made.

The person may have worked in a killed one since. So it goes only if all in it is known to be ours.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.forks.worktree import Git
from agent_time_machine.store.git import worktrees
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.registry import identity
from agent_time_machine.store.home.unfinished_forks import Begun
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, alike, is_folder
from agent_time_machine.store.model.errors import BadInput, Damaged, NotRecorded
from agent_time_machine.store.objects import siblings
from agent_time_machine.store.plans.disk import entry_at
from agent_time_machine.store.plans.forking import WRITER
from agent_time_machine.store.platform.folders import OpenFolder

_MOST_NAMED = 3


def checked(ctx: Context, root: Path, killed: Begun) -> Begun | None:
    """None if another folder has taken its place. Raises if it holds anything of the person's."""
    if identity(root) != (killed.inode, killed.born_ns):
        return None if root.exists() and not _is_empty(root) else killed
    found = [*map(paths.path_text, islice(_strangers(ctx, root, killed), _MOST_NAMED))]
    if killed.commit and (root / ".git").exists() and Git(root).has_work_since(killed.commit):
        found.append("commits or staged changes")
    if found:
        raise BadInput(
            f"{root} holds a fork that was cut short, and what that did not write: "
            f"{', '.join(found)}. Nothing was changed.",
            hint="Save what you need and delete the folder, then run this again.",
        )
    return killed


def clear(root: Path, killed: Begun) -> None:
    """The folder itself stays, since a shell may be in it."""
    empty(root, [], None)
    if killed.commit and (checkouts := worktrees.checkouts_of(os.fsencode(killed.source))):
        # `git worktree remove` refuses one that is half made.
        for entry, folder in worktrees.entries(checkouts.common_dir):
            if os.path.realpath(folder) == bytes(root):
                shutil.rmtree(entry)
        if killed.branch:
            Git(Path(killed.source)).remove_unused_branch(killed.branch, killed.commit)


def erase_timeline(home: Home, root: Path) -> None:
    if made := home.registry.find(root):
        shared = siblings.listed_in(home, made.id)
        shutil.rmtree(home.registry.folder / made.id, ignore_errors=True)
        if shared is not None:  # It held nothing of its own, so there is nothing to erase.
            shared.strike_off([made.id])


def empty(root: Path, missing: list[Path], mode: int | None) -> None:
    """Leave the folder as it was found: empty, or not there."""
    for folder, below, _ in os.walk(root):
        for path in (Path(folder, name) for name in below):
            if not path.is_symlink():
                path.chmod(0o700)
    for path in root.iterdir() if root.is_dir() else ():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    if mode is not None:
        root.mkdir(exist_ok=True)  # Git removes a worktree's folder, whoever made it.
        root.chmod(mode)
    for made in missing:
        with contextlib.suppress(FileNotFoundError):
            made.rmdir()


def _is_empty(root: Path) -> bool:
    return root.is_dir() and not any(root.iterdir())


def _strangers(ctx: Context, root: Path, killed: Begun) -> Iterator[bytes]:
    """What is neither the state's, nor git's checkout or the beginning of one of its files."""
    git = Git(Path(killed.source))
    of_git = git.paths_in(killed.commit) if killed.commit else set()

    def saved(path: bytes) -> Entry | None:
        try:
            return ctx.of(Path(killed.source)).workspace.trees.at(bytes.fromhex(killed.state), path)
        except (NotRecorded, Damaged):
            return None

    def is_gits(path: bytes, now: Entry) -> bool:
        where = paths.join(bytes(root), path)
        if now.kind is Kind.LINK:
            return git.checked_out(killed.commit, path) == os.readlink(where)
        with open(where, "rb") as file:
            data, whole = file.read(), git.checked_out(killed.commit, path)
        # Git writes whole blocks. A file that ends elsewhere was shortened by someone.
        return whole == data or (whole.startswith(data) and not len(data) % 4096)

    def among(folder: OpenFolder, above: bytes) -> Iterator[bytes]:
        for name in folder.names():
            path = paths.join(above, name)
            if name.startswith(f".tm-{WRITER}-".encode()):
                continue
            then = saved(path)
            now = entry_at(folder, name, then)
            if now is None or (path == b".git" and killed.commit and now.is_content):
                continue
            if is_folder(now) and (is_folder(then) or path in of_git):
                with contextlib.closing(OpenFolder(name, folder)) as below:
                    yield from among(below, path)
            elif not now.is_content or not (
                _holds_same(now, then) or (path in of_git and is_gits(path, now))
            ):
                yield path

    with contextlib.closing(OpenFolder(bytes(root))) as top:
        yield from among(top, b"")


def _holds_same(now: Entry, then: Entry | None) -> bool:
    """Git's mode for a file may not be the state's yet."""
    return then is not None and alike(now._replace(mode=then.mode), then)

"""What the user's own git repository says, read from its files.

Nothing here writes or runs git. To `position`, `moved_since` and `tracked`, a damaged repository is
one with nothing to say.
"""

from __future__ import annotations

import os
import stat
from typing import Literal

from agent_time_machine.store.git.errors import GitDamaged
from agent_time_machine.store.git.index import staged_paths
from agent_time_machine.store.git.refs import Format, RefStore
from agent_time_machine.store.git.refs_model import HEAD
from agent_time_machine.store.model.paths import slashed
from agent_time_machine.store.model.timeline import Position
from agent_time_machine.store.platform import spelling
from agent_time_machine.store.platform.reading import read_or_empty


def checkout_kind(folder: bytes) -> Literal["main", "submodule", "worktree"] | None:
    """What the `.git` in this folder makes of it, if there is one."""
    git_dir = _git_dir(folder)
    if git_dir is None:
        return None
    if git_dir == os.path.join(folder, b".git"):
        return "main"
    if os.path.exists(git_dir + b"/commondir"):
        return "worktree"
    parents = slashed(git_dir).split(b"/")[:-1]
    if parents[-1:] == [b"worktrees"] and not os.path.exists(git_dir + b"/objects"):
        return "worktree"
    # A repository made with --separate-git-dir has a `.git` file too, but belongs to no other.
    return "submodule" if b"modules" in parents else "main"


class Repository:
    """The repository of one checkout."""

    def __init__(self, git_dir: bytes) -> None:
        self.git_dir = git_dir
        common = read_or_empty(git_dir + b"/commondir").rstrip(b"\r\n").partition(b"\0")[0]
        self.common_dir = spelling.real_path(os.path.join(git_dir, common)) if common else git_dir
        self.refs = RefStore(git_dir, self.common_dir)
        self.index_file = git_dir + b"/index"
        self._tracked: tuple[int | None, dict[bytes, bytes]] = None, {}

    @classmethod
    def at(cls, folder: bytes) -> Repository | None:
        """The repository checked out in exactly this folder."""
        git_dir = _git_dir(folder)
        return None if git_dir is None else cls(git_dir)

    @classmethod
    def of_git_dir(cls, git_dir: bytes) -> Repository:
        """One whose checkout is unknown or gone, such as .git/modules/x or .git/worktrees/x."""
        return cls(git_dir)

    @property
    def hash_size(self) -> int:
        """The bytes in an object id: 20 for SHA-1, 32 for SHA-256."""
        return self._format().hash_size

    @property
    def ref_format(self) -> str:
        """Git's name for its backend: "files" or "reftable"."""
        return self._format().ref_format

    def busy(self) -> bool:
        """Whether git is at work on the checkout, or died while it was."""
        return os.access(self.index_file + b".lock", os.F_OK)

    def position(self) -> Position:
        """Where HEAD stands. A detached one has no branch, and an unborn one no commit."""
        try:
            name, oid, log_end = self.refs.head()
        except GitDamaged:
            return Position()
        branch = b"" if name == HEAD else name.removeprefix(b"refs/heads/")
        return Position(branch.decode(errors="replace"), (oid or b"").decode(), log_end)

    def moved_since(self, old: Position, new: Position) -> str:
        """The switch, pull, merge or rebase that led from `old` to `new`, in words; else ""."""
        # Two branches can be at one commit with a commit and a switch between them:
        # `git checkout -b f` at c0, then `git commit && git checkout main`.
        if not old.head or not new.head or (old.head, old.branch) == (new.head, new.branch):
            return ""
        switch = f"{old.branch or old.head[:7]} → {new.branch or new.head[:7]}"
        if new.log_size <= old.log_size:
            return switch if old.branch != new.branch and old.head != new.head else ""
        try:
            log = self.refs.head_log_between(old.log_size, new.log_size)
        except GitDamaged:
            return ""
        action = ""
        checkouts = []
        for entry in log:
            command = entry.message.partition(b":")[0].partition(b" ")[0]
            if command in (b"pull", b"rebase", b"merge"):
                action = command.decode()
            elif command == b"checkout" and entry.old != entry.new:
                checkouts.append(entry)
        if checkouts and (old.branch != new.branch or not new.branch):
            return switch
        if not action and checkouts and checkouts[0].old != checkouts[-1].new:
            action = "checkout"
        if not action:
            return ""
        return f"{action} on {new.branch or self._rebasing() or old.branch or new.head[:7]}"

    def tracked(self) -> dict[bytes, bytes]:
        """For each folder with tracked files in or below it, its tracked names as b"/a/b/"."""
        try:
            paths = staged_paths(self.git_dir, self.hash_size)
        except GitDamaged:
            return {}
        # Most commands that write the index leave its names as they were.
        if (key := hash(b"\0".join(paths))) != self._tracked[0]:
            self._tracked = key, _names_by_folder(paths)
        return self._tracked[1]

    def _format(self) -> Format:
        try:
            return self.refs.format()
        except GitDamaged:
            return Format()

    def _rebasing(self) -> str:
        """The branch of an unfinished rebase, during which HEAD is detached."""
        for folder in (b"/rebase-merge", b"/rebase-apply"):
            ref = read_or_empty(self.git_dir + folder + b"/head-name").strip()
            if ref.startswith(b"refs/heads/"):
                return ref.removeprefix(b"refs/heads/").decode(errors="replace")
        return ""


def _names_by_folder(paths: list[bytes]) -> dict[bytes, bytes]:
    folders: dict[bytes, dict[bytes, None]] = {}
    for path in paths:
        folder, _, name = path.rpartition(b"/")
        while folder not in folders:
            folders[folder] = {name: None} if name else {}
            if not folder:
                break
            folder, _, name = folder.rpartition(b"/")
        else:
            folders[folder][name] = None
    return {folder: b"/" + b"/".join(names) + b"/" for folder, names in folders.items()}


def _git_dir(folder: bytes) -> bytes | None:
    path = os.path.join(folder, b".git")
    try:
        if stat.S_ISDIR(os.stat(path).st_mode):
            return path
    except OSError:
        return None
    pointer = read_or_empty(path)
    if not pointer.startswith(b"gitdir: ") or b"\0" in pointer:
        return None
    return spelling.real_path(os.path.join(folder, pointer[8:].rstrip(b"\r\n")))

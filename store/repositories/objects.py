"""The commits behind a workspace's git states, wherever they are by now."""

from __future__ import annotations

import contextlib
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator

from agent_time_machine.store.git.index import Staged
from agent_time_machine.store.git.refs_model import SYMBOLIC
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.kept import layout, loose
from agent_time_machine.store.kept.objects import Objects as ParsedObjects
from agent_time_machine.store.kept.pool import Pool
from agent_time_machine.store.kept.reading import GitObjects
from agent_time_machine.store.kept.withheld import Keeper
from agent_time_machine.store.model.entries import Area
from agent_time_machine.store.platform import durable
from agent_time_machine.store.repositories import names
from agent_time_machine.store.repositories.state import OBJECTS, GitDir, States

_GITLINK = 0o160000
_COMMITS_CHECKED = 100


class Objects(contextlib.ExitStack):
    """Opens each repository's objects once."""

    def __init__(self, home: Home, root: bytes, keeper: Keeper | None = None) -> None:
        """Whoever keeps objects or brings them back gives a `keeper`."""
        super().__init__()
        self._home, self._root, self._keeper = home, root, keeper
        self._open: dict[tuple[bytes, str, int], GitObjects] = {}

    def absolute(self, place: bytes) -> bytes:
        return os.path.join(self._root, place).rstrip(b"/")

    def pool(self, git_dir: GitDir) -> Pool:
        return Pool(self._home, git_dir.pool, git_dir.hash_size, self._keeper)

    def of(self, git_dir: GitDir) -> GitObjects:
        key = git_dir.common, git_dir.pool, git_dir.hash_size
        if key not in self._open:
            opened = GitObjects(self.pool(git_dir), self.absolute(git_dir.common))
            self._open[key] = self.enter_context(opened)
        return self._open[key]

    def holds_history(self, git_dir: GitDir, head: bytes, shallow: Collection[bytes]) -> bool:
        """Whether git itself still has the newest commits that lead to `head`, and its tree."""
        folders = layout.object_folders(self.absolute(git_dir.common))
        with contextlib.closing(ParsedObjects(folders, git_dir.hash_size, shallow)) as own:
            commit = own.commit(head)
            if commit is None or own.tree(commit.tree) is None:
                return False
            for _ in range(_COMMITS_CHECKED):
                commit = own.commit(commit.parents[0]) if commit and commit.parents else commit
            return commit is not None

    def worktree_folder(self, states: States, place: bytes, git_dir: GitDir | None) -> bytes:
        """Where a linked worktree's directory says that its files are. Empty for any other."""
        entry = git_dir.files.get(b"gitdir") if git_dir and git_dir.common != place else None
        if not (entry and entry.is_content and entry.area is Area.FILES):
            return b""
        pointer = states.read(entry.oid).strip().partition(b"\0")[0]
        return os.path.dirname(os.path.normpath(os.path.join(self.absolute(place), pointer)))

    def add_blob(self, git_dir: GitDir, data: bytes) -> bytes:
        """It goes into the pool, and reaches git only if a plan that needs it is applied."""
        raw = loose.with_header(loose.BLOB, data)
        oid = loose.id_of(raw, git_dir.hash_size).decode()
        folder = self.pool(git_dir).path / oid[:2]
        durable.make_folder(folder)
        durable.replace(folder / oid[2:], zlib.compress(raw))
        return oid.encode()


def object_path(git_dir: GitDir, oid: bytes) -> bytes:
    """How a plan names an object that was not kept."""
    return layout.in_repository(git_dir.common, layout.loose_name(oid))


def ids_in_refs(values: Iterable[bytes | None]) -> Iterator[bytes]:
    return (value for value in values if value and not value.startswith(SYMBOLIC))


def ids_in_index(records: Iterable[bytes]) -> Iterator[bytes]:
    """A submodule's commit is in another repository."""
    return (one.oid for one in map(Staged.parse, records) if one.mode != _GITLINK)


def ids_in_files(states: States, git_dir: GitDir, chosen: Iterable[bytes]) -> Iterator[bytes]:
    """Those that an operation in progress has noted, such as the commits left to rebase."""
    whole_id = re.compile(rb"(?m)^(?:\w+ )?([0-9a-f]{%d})\b" % (2 * git_dir.hash_size))
    for name in filter(names.is_operation_file, chosen):
        if (entry := git_dir.files.get(name)) and entry.is_content and entry.area is Area.FILES:
            yield from whole_id.findall(states.read(entry.oid))


def has_holes(states: States, old: GitDir | None, new: GitDir) -> bool:
    """Whether refs that `old` has already may lead to objects that it lacks and `new` needs."""
    if old is None:
        return False
    is_deepened = not {*shallow_commits(states, old)} <= {*shallow_commits(states, new)}
    return is_deepened or (OBJECTS in old.damaged and OBJECTS not in new.damaged)


def shallow_commits(states: States, git_dir: GitDir | None) -> list[bytes]:
    entry = git_dir.files.get(names.SHALLOW) if git_dir else None
    return states.read(entry.oid).split() if entry and entry.is_content else []

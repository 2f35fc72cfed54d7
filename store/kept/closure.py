"""Everything that some ids need, short of what the repository's refs already reach."""

import os
import stat
import sys
from collections.abc import Collection

from agent_time_machine.store.git.errors import GitDamaged
from agent_time_machine.store.git.refs import RefStore
from agent_time_machine.store.kept import layout
from agent_time_machine.store.kept.loose import COMMIT, TAG, TREE
from agent_time_machine.store.kept.objects import Objects
from agent_time_machine.store.kept.parsing import GITLINK, LARGEST_LFS_POINTER, lfs_id
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.platform.reading import read_or_empty

# A wrong date can only make the walk longer than it need be, so little is spent on finding one.
_SKEW_BUDGET = 100


def whole_tips(common_dir: bytes, own: Objects, shallow: Collection[bytes]) -> set[bytes]:
    """The ids that today's refs name, if git has all that they reach, down to `shallow`."""
    cut_at = read_or_empty(common_dir + b"/shallow").split()
    if not set(cut_at) <= set(shallow) or not all(map(os.path.isdir, own.folders)):
        return set()
    try:
        refs = RefStore(common_dir, common_dir).read()
    except (OSError, GitDamaged):
        return set()
    # `git gc` does not spare what only ORIG_HEAD and its like name.
    tips = {oid for name, oid in refs.items() if name == b"HEAD" or name.startswith(b"refs/")}
    return {oid for oid in tips if oid in own}


class Closure:
    """A walk that costs what each commit changed, since it skips what a whole parent has too."""

    def __init__(self, objects: Objects, needed: Collection[bytes], tips: set[bytes]) -> None:
        """`tips` and all that they reach are taken to be there."""
        self._objects = objects
        self._tips = tips
        self._needed = [oid for oid in dict.fromkeys(needed) if oid not in tips]
        self._is_partial_clone = any(pack.is_promisor for pack in objects.packs())
        self._kinds: dict[bytes, int] = {}
        self._tags: dict[bytes, bytes] = {}
        for oid in self._needed:
            self._follow_tags(oid)
        # For each object that was visited: whether it is there, with all that it reaches.
        self._is_whole: dict[bytes, bool] = {}
        self.blobs: list[bytes] = []

    def commits(self, limit: int = sys.maxsize) -> list[bytes]:
        """Those that `tips` do not reach, newest first."""
        return self._objects.only_in(self._commit_ids(), self._tips, limit, _SKEW_BUDGET)

    def walk(self, limit: int = sys.maxsize, progress: Progress | None = None) -> None:
        """What is older than the newest `limit` commits is taken to be whole."""
        commits = self.commits(limit)
        for done, oid in enumerate(reversed(commits)):
            self._visit_commit(oid, compare_with_unvisited=len(commits) < limit)
            if progress and done % 100 == 99:
                progress("reading git's commits", done, len(commits))
        for oid, kind in self._kinds.items():
            if kind == TREE:
                self._visit_tree(oid, [])
            elif kind == COMMIT:
                if self._objects.commit(oid) is None:
                    self._is_whole[oid] = False
            elif kind != TAG:
                self._visit_blob(oid)

    def visited(self) -> list[bytes]:
        """Some of them may be absent."""
        return [*self._tags, *self._is_whole]

    def broken(self) -> list[bytes]:
        """The needed ids that are absent, or reach something that is, other than a credential."""
        found = [oid for oid in self._needed if not self._leads_to_whole(oid)]
        if found and self._is_partial_clone:
            promised = self._promised()
            return [oid for oid in found if oid in self._kinds or oid not in promised]
        return found

    def _follow_tags(self, oid: bytes) -> None:
        while oid not in self._kinds and (kind := self._objects.kind(oid)):
            self._kinds[oid] = kind
            if kind == TAG:
                self._tags[oid] = self._objects.tag_target(oid)
                oid = self._tags[oid]

    def _leads_to_whole(self, oid: bytes) -> bool:
        while oid in self._tags:
            oid = self._tags[oid]
        return oid in self._kinds and self._is_whole.get(oid, True)

    def _visit_commit(self, oid: bytes, *, compare_with_unvisited: bool) -> None:
        commit = self._objects.commit(oid)
        assert commit is not None
        is_whole, bases = True, []
        for name in commit.parents:
            parent = self._objects.commit(name)
            if parent is None or not self._is_whole.get(name, True):
                is_whole = False
            elif compare_with_unvisited or name in self._is_whole:
                bases.append(parent.tree)
        self._is_whole[oid] = self._visit_tree(commit.tree, bases) and is_whole

    def _visit_tree(self, root: bytes, bases: list[bytes]) -> bool:
        """`bases` are whole trees that were at the same path."""
        if root in bases:
            return True
        # A tree comes up twice: first to be read, and then with the children that it waited for.
        stack: list[tuple[bytes, list[bytes], list[bytes] | None]] = [(root, bases, None)]
        while stack:
            oid, bases, children = stack.pop()
            if children is not None:
                self._is_whole[oid] = all(self._is_whole[child] for child in children)
            elif oid in self._is_whole:
                continue
            elif (entries := self._objects.tree(oid)) is None:
                self._is_whole[oid] = self._is_partial_clone and oid not in self._objects
            else:
                stack.append((oid, [], children := []))
                olds = [self._objects.tree(base) or {} for base in bases]
                changed = set(entries.items()).difference(*(old.items() for old in olds))
                for name, (mode, child) in changed:
                    if mode == GITLINK:
                        continue
                    children.append(child)
                    if stat.S_ISDIR(mode):
                        was = [old[name] for old in olds if name in old]
                        stack.append((child, [e[1] for e in was if stat.S_ISDIR(e[0])], None))
                    else:
                        self._visit_blob(child)
        return self._is_whole[root]

    def _visit_blob(self, oid: bytes) -> None:
        if oid not in self._is_whole:
            if is_there := oid in self._objects:
                self.blobs.append(oid)
            self._is_whole[oid] = (
                is_there or self._is_partial_clone or oid in self._objects.withheld
            )

    def _promised(self) -> set[bytes]:
        """What a partial clone's index may name and lack: the files of the commits in use."""
        commits = (self._objects.commit(oid) for oid in (*self._tips, *self._commit_ids()))
        trees = [commit.tree for commit in commits if commit]
        promised = set(trees)
        while trees:
            for mode, oid in (self._objects.tree(trees.pop()) or {}).values():
                if oid not in promised:
                    promised.add(oid)
                    trees += [oid] if stat.S_ISDIR(mode) else []
        return promised

    def _commit_ids(self) -> list[bytes]:
        return [oid for oid, kind in self._kinds.items() if kind == COMMIT]


def lfs_names(objects: Objects, blobs: Collection[bytes]) -> set[bytes]:
    """The LFS files that these blobs point to."""
    found = set()
    for oid in blobs:
        _, size = objects.kind_and_size(oid) or (0, sys.maxsize)
        if size < LARGEST_LFS_POINTER and (target := lfs_id(objects.blob(oid) or b"")):
            found.add(layout.lfs_name(target))
    return found

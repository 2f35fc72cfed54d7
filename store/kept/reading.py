"""Commits, trees and blobs of a user's repository, whether or not git still has them."""

from __future__ import annotations

import functools
import stat
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple, Self

from agent_time_machine.store.kept import layout

if TYPE_CHECKING:
    from agent_time_machine.store.kept.objects import Objects
    from agent_time_machine.store.kept.pool import Pool

# A mode and an id.
TreeEntry = tuple[int, bytes]
# How many commits older than its answer `only_in` reads, in case their dates are wrong.
_SKEW_BUDGET = 2000


class CommitInfo(NamedTuple):
    oid: bytes
    tree: bytes
    parents: tuple[bytes, ...]
    subject: str
    # When it was committed, in seconds.
    time: int


class GitObjects:
    """Reads from the repository's own objects, and then the pool. Damage reads as absent."""

    def __init__(self, pool: Pool, common_dir: bytes) -> None:
        self._pool = pool
        self._common_dir = common_dir

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if opened := vars(self).pop("_objects", None):
            opened.close()

    def commit(self, oid: bytes) -> CommitInfo | None:
        """A tag is peeled, and the answer has the commit's id."""
        oid = self._objects.peel(oid)
        commit = self._objects.commit(oid)
        return commit and CommitInfo(
            oid, commit.tree, commit.parents, self._objects.subject(oid), commit.time
        )

    def is_ancestor(self, old: bytes, new: bytes) -> bool:
        """As in git, a commit is its own ancestor."""
        return self._objects.is_ancestor(old, new)

    def only_in(
        self, tips: Collection[bytes], others: Collection[bytes], limit: int = 1000
    ) -> list[bytes]:
        """As `git rev-list TIPS --not OTHERS`, newest first."""
        return self._objects.only_in(tips, others, limit, _SKEW_BUDGET + len(others))

    def entry(self, commit: bytes, path: bytes) -> TreeEntry | None:
        entry = self._root(commit)
        for name in filter(None, path.split(b"/")):
            entry = self._children(entry).get(name)
        return entry

    def tree_changes(
        self, old_commit: bytes | None, new_commit: bytes | None
    ) -> Iterator[tuple[bytes, TreeEntry | None, TreeEntry | None]]:
        """Each file, link and gitlink that differs. A folder is never a side of a change."""
        stack = [(b"", self._root(old_commit), self._root(new_commit))]
        while stack:
            path, old, new = stack.pop()
            if old == new:
                continue
            was, now = (None if _is_tree(side) else side for side in (old, new))
            if was or now:
                yield path, was, now
            before, after = self._children(old), self._children(new)
            for name in sorted({name for name, _ in before.items() ^ after.items()}, reverse=True):
                inside = path + b"/" + name if path else name
                stack.append((inside, before.get(name), after.get(name)))

    def blob(self, oid: bytes) -> bytes | None:
        return self._objects.blob(oid)

    def is_credential(self, oid: bytes) -> bool:
        return oid in self._objects.withheld

    @functools.cached_property
    def _objects(self) -> Objects:
        from agent_time_machine.store.kept.objects import Objects

        folders = [*layout.object_folders(self._common_dir), self._pool.folder.path]
        return Objects(folders, self._pool.hash_size)

    def _root(self, oid: bytes | None) -> TreeEntry | None:
        commit = self._objects.commit(self._objects.peel(oid)) if oid else None
        return commit and (stat.S_IFDIR, commit.tree)

    def _children(self, entry: TreeEntry | None) -> dict[bytes, TreeEntry]:
        return (self._objects.tree(entry[1]) or {}) if entry and _is_tree(entry) else {}


def _is_tree(entry: TreeEntry | None) -> bool:
    return entry is not None and stat.S_ISDIR(entry[0])

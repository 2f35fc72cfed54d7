"""Finding the versions of a path that only a pool still holds, so that they can be erased."""

import contextlib
import stat
from collections.abc import Collection
from typing import NamedTuple

from agent_time_machine.store.kept import layout
from agent_time_machine.store.kept.closure import Closure, lfs_names
from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.kept.objects import Objects
from agent_time_machine.store.kept.parsing import GITLINK


class Versions(NamedTuple):
    # The ids and LFS names of those that git has dropped.
    only_kept: set[bytes]
    # Whether git itself still has any.
    in_git: bool


def versions_of(
    pool: PoolFolder, needed: Collection[bytes], path: bytes, staged: Collection[bytes]
) -> Versions:
    """Of the file or folder at `path` in every commit that is needed. `staged` are more blobs."""
    common_dir = pool.repository()
    folders = layout.object_folders(common_dir)
    with (
        contextlib.closing(Objects(folders, pool.hash_size)) as own,
        contextlib.closing(Objects([*folders, pool.path], pool.hash_size)) as both,
    ):
        commits = map(both.commit, Closure(both, needed, set()).commits())
        entries = {(stat.S_IFDIR, commit.tree) for commit in commits if commit}
        for name in filter(None, path.split(b"/")):
            trees = (both.tree(oid) for mode, oid in entries if stat.S_ISDIR(mode))
            entries = {tree[name] for tree in trees if tree and name in tree}
        # An empty file gives nothing away, and many other paths have the same blob.
        blobs = [
            oid
            for oid in {*_blobs_in(both, entries), *staged}
            if oid in both.withheld or (both.kind_and_size(oid) or (0, 0))[1]
        ]
        dropped = {oid for oid in blobs if oid not in own}
        return Versions(dropped | lfs_names(both, dropped), len(dropped) < len(blobs))


def _blobs_in(objects: Objects, entries: set[tuple[int, bytes]]) -> set[bytes]:
    seen, todo = set(entries), list(entries)
    while todo:
        mode, oid = todo.pop()
        if stat.S_ISDIR(mode):
            new = set((objects.tree(oid) or {}).values()) - seen
            seen |= new
            todo += new
    return {oid for mode, oid in seen if not stat.S_ISDIR(mode) and mode != GITLINK}

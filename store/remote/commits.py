"""Ordinary git commits of ordinary files, which is all that a remote's branch holds."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from agent_time_machine.store import paths
from agent_time_machine.store.objects.commits import commit_text
from agent_time_machine.store.objects.database import COMMIT, TREE
from agent_time_machine.store.objects.layout import tree_rows
from agent_time_machine.store.remote.packs import Objects, Parcel, damaged, hex_id
from agent_time_machine.store.scanning.rules import MAX_DEPTH

PLAIN, EXECUTABLE = 0o100644, 0o100755
_FOLDER = 0o40000
_MOST_FILES = 1_000_000
_HEAD = re.compile(rb"tree ([0-9a-f]{40})\n(?:parent ([0-9a-f]{40})\n)?")
_PARENT = re.compile(rb"(?m)^parent ([0-9a-f]{40})$")


class File(NamedTuple):
    mode: int
    oid: bytes


Files = dict[bytes, File]


class Commit(NamedTuple):
    tree: bytes
    # The first one, or none.
    parent: bytes
    message: bytes


def build(files: Mapping[bytes, File], parent: bytes, message: str) -> list[Parcel]:
    """The trees, and last the commit."""
    from dulwich.index import commit_tree
    from dulwich.object_store import MemoryObjectStore

    trees = MemoryObjectStore()
    rows = [(path, hex_id(file.oid), file.mode) for path, file in files.items()]
    root = bytes.fromhex(commit_tree(trees, rows).decode())
    parcels = [Parcel.of(TREE, trees[oid].as_raw_string()) for oid in trees]
    return [*parcels, Parcel.of(COMMIT, commit_text(root, parent, time.time(), message))]


def parse(objects: Objects, oid: bytes) -> Commit:
    data = objects.read(oid)
    head = _HEAD.match(data)
    if head is None:
        raise damaged(oid)
    tree, parent = (bytes.fromhex((group or b"").decode()) for group in head.groups())
    return Commit(tree, parent, data.partition(b"\n\n")[2])


def ancestors(objects: Objects, commit: bytes) -> Iterator[bytes]:
    """The commit and all that it comes from, through both sides of a merge."""
    waiting, seen = [commit], {commit}
    for oid in waiting:
        yield oid
        header = objects.read(oid).partition(b"\n\n")[0]
        parents = {bytes.fromhex(found.decode()) for found in _PARENT.findall(header)} - seen
        waiting += parents
        seen |= parents


def files_in(objects: Objects, commit: bytes) -> Files:
    """Links and submodules too. No path can lead out of the folder that it is joined to."""
    found: Files = {}
    folders, seen = [(b"", parse(objects, commit).tree)], 0
    while folders:
        folder, tree = folders.pop()
        for mode, name, oid in tree_rows(objects.read(tree)):
            seen += 1
            odd = b"/" in name or name in (b".", b"..")
            if odd or seen > _MOST_FILES or folder.count(b"/") > MAX_DEPTH:
                raise damaged(tree)
            if int(mode, 8) == _FOLDER:
                folders.append((paths.join(folder, name), oid))
            else:
                found[paths.join(folder, name)] = File(int(mode, 8), oid)
    return found

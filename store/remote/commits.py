"""Building and reading the plain git commits on a remote's branch."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.objects.commits import Commit, commit_text, parse_commit
from agent_time_machine.store.objects.database import COMMIT, TREE
from agent_time_machine.store.objects.layout import tree_rows
from agent_time_machine.store.remote.packs import FetchedObjects, OutgoingObject, damaged, hex_id
from agent_time_machine.store.scanning.rules import MAX_DEPTH

PLAIN, EXECUTABLE = 0o100644, 0o100755
_FOLDER = 0o40000
_MAX_FILES = 1_000_000


class File(NamedTuple):
    mode: int
    oid: bytes


Files = dict[bytes, File]


def build(files: Mapping[bytes, File], parent: bytes, message: str) -> list[OutgoingObject]:
    """The trees for these files, followed by their commit. The blobs are not included."""
    from dulwich.index import commit_tree
    from dulwich.object_store import MemoryObjectStore

    trees = MemoryObjectStore()
    rows = [(path, hex_id(file.oid), file.mode) for path, file in files.items()]
    root = bytes.fromhex(commit_tree(trees, rows).decode())
    outgoing = [OutgoingObject.of(TREE, trees[oid].as_raw_string()) for oid in trees]
    return [*outgoing, OutgoingObject.of(COMMIT, commit_text(root, parent, time.time(), message))]


def parse(objects: FetchedObjects, oid: bytes) -> Commit:
    try:
        return parse_commit(objects.read(oid))
    except ValueError as error:
        raise damaged(oid) from error


def ancestors(objects: FetchedObjects, commit: bytes) -> Iterator[bytes]:
    """The commit and its ancestors, through every parent of a merge."""
    waiting, seen = [commit], {commit}
    for oid in waiting:
        yield oid
        parents = set(parse(objects, oid).parents) - seen
        waiting += parents
        seen |= parents


def files_in(objects: FetchedObjects, commit: bytes) -> Files:
    """Every entry that is not a folder. A name such as `..` or `a/b` raises `Damaged`."""
    found: Files = {}
    folders, seen = [(b"", parse(objects, commit).tree)], 0
    while folders:
        folder, tree = folders.pop()
        for mode, name, oid in _rows(objects, tree):
            seen += 1
            odd = b"/" in name or name in (b".", b"..")
            if odd or seen > _MAX_FILES or folder.count(b"/") > MAX_DEPTH:
                raise damaged(tree)
            if mode == _FOLDER:
                folders.append((paths.join(folder, name), oid))
            else:
                found[paths.join(folder, name)] = File(mode, oid)
    return found


def _rows(objects: FetchedObjects, tree: bytes) -> list[tuple[int, bytes, bytes]]:
    data = objects.read(tree)
    try:
        return tree_rows(data)
    except Damaged as error:
        raise damaged(tree) from error

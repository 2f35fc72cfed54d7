"""Erasing a path from the commits and staged files that only we still hold."""

import hashlib
import os
from collections.abc import Collection, Iterator

from agent_time_machine.store.git.repository import Repository
from agent_time_machine.store.kept.pool import Pool, all_pools, pool_key
from agent_time_machine.store.kept.purging import Versions, versions_of
from agent_time_machine.store.model.paths import from_folder
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.upkeep import pools
from agent_time_machine.store.workspace import Workspace


def kept_versions(
    workspace: Workspace, path: bytes, contents: Collection[bytes]
) -> list[tuple[Pool, Versions]]:
    """`contents` are the ids that the path has had in snapshots. Git may have had them staged."""
    if not (places := list(_places(workspace, path))):
        return []
    needs, found = pools.read_needs(workspace.home), []
    for pool, inside in places:
        staged = [_git_id(workspace, oid, pool.hash_size) for oid in contents]
        needed = needs.objects.get(pools.name_of(pool), set())
        found.append((pool, versions_of(pool.folder, needed, inside, staged)))
    return found


def erase_kept_versions(
    workspace: Workspace, path: bytes, contents: Collection[bytes], progress: Progress | None
) -> None:
    """Needs `upkeep_lock`."""
    for pool, versions in kept_versions(workspace, path, contents):
        pools.collect_exactly(pool, versions.only_kept, progress)


def _places(workspace: Workspace, path: bytes) -> Iterator[tuple[Pool, bytes]]:
    """Each pool whose repository may have the path, with its name there."""
    whole = os.path.join(os.fsencode(workspace.root), path)
    above: dict[str, bytes] = {}
    folder = whole
    while folder != (folder := os.path.dirname(folder)):
        repository = Repository.at(folder)
        key = pool_key(repository.common_dir if repository else os.path.join(folder, b".git"))
        above.setdefault(key, from_folder(whole, folder))
    for pool in all_pools(workspace.home):
        if pool.key in above:
            yield pool, above[pool.key]
        elif pool.folder.repository().startswith(whole + b"/"):
            yield pool, b""


def _git_id(workspace: Workspace, oid: bytes, hash_size: int) -> bytes:
    if hash_size == len(oid) or not (found := workspace.objects.find(oid)):
        return oid.hex().encode()
    return hashlib.sha256(b"blob %d\0" % len(found[1]) + found[1]).hexdigest().encode()

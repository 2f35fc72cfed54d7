"""Reading every object of a store, to find what is damaged and what is gone."""

import functools
import hashlib
from collections.abc import Set
from pathlib import Path
from typing import NamedTuple

from dulwich.pack import compute_file_sha

from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.upkeep.inventory import take_inventory
from agent_time_machine.store.upkeep.locks import writers_stopped
from agent_time_machine.store.upkeep.reachability import ReachableObjects
from agent_time_machine.store.workspace import Workspace


class Findings(NamedTuple):
    needed: int
    sound: set[bytes]
    # Needed, and with no sound copy anywhere.
    lost: set[bytes]
    bad_loose: int
    bad_packs: list[str]


def verify(
    workspace: Workspace, progress: Progress | None = None, sound_packs: set[str] | None = None
) -> Findings:
    """Needs `upkeep_lock`. `sound_packs` are not read again for a sibling, and it is added to."""
    sound_packs = set() if sound_packs is None else sound_packs
    database = workspace.objects
    inventory = take_inventory(database)
    database.reopen_packs()
    sound = {oid for oid in inventory.loose.sizes if database.find_loose(oid)}
    bad_loose, bad_packs = len(inventory.loose.sizes) - len(sound), []
    total = len(sound) + sum(len(pack.sizes) for pack in inventory.packs)
    for pack in inventory.packs:
        if pack.name in sound_packs:
            sound.update(pack.sizes)
            continue
        whole = _matches_its_checksum(Path(f"{pack.name}.pack"))
        for oid in reversed(pack.sizes):  # In the pack's order, so that a delta's base is at hand.
            if database.find_in_pack(pack.name, oid):
                sound.add(oid)
            else:
                whole = False
            if progress is not None:
                progress("checking objects", len(sound), total)
        if whole:
            sound_packs.add(pack.name)
        else:
            bad_packs.append(pack.name)
    needed, lost = find_lost(workspace, sound, progress)
    if inventory.broken:
        with writers_stopped(workspace):
            broken = take_inventory(database).broken
        # A pack that never got its index is what a crash leaves, unless something is missing.
        indexed = (name for name in broken if Path(f"{name}.idx").exists())
        bad_packs += broken if lost else indexed
    return Findings(needed, sound, lost, bad_loose, bad_packs)


def find_lost(
    workspace: Workspace, sound: Set[bytes], progress: Progress | None = None
) -> tuple[int, set[bytes]]:
    """How many objects are needed, and those that are lost. No `sound` blob is read again."""
    reachable = ReachableObjects(workspace)
    reachable.everything(progress)
    missing = {
        oid for oid in reachable.found if oid not in sound and not workspace.objects.find(oid)
    }
    return len(reachable.found), missing | reachable.unreadable


def _matches_its_checksum(pack: Path) -> bool:
    """A pack ends with the SHA-1 of all that comes before it."""
    sha1 = functools.partial(hashlib.sha1, usedforsecurity=False)
    try:
        with open(pack, "rb") as file:
            return compute_file_sha(file, sha1, end_ofs=-20).digest() == file.read()
    except (OSError, AssertionError):  # dulwich asserts that the file is long enough.
        return False

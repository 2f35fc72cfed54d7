"""Which objects a store holds, where, and how much space each takes."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from dulwich.object_format import SHA1
from dulwich.pack import load_pack_index

from agent_time_machine.store.objects.database import Database
from agent_time_machine.store.platform.mounts import space_taken

LOOSE = ""
_FAN_OUT = re.compile("[0-9a-f]{2}")
_REST = re.compile("[0-9a-f]{38}")
_INDEX_ROW, _CHECKSUM = 28, 20


class ObjectGroup(NamedTuple):
    """One pack, or some loose objects."""

    # A pack's is its path, with no extension.
    name: str
    sizes: dict[bytes, int]

    @property
    def size(self) -> int:
        return sum(self.sizes.values())


class Inventory(NamedTuple):
    loose: ObjectGroup
    packs: list[ObjectGroup]
    # Packs whose index is missing or cannot be read, and indexes whose pack is missing.
    broken: list[str]

    def sizes(self) -> dict[bytes, int]:
        found = dict(self.loose.sizes)
        for pack in self.packs:
            found |= pack.sizes
        return found


def take_inventory(database: Database, *, with_shared: bool = True) -> Inventory:
    packs, broken = read_packs(database.own_pack_folder)
    if with_shared and (shared := database.find_shared()):
        more, also_broken = read_packs(shared.pack_folder)
        packs, broken = more + packs, also_broken + broken
    return Inventory(ObjectGroup(LOOSE, _loose(database)), packs, broken)


def read_packs(folder: Path) -> tuple[list[ObjectGroup], list[str]]:
    """The packs in a folder, and the names of the broken ones."""
    packs, broken = [], []
    files = os.listdir(folder) if folder.is_dir() else []
    for name in sorted({file.rpartition(".")[0] for file in files if file.startswith("pack-")}):
        try:
            packs.append(ObjectGroup(f"{folder}/{name}", _packed(f"{folder}/{name}")))
        except Exception:  # A damaged index can fail in any way.
            broken.append(f"{folder}/{name}")
    return packs, broken


def fan_out_folders(database: Database) -> list[str]:
    objects = database.path / "objects"
    names = os.listdir(objects) if objects.is_dir() else []
    return [f"{objects}/{name}" for name in names if _FAN_OUT.fullmatch(name)]


def _loose(database: Database) -> dict[bytes, int]:
    sizes = {}
    for folder in fan_out_folders(database):
        for entry in [*os.scandir(folder)]:
            if _REST.fullmatch(entry.name):
                with contextlib.suppress(FileNotFoundError):
                    sizes[bytes.fromhex(folder[-2:] + entry.name)] = space_taken(entry.stat())
    return sizes


def _packed(stem: str) -> dict[bytes, int]:
    end = os.path.getsize(f"{stem}.pack") - _CHECKSUM
    with contextlib.closing(load_pack_index(f"{stem}.idx", SHA1)) as index:
        index.check()
        places = sorted(((at, bytes(oid)) for oid, at, _ in index.iterentries()), reverse=True)
    sizes = {}
    for at, oid in places:
        sizes[oid], end = max(end - at, 0) + _INDEX_ROW, at
    return sizes

"""A bare git repository: its objects, verified on every read, and its refs."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from isal import isal_zlib

from agent_time_machine.store import durable
from agent_time_machine.store.errors import Damaged

if TYPE_CHECKING:
    from dulwich.pack import Pack

COMMIT, TREE, BLOB = 1, 2, 3
REF_FOLDER = "refs/time-machine"
_TYPE_NAMES = {COMMIT: b"commit", TREE: b"tree", BLOB: b"blob"}
_TYPES = {name: kind for kind, name in _TYPE_NAMES.items()}

Object = tuple[int, bytes]


def object_id(kind: int, data: bytes) -> bytes:
    digest = hashlib.sha1(_header(kind, data), usedforsecurity=False)
    digest.update(data)
    return digest.digest()


def loose_form(kind: int, data: bytes) -> bytes:
    return isal_zlib.compress(_header(kind, data) + data, 1)


def _header(kind: int, data: bytes) -> bytes:
    return b"%s %d\0" % (_TYPE_NAMES[kind], len(data))


def _from_loose(oid: bytes, compressed: bytes | None) -> Object | None:
    try:
        raw = isal_zlib.decompress(compressed or b"")
    except isal_zlib.error:  # type: ignore[misc]
        return None
    if hashlib.sha1(raw, usedforsecurity=False).digest() != oid:
        return None
    header, _, data = raw.partition(b"\0")
    return _TYPES[header.partition(b" ")[0]], data


class Database:
    def __init__(self, path: Path, logged: Callable[[bytes], bytes | None]) -> None:
        """`logged` finds an object that is durable only in the ledger's log so far."""
        self.path = path
        self.pack_folder = path / "objects" / "pack"
        self._objects = f"{path}/objects"
        self._logged = logged
        self._packs: dict[str, Pack] = {}
        self._pack_lock = threading.RLock()

    @staticmethod
    def create(path: Path) -> None:
        for folder in ("objects/pack", REF_FOLDER, "refs/heads"):
            (path / folder).mkdir(parents=True, exist_ok=True)
        config = b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n"
        durable.sync(path / "objects")
        durable.sync(path / "refs")
        durable.replace(path / "config", config)
        durable.replace(path / "HEAD", b"ref: refs/heads/main\n")

    def read(self, oid: bytes) -> bytes:
        found = self.find(oid)
        if found is None:
            raise Damaged(
                f"Object {oid.hex()} is missing from the store, or is damaged.",
                hint="Run `tm doctor` to see which snapshots need it.",
            )
        return found[1]

    def find(self, oid: bytes) -> Object | None:
        """A sound copy of the object, from wherever there is one."""
        return self.find_on_disk(oid) or _from_loose(oid, self._logged(oid))

    def find_on_disk(self, oid: bytes) -> Object | None:
        # Packing may move the object while we look, so a miss looks at the packs afresh.
        return self.find_loose(oid) or self._find_packed(oid) or self._find_in_new_packs(oid)

    def find_loose(self, oid: bytes) -> Object | None:
        try:
            with open(self.loose_path(oid), "rb", buffering=0) as file:
                return _from_loose(oid, file.readall())
        except OSError:
            return None

    def holds(self, oid: bytes) -> bool:
        """Whether a sound copy is on disk. A quick check that may miss one in a new pack."""
        return (self.find_loose(oid) or self._find_packed(oid)) is not None

    def loose_path(self, oid: bytes) -> str:
        name = oid.hex()
        return f"{self._objects}/{name[:2]}/{name[2:]}"

    def write_loose(self, oid: bytes, compressed: bytes) -> None:
        """Not synced: the ledger's log holds the object until it is."""
        path = self.loose_path(oid)
        try:
            durable.replace(path, compressed, synced=False)
        except FileNotFoundError:
            os.mkdir(os.path.dirname(path), 0o700)
            durable.replace(path, compressed, synced=False)

    def ref_path(self, snapshot_id: str) -> str:
        return f"{self.path}/{REF_FOLDER}/{snapshot_id}"

    def write_ref(self, snapshot_id: str, commit: bytes) -> None:
        """Not synced: the ledger's log holds the ref until it is."""
        path, line = self.ref_path(snapshot_id), commit.hex().encode() + b"\n"
        try:
            durable.replace(path, line, synced=False, scratch=self.path)
        except FileNotFoundError:  # Packing refs removes their empty folder.
            os.makedirs(os.path.dirname(path), exist_ok=True)
            durable.replace(path, line, synced=False, scratch=self.path)

    def refs(self) -> Iterator[tuple[str, bytes]]:
        """Each snapshot's id and commit."""
        from dulwich.refs import DiskRefsContainer, Ref

        found = DiskRefsContainer(os.fsencode(self.path)).as_dict(Ref(REF_FOLDER.encode()))
        for name, commit in found.items():
            yield name.decode(), bytes.fromhex(commit.decode())

    def reopen_packs(self) -> bool:
        """Open new packs and let go of deleted ones. Says whether any is new."""
        try:
            names = {name[:-4] for name in os.listdir(self.pack_folder) if name.endswith(".idx")}
        except FileNotFoundError:
            names = set()
        with self._pack_lock:
            for name in self._packs.keys() - names:
                self._packs.pop(name).close()
            new = names - self._packs.keys()
            if new:
                from dulwich.object_format import SHA1
                from dulwich.pack import Pack

                for name in new:
                    self._packs[name] = Pack(
                        f"{self.pack_folder}/{name}",
                        object_format=SHA1,
                        delta_base_cache_limit=8 << 20,
                    )
        return bool(new)

    def close(self) -> None:
        with self._pack_lock:
            while self._packs:
                self._packs.popitem()[1].close()

    def _find_in_new_packs(self, oid: bytes) -> Object | None:
        self.reopen_packs()
        return self._find_packed(oid)

    def _find_packed(self, oid: bytes) -> Object | None:
        with self._pack_lock:
            for pack in self._packs.values():
                try:
                    kind, data = pack.get_raw(oid)  # type: ignore[arg-type]
                except Exception:  # Not there, or a damaged pack, which can fail in any way.
                    continue
                if kind in _TYPE_NAMES and object_id(kind, data) == oid:
                    return kind, data
        return None

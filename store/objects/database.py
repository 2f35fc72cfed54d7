"""A bare git repository: its objects, verified on every read, and its refs."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from dulwich.objects import Blob, Commit, Tree, object_header
from isal import isal_zlib

from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.objects import refs
from agent_time_machine.store.objects.packs import PackReader
from agent_time_machine.store.objects.shared_packs import SharedPacks
from agent_time_machine.store.platform import durable

COMMIT, TREE, BLOB = Commit.type_num, Tree.type_num, Blob.type_num
_KINDS = {kind.type_name: kind.type_num for kind in (Commit, Tree, Blob)}
EMPTY_BLOB = bytes.fromhex("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391")

Object = tuple[int, bytes]


class _Unparsed(Blob):
    """An object of any kind, held as bytes. `Tree` and `Commit` would parse what they are given."""


def object_id(kind: int, data: bytes) -> bytes:
    digest = hashlib.sha1(object_header(kind, len(data)), usedforsecurity=False)
    digest.update(data)
    return digest.digest()


def loose_form(kind: int, data: bytes) -> bytes:
    held = _Unparsed.from_string(data)
    held.type_num = kind
    # A tree is mostly hashes, which do not compress.
    return held.as_legacy_object(compression_level=0 if kind == TREE else 1)


def _from_loose(oid: bytes, compressed: bytes | None) -> Object | None:
    try:
        raw = isal_zlib.decompress(compressed or b"")
    except isal_zlib.error:  # type: ignore[misc]
        return None
    if hashlib.sha1(raw, usedforsecurity=False).digest() != oid:
        return None
    header, _, data = raw.partition(b"\0")
    return _KINDS[header.partition(b" ")[0]], data


def _sound(oid: bytes, found: Object | None) -> Object | None:
    return found if found and found[0] in _KINDS.values() and object_id(*found) == oid else None


def _packs_in(folder: Path) -> set[str]:
    try:
        return {f"{folder}/{name[:-4]}" for name in os.listdir(folder) if name.endswith(".idx")}
    except FileNotFoundError:
        return set()


class Database:
    def __init__(self, path: Path, logged: Callable[[bytes], bytes | None]) -> None:
        """`logged` finds an object that is durable only in the ledger's log so far."""
        self.path = path
        self.own_pack_folder = path / "objects" / "pack"
        self._shared: SharedPacks | None = None
        self.refs = refs.Refs(path)
        self._objects = f"{path}/objects"
        self._logged = logged
        self._packs: dict[str, PackReader] = {}
        self._pack_lock = threading.RLock()

    @staticmethod
    def create(path: Path) -> None:
        for folder in ("objects/pack", refs.FOLDER, "refs/heads"):
            (path / folder).mkdir(parents=True, exist_ok=True)
        config = b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n"
        durable.sync(path / "objects")
        durable.sync(path / "refs")
        durable.replace(path / "config", config)
        durable.replace(path / "HEAD", b"ref: refs/heads/main\n")

    def find_shared(self) -> SharedPacks | None:
        """The packs that it shares. It may join some whenever its writer's lock is free."""
        self._shared = self._shared or SharedPacks.of(self.path)
        return self._shared

    @property
    def pack_folder(self) -> Path:
        """Where new packs go."""
        shared = self.find_shared()
        return shared.pack_folder if shared else self.own_pack_folder

    def is_repository(self) -> bool:
        """Whether stock git would take it for one."""
        files = (self.path / name for name in ("HEAD", "config"))
        whole = all(file.is_file() and file.stat().st_size for file in files)
        folders = self.own_pack_folder, self.pack_folder, self.path / "refs"
        return whole and all(folder.is_dir() for folder in folders)

    def read(self, oid: bytes) -> bytes:
        found = self.find(oid)
        if found is None:
            raise Damaged(
                f"Object {oid.hex()} is missing from the store, or is damaged.",
                hint=Hint.SEE_WHO_NEEDS(),
            )
        return found[1]

    def find(self, oid: bytes) -> Object | None:
        """A sound copy of the object, from wherever there is one."""
        # Settling and packing move an object from the log to a loose file to a pack meanwhile.
        found = self._find_packed(oid) or self.find_loose(oid)
        return found or _from_loose(oid, self._logged(oid)) or self.find_on_disk(oid)

    def find_on_disk(self, oid: bytes) -> Object | None:
        # Packing may move the object while we look, so a miss looks at the packs afresh.
        return self._find_packed(oid) or self.find_loose(oid) or self._find_in_new_packs(oid)

    def find_loose(self, oid: bytes) -> Object | None:
        # Most are not loose, and this finds that out at a third of the cost of an exception.
        if not os.access(path := self.loose_path(oid), os.F_OK):
            return None
        try:
            return _from_loose(oid, durable.read(path))
        except OSError:
            return None

    def find_in_pack(self, stem: str, oid: bytes) -> Object | None:
        with self._pack_lock:
            return _sound(oid, self._packs[stem].get(oid)) if stem in self._packs else None

    def holds(self, oid: bytes) -> bool:
        """Whether a sound copy is on disk. A quick check that may miss one in a new pack."""
        return (self._find_packed(oid) or self.find_loose(oid)) is not None

    def lists_all(self, oids: Iterable[bytes]) -> bool:
        """Whether each is in an open pack's index, or is loose. None is read."""
        return all(os.access(self.loose_path(oid), os.F_OK) for oid in self.unpacked(oids))

    def unpacked(self, oids: Iterable[bytes]) -> list[bytes]:
        """Those that are in no open pack's index."""
        left = [*oids]
        with self._pack_lock:
            for pack in self._packs.values():
                left = [oid for oid in left if oid not in pack]
        return left

    def loose_path(self, oid: bytes) -> str:
        name = oid.hex()
        return f"{self._objects}/{name[:2]}/{name[2:]}"

    def write_loose(self, oid: bytes, compressed: bytes) -> None:
        """Not synced: the ledger's log holds the object until it is."""
        path = self.loose_path(oid)
        try:
            durable.replace(path, compressed, synced=False)
        except FileNotFoundError:
            # The log is also written out without the lock, so another process may get here first.
            Path(path).parent.mkdir(0o700, exist_ok=True)
            durable.replace(path, compressed, synced=False)

    def release_packs(self) -> set[str]:
        """Let go of deleted packs, whose space comes back only then. Returns those that exist.

        A pack goes by its path with no extension.
        """
        with self._pack_lock:
            stems = _packs_in(self.own_pack_folder)
            if shared := self.find_shared():  # Second, since packs move that way meanwhile.
                stems |= _packs_in(shared.pack_folder)
            for stem in self._packs.keys() - stems:
                self._packs.pop(stem).close()
        return stems

    def reopen_packs(self) -> bool:
        """Open new packs and let go of deleted ones. Says whether any was new."""
        with self._pack_lock:
            new = self.release_packs() - self._packs.keys()
            self._packs |= {stem: PackReader(stem) for stem in new}
        return bool(new)

    def close(self) -> None:
        with self._pack_lock:
            while self._packs:
                self._packs.popitem()[1].close()

    def _find_in_new_packs(self, oid: bytes) -> Object | None:
        self.reopen_packs()
        while not (found := self._find_packed(oid)) and self.reopen_packs():
            pass  # A pack moved between its listing and its opening.
        return found

    def _find_packed(self, oid: bytes) -> Object | None:
        with self._pack_lock:
            for pack in self._packs.values():
                if (found := pack.get(oid)) and _sound(oid, found):
                    return found
        return None

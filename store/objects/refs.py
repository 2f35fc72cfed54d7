"""The ref of each snapshot: a file of its own when new, and later a line in `packed-refs`.

dulwich's `set_if_equals` syncs a ref before its objects are synced, and its `add_packed_refs`
deletes loose refs before the packed ones are durable. So we call the writers beneath them.
"""

import contextlib
import os
from binascii import hexlify, unhexlify
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

from dulwich.file import FileLocked, GitFile
from dulwich.objects import ObjectID
from dulwich.refs import Ref, write_packed_refs

from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.platform import durable, fs

FOLDER = "refs/time-machine"
# dulwich's reader is ten times slower, and gives up at the first damaged line.
_PACKED = lazy_pattern(rb"(?m)^([0-9a-f]{40}) (%s/\w+)\r?$" % FOLDER.encode())
_LOOSE = lazy_pattern(rb"[0-9a-f]{40}\r?\n?")
_LOCK = ".lock"


class Refs:
    def __init__(self, repository: Path) -> None:
        self._folder = f"{repository}/{FOLDER}"
        self._packed = f"{repository}/packed-refs"

    def is_loose(self, snapshot_id: str) -> bool:
        return os.path.exists(f"{self._folder}/{snapshot_id}")

    def write(self, snapshot_id: str, commit: bytes) -> None:
        """Needs the lock. Not synced: the ledger's log holds the ref until it is packed."""
        path = f"{self._folder}/{snapshot_id}"
        os.makedirs(self._folder, exist_ok=True)  # Stock git removes the folder when it packs.
        with contextlib.suppress(FileNotFoundError):
            fs.unlink(path + _LOCK)  # Left by a writer that was killed.
        with (
            contextlib.suppress(FileLocked),  # Stock git has just taken it.
            GitFile(path, "wb", bufsize=0, mask=0o600, fsync=False) as file,
        ):
            file.write(hexlify(commit) + b"\n")

    def all(self) -> dict[str, bytes]:
        """Each snapshot's commit. What cannot be read is left out."""
        return {ref[len(FOLDER) + 1 :].decode(): unhexlify(oid) for ref, oid in self._all().items()}

    def pack(self, changes: Mapping[str, bytes]) -> None:
        """Make every ref durable, with these changes; an empty one deletes. Needs the lock."""
        refs = self._all() | {_ref(name): ObjectID(hexlify(oid)) for name, oid in changes.items()}
        packed = BytesIO()
        packed.write(b"# pack-refs with: sorted \n")
        write_packed_refs(packed, {ref: oid for ref, oid in refs.items() if oid})
        durable.replace(self._packed, packed.getvalue())
        if loose := [name for name in self._files() if _is_id(name.removesuffix(_LOCK))]:
            for name in loose:
                fs.unlink(f"{self._folder}/{name}")
            durable.sync(self._folder)

    def _all(self) -> dict[Ref, ObjectID]:
        # The loose ones first: packing may move them while we read.
        texts = {name: _read(f"{self._folder}/{name}") for name in filter(_is_id, self._files())}
        loose = {_ref(name): text[:40] for name, text in texts.items() if _LOOSE.fullmatch(text)}
        packed = {ref: oid for oid, ref in _PACKED.findall(_read(self._packed))}
        return packed | {ref: ObjectID(oid) for ref, oid in loose.items()}

    def _files(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError):
            return os.listdir(self._folder)
        return []


def _ref(snapshot_id: str) -> Ref:
    return Ref(f"{FOLDER}/{snapshot_id}".encode())


def _is_id(name: str) -> bool:
    return name.isascii() and name.isalnum()


def _read(path: str) -> bytes:
    with contextlib.suppress(FileNotFoundError):
        return durable.read(path)
    return b""

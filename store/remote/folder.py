"""A remote that is a bare repository in a folder, such as on a mounted disk. No git runs.

The pack is synced, then its index, and only then does a branch move. A crash leaves the old
branch, and perhaps a file that `git gc` removes.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from dulwich.errors import NotGitRepository
from dulwich.file import FileLocked
from dulwich.object_format import SHA1
from dulwich.objects import ZERO_SHA
from dulwich.pack import PackChunkGenerator
from dulwich.refs import Ref
from dulwich.repo import Repo

from agent_time_machine.store.model.errors import RemoteFailed
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.objects import pack_index
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.platform import durable
from agent_time_machine.store.remote import packs
from agent_time_machine.store.remote.packs import FetchedObjects, OutgoingObject, ZlibStream, hex_id
from agent_time_machine.store.remote.remotes import HEADS, RefUpdate, Remote


class FolderRemote(Remote):
    def __init__(self, address: str, *, create: bool) -> None:
        super().__init__(address)
        self._path = Path(address)
        self._packs = self._path / "objects" / "pack"
        self._create = create

    def branches(self) -> dict[str, bytes]:
        with self._opened() as repository:
            found = repository.refs.as_dict(Ref(HEADS.rstrip("/").encode()))
        return {os.fsdecode(name): bytes.fromhex(oid.decode()) for name, oid in found.items()}

    @contextlib.contextmanager
    def fetch(
        self, commit: bytes, *, history: bool = False, have: bytes = b"", large: bool = True
    ) -> Iterator[FetchedObjects]:
        with self._repository() as repository:
            yield _RepositoryObjects(repository)

    def _send(self, updates: Mapping[str, RefUpdate], outgoing: Sequence[OutgoingObject]) -> None:
        with self._opened() as repository:
            if not repository.bare or ".git" in self._path.resolve().parts:
                raise RemoteFailed(
                    f"{self.address} is a checkout, and is never written to.",
                    hint=Hint.USE_BARE_REPOSITORY(),
                )
            self._write_pack(outgoing)
            for branch, (old, new) in updates.items():
                name = Ref((HEADS + branch).encode())
                if not repository.refs.set_if_equals(name, hex_id(old) or ZERO_SHA, hex_id(new)):
                    raise self.moved(branch)
                durable.sync((self._path / HEADS / branch).parent)

    def release(self, commit: bytes, still_used: set[bytes]) -> None:
        """Delete the commit's pack if nothing needs it: nobody runs `git gc` on a backup disk."""
        with contextlib.suppress(Exception):
            index = self._packs / f"pack-{commit.hex()}.idx"
            with self._repository() as repository:
                tips = [repository.get_peeled(name) for name in repository.get_refs()]
                if any(step.commit.id == hex_id(commit) for step in repository.get_walker(tips)):
                    return
                pack = next(p for p in repository.object_store.packs if hex_id(commit) in p)
                if not still_used.isdisjoint(bytes.fromhex(oid.decode()) for oid in pack):
                    return
            # Only now, since Windows deletes no file that is open.
            index.unlink()
            index.with_suffix(".pack").unlink()

    def _write_pack(self, outgoing: Sequence[OutgoingObject]) -> None:
        self._packs.mkdir(exist_ok=True)
        records = (item.record() for item in outgoing)
        chunks = PackChunkGenerator(SHA1, len(outgoing), records)
        # Named for its last object, the commit, so that `release` can tell it from git's own.
        name = f"pack-{outgoing[-1].oid.hex()}"
        if (self._packs / f"{name}.idx").exists():
            return
        _write_file(self._packs / f"{name}.pack", chunks)
        rows = [(bytes(oid), *entry) for oid, entry in chunks.entries.items()]
        _write_file(self._packs / f"{name}.idx", [pack_index.encode(rows, chunks.sha1digest())])
        durable.sync(self._packs)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Repo]:
        try:
            with self._repository() as repository:
                yield repository
        except (OSError, FileLocked) as error:
            reason = error.strerror if isinstance(error, OSError) else "a branch is locked"
            raise RemoteFailed(
                f"{self.address} cannot be used: {reason}.",
                hint="Check its disk and permissions. What it held before is still there.",
            ) from error

    def _repository(self) -> Repo:
        path = self._path
        if self._create and path.parent.is_dir() and ".git" not in path.resolve().parts:
            if not path.exists():
                path.mkdir(0o700)
            if path.is_dir() and not os.listdir(path):
                Repo.init_bare(path, default_branch=b"main").close()
        try:
            return Repo(path)
        except NotGitRepository:
            raise RemoteFailed(
                f"There is no git repository at {self.address}.",
                hint="Check the path, and that its disk is mounted.",
            ) from None


def _write_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Unlike `durable.replace`, it streams, and leaves the file's mode to the umask as git does."""
    temporary = Path(durable.temporary_name(path.parent))
    try:
        with temporary.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            durable.sync_file(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


class _RepositoryObjects:
    def __init__(self, repository: Repo) -> None:
        self._store = repository.object_store

    def read(self, oid: bytes) -> bytes:
        try:
            kind, data = self._store.get_raw(hex_id(oid))
            sound = object_id(kind, data) == oid
        except Exception:  # A damaged pack can fail in any way.
            sound = False
        if not sound:
            raise packs.damaged(oid)
        return data

    def stream(self, oid: bytes) -> Iterator[bytes]:
        digest = hashlib.sha1(usedforsecurity=False)
        chunks = self._with_header(oid)
        first = next(chunks)
        digest.update(first)
        yield first.partition(b"\0")[2]
        for chunk in chunks:
            digest.update(chunk)
            yield chunk
        if digest.digest() != oid:
            raise packs.damaged(oid)

    def _with_header(self, oid: bytes) -> Iterator[bytes]:
        name = oid.hex()
        loose = Path(self._store.path, name[:2], name[2:])
        if loose.exists():
            with loose.open("rb") as file:
                yield from ZlibStream(file.fileno(), 0, None)
            return
        for pack in self._store.packs:
            if hex_id(oid) in pack:
                with open(f"{pack._basename}.pack", "rb") as file:
                    try:
                        entry = packs.entry_at(file.fileno(), pack.index.object_offset(hex_id(oid)))
                    except IndexError:
                        raise packs.damaged(oid) from None
                    if entry.kind == BLOB:
                        yield b"blob %d\0" % entry.size
                        yield from ZlibStream(file.fileno(), entry.start, entry.size)
                        return
        data = self.read(oid)
        yield b"blob %d\0" % len(data)
        yield data

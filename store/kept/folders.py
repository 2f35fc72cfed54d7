"""Finding and reading objects in git object folders. Damage reads as absent."""

from __future__ import annotations

import contextlib
import hashlib
import os
from array import array
from binascii import hexlify, unhexlify
from collections.abc import Iterable, Iterator, Sequence

from dulwich.object_format import SHA1, SHA256, ObjectFormat
from dulwich.objects import RawObjectID
from dulwich.pack import Pack

from agent_time_machine.store.kept import layout, loose
from agent_time_machine.store.kept.parsing import HEADER_BYTES, parse_entry_header
from agent_time_machine.store.platform.reading import read_or_empty

_DELTA_CACHE_BYTES = 16 << 20


def object_format(hash_size: int) -> ObjectFormat:
    return SHA1 if hash_size == 20 else SHA256


class PackFile:
    def __init__(self, stem: bytes, hash_size: int) -> None:
        self.stem = stem
        # From a partial clone's remote, which promises whatever its objects refer to.
        self.is_promisor = os.path.exists(stem + b".promisor")
        self._pack = Pack(
            os.fsdecode(stem),
            object_format=object_format(hash_size),
            delta_base_cache_limit=_DELTA_CACHE_BYTES,
        )

    def offset(self, oid: bytes) -> int | None:
        try:
            return self._pack.index.object_offset(RawObjectID(unhexlify(oid)))
        except Exception:  # A damaged pack can fail in any way.
            return None

    def read(self, oid: bytes) -> tuple[int, bytes] | None:
        try:
            kind, data = self._pack.get_raw(RawObjectID(unhexlify(oid)))
            header = b"%s %d\0" % (loose.KIND_NAMES[kind], len(data))
        except Exception:
            return None
        digest = hashlib.new(loose.hash_name(len(oid) // 2), header)
        digest.update(data)
        return (kind, data) if digest.hexdigest().encode() == oid else None

    def read_at(self, offset: int) -> tuple[int, bytes] | None:
        """Like `read`, but not checked against an id."""
        try:
            kind, chunks = self._pack.resolve_object(offset, *self._pack.data.get_object_at(offset))
            return kind, b"".join(chunks)  # type: ignore[arg-type]
        except Exception:
            return None

    def offsets(self) -> Sequence[int]:
        """In order. Raises if the index is damaged."""
        return array("q", sorted(offset for _, offset, _ in self._pack.index.iterentries()))

    def kind_and_size(self, offset: int) -> tuple[int, int]:
        """From an entry's header alone. For a delta, they are the delta's."""
        raw = read_or_empty(self.stem + b".pack", HEADER_BYTES, offset=offset)
        return parse_entry_header(raw, self._pack.object_format.oid_length)[:2]

    def entries(self) -> Iterator[tuple[bytes, int]]:
        """Each object's id and offset. Raises if the index is damaged."""
        return ((hexlify(oid), offset) for oid, offset, _ in self._pack.index.iterentries())

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._pack.close()


class ObjectFolders:
    """Several folders, read as one. Earlier ones are tried first."""

    def __init__(self, folders: Iterable[bytes], hash_size: int) -> None:
        self.folders = list(folders)
        self.hash_size = hash_size
        self._listed: list[bytes] | None = None
        self._packs: list[PackFile] = []
        # Whether an object that is there could not be read.
        self.met_damage = False

    def packs(self) -> list[PackFile]:
        if self._listed is None:
            self._list_packs()
        return self._packs

    def places(self, oid: bytes) -> Iterator[tuple[PackFile, int] | bytes]:
        """Each pack and offset, and each loose file, that should hold the object."""
        if not layout.is_hex(oid, 2 * self.hash_size):
            return
        for pack in self.packs():
            if (offset := pack.offset(oid)) is not None:
                yield pack, offset
        for folder in self.folders:
            path = folder + b"/" + layout.loose_name(oid)
            try:
                # A power cut often leaves an empty one.
                if not os.stat(path).st_size:
                    continue
            except OSError:
                continue
            yield path

    def __contains__(self, oid: bytes) -> bool:
        return any(self.places(oid))

    def read(self, oid: bytes) -> tuple[int, bytes] | None:
        """An object's kind and content, checked against its id."""
        found = self._read(oid)
        # `git gc` may have moved it into a new pack meanwhile.
        if found is None and self._list_packs():
            found = self._read(oid)
        self.met_damage |= found is None and oid in self
        return found

    def kind_and_size(self, oid: bytes) -> tuple[int, int] | None:
        """Without holding the content, unless it is a delta: git makes none of huge files."""
        for place in self.places(oid):
            with contextlib.suppress(*loose.UNREADABLE):
                if isinstance(place, bytes):
                    return loose.stream(place, oid)[:2]
                if (found := place[0].kind_and_size(place[1]))[0] in loose.KIND_NAMES:
                    return found
        whole = self.read(oid)
        return whole and (whole[0], len(whole[1]))

    def is_empty(self) -> bool:
        return not self.packs() and not any(
            any(layout.loose_ids(folder, self.hash_size)) for folder in self.folders
        )

    def close(self) -> None:
        for pack in self._packs:
            pack.close()
        self._listed, self._packs = None, []

    def _read(self, oid: bytes) -> tuple[int, bytes] | None:
        for place in self.places(oid):
            if not isinstance(place, bytes):
                if found := place[0].read(oid):
                    return found
                continue
            with contextlib.suppress(*loose.UNREADABLE):
                kind, _, chunks = loose.stream(place, oid)
                return kind, b"".join(chunks)
        return None

    def _list_packs(self) -> bool:
        """Says whether they have changed."""
        stems = []
        for folder in self.folders:
            with contextlib.suppress(OSError):
                names = layout.pack_stems(layout.names_in(folder + b"/pack"))
                stems += [folder + b"/pack/" + name for name in names]
        if stems == self._listed:
            return False
        self.close()
        sound = (stem for stem in stems if layout.is_sound_pack(stem, self.hash_size))
        self._listed, self._packs = stems, [PackFile(stem, self.hash_size) for stem in sound]
        return True


class OnePack(ObjectFolders):
    """A pack that is open already, and nothing else."""

    def __init__(self, pack: PackFile, hash_size: int) -> None:
        super().__init__([], hash_size)
        self._listed, self._packs = [], [pack]

"""New objects on their way into the store."""

from pathlib import Path
from typing import Self

from agent_time_machine.store.home.quota import RoomLeft
from agent_time_machine.store.objects.database import (
    BLOB,
    TREE,
    Database,
    Object,
    loose_form,
    object_id,
)
from agent_time_machine.store.objects.packing import LARGEST_PACK, PackWriter

# Past either limit, a pack is cheaper than loose files and the log.
_MOST_LOOSE = 400
_MOST_LOOSE_BYTES = 512 << 10
_MOST_REMEMBERED_BYTES = 8 << 20
_BLOCK = 4096
# More new files than this in one change may be a data set.
_FEW = 16


class Batch:
    """Holds a few objects in memory, and streams many into packs. Both can be read back."""

    def __init__(self, database: Database, pack_folder: Path | None = None) -> None:
        """With `pack_folder`, everything goes into packs there that need nothing else."""
        self._database = database
        self._pack_folder = pack_folder
        self._held: dict[bytes, Object] = {}
        self._held_bytes = 0
        # All that was added, before compression.
        self._offered = 0
        self._packs = [PackWriter(pack_folder)] if pack_folder else []
        # Found sound under the present lock. A restore reads each file to check it, then to write
        # it, and then comes upon it again.
        self._read: dict[bytes, bytes] = {}
        self._read_bytes = 0
        # Set for a first snapshot. The store then holds nearly all of it, if it `borrows` from
        # other workspaces' packs, and otherwise nothing that is worth a search.
        self.borrows = False
        self.is_first = pack_folder is not None
        # What the quota has left, for `keep`, and whether that has turned anything away.
        self.room = RoomLeft()
        # The bytes kept beyond `room.bulk`, and the files offered beyond `room.small`.
        self.past_bulk = self._past_small = 0
        self.refused = False
        self._largest_pack = LARGEST_PACK
        # With no lock held: what was left out since the store had it. Pruning may yet delete it.
        self.borrowed: set[bytes] | None = None

    @classmethod
    def for_large_files(cls, database: Database, pack_folder: Path) -> Self:
        """Its packs leave out what the store has, and are larger, since each costs descriptors."""
        batch = cls(database, pack_folder)
        batch.is_first, batch._largest_pack, batch.borrowed = False, 4 * LARGEST_PACK, set()
        return batch

    def borrow(self, oid: bytes) -> bool:
        """Whether the store has this object, which is not read to see if it is sound."""
        return self._database.lists_all([oid]) and self._borrowing(oid)

    def add(self, kind: int, data: bytes) -> bytes:
        oid = object_id(kind, data)
        if not self._has(oid, kind):
            self._put(oid, kind, data)
        return oid

    def keep(self, data: bytes, *, is_edit: bool = False) -> bytes | None:
        """Add a file's content, unless it is new and the quota has no room for it.

        `is_edit` says that it replaces a version that is saved.
        """
        oid = object_id(BLOB, data)
        if not self._has(oid, BLOB):
            if self._offered + len(data) > self.room.bulk:
                if not self._admit(data, is_edit):
                    self.refused = True
                    return None
                self.past_bulk += len(data)
            self._put(oid, BLOB, data)
        return oid

    def has_room_for(self, size: int) -> bool:
        """Whether a file fits with no compression, and with no claim to be an ordinary edit."""
        limit = self.room.small if size <= self.room.small_file else self.room.bulk
        return size <= limit - self._taken()

    def read(self, oid: bytes) -> bytes:
        if oid in self._held:
            return self._held[oid][1]
        for pack in self._packs:
            if oid in pack:
                return pack.read(oid)
        if (data := self._read.get(oid)) is None:
            data = self._database.read(oid)
            if self._read_bytes + len(data) <= _MOST_REMEMBERED_BYTES:
                self._read[oid] = data
                self._read_bytes += len(data) + _BLOCK
        return data

    def flush(self) -> tuple[list[tuple[bytes, bytes]], int]:
        """Make packs durable, or else hand over the loose objects for the ledger to log.

        Also says how much space they take.
        """
        size, self._offered = sum(pack.size for pack in self._packs), 0
        if self._packs:
            while self._packs:
                if self._packs[0].is_empty:
                    self._packs[0].abandon()
                else:
                    self._packs[0].finish()
                del self._packs[0]
            self._database.reopen_packs()
        loose = [(oid, loose_form(*held)) for oid, held in self._take_held().items()]
        size += sum(len(compressed) + _BLOCK for _, compressed in loose)
        self.room = self.room.less(size)
        self.past_bulk = self._past_small = 0
        self.is_first = False
        return loose, size

    def abandon(self) -> None:
        self._read, self._read_bytes, self.is_first = {}, 0, False
        self._offered = self.past_bulk = self._past_small = 0
        self._take_held()
        while self._packs:
            self._packs.pop().abandon()

    def _admit(self, data: bytes, is_edit: bool) -> bool:
        room = self.room
        if len(data) > room.small_file:
            return self._fits(data, room.bulk)
        if is_edit:
            return self._fits(data, room.edits)
        if self._fits(data, room.small):
            return True
        self._past_small += 1
        return self._past_small <= _FEW and self._fits(data, room.few)

    def _fits(self, data: bytes, limit: int) -> bool:
        # The records of a data set's gaps must not crowd out the edit that is read after them.
        if self.past_bulk + len(data) <= limit - max(self.room.bulk, 0):
            return True
        left = limit - self._taken()
        return len(data) <= left or (left > 0 and len(loose_form(BLOB, data)) <= left)

    def _taken(self) -> int:
        return self._held_bytes + sum(pack.size for pack in self._packs)

    def _has(self, oid: bytes, kind: int) -> bool:
        if oid in self._held or oid in self._read:
            return True
        for pack in self._packs:
            if oid in pack:
                return True
        if self.is_first:
            return self.borrows and self._database.holds(oid)
        # A small batch's commits are new, and its trees too seldom old for a search of every pack.
        if kind != BLOB and not self._packs:
            return kind == TREE and self._database.find_loose(oid) is not None
        return self._database.holds(oid) and self._borrowing(oid)

    def _borrowing(self, oid: bytes) -> bool:
        if self.borrowed is not None:
            self.borrowed.add(oid)
        return True

    def _put(self, oid: bytes, kind: int, data: bytes) -> None:
        self._offered += len(data)
        if self._packs:
            if self._packs[-1].size >= self._largest_pack:
                self._packs.append(self._new_pack())
            self._packs[-1].add(oid, kind, data)
            return
        self._held[oid] = (kind, data)
        self._held_bytes += len(data)
        is_large = len(self._held) > _MOST_LOOSE or self._held_bytes > _MOST_LOOSE_BYTES
        # Only packs are shared, and the next worktree will need much the same.
        if is_large or (self.is_first and self.borrows):
            self._packs.append(self._new_pack())
            for held, (held_kind, held_data) in self._take_held().items():
                self._packs[0].add(held, held_kind, held_data)

    def _new_pack(self) -> PackWriter:
        return PackWriter(self._pack_folder or self._database.pack_folder)

    def _take_held(self) -> dict[bytes, Object]:
        held, self._held, self._held_bytes = self._held, {}, 0
        return held

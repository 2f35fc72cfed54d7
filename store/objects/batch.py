"""New objects on their way into the store."""

from __future__ import annotations

from pathlib import Path

from agent_time_machine.store.objects.database import Database, Object, loose_form, object_id
from agent_time_machine.store.objects.packing import PackWriter

# Past either limit, a pack is cheaper than loose files and the log.
_MOST_LOOSE = 400
_MOST_LOOSE_BYTES = 4 << 20


class Batch:
    """Holds a few objects in memory, and streams many into a pack. Both can be read back."""

    def __init__(self, database: Database, pack_folder: Path | None = None) -> None:
        """With `pack_folder`, everything goes into a pack there that needs nothing else."""
        self._database = database
        self._apart = pack_folder is not None
        self._held: dict[bytes, Object] = {}
        self._held_bytes = 0
        self._pack = PackWriter(pack_folder) if pack_folder else None

    @property
    def size(self) -> int:
        """The most that these objects will take on disk."""
        return self._pack.size if self._pack else self._held_bytes

    def add(self, kind: int, data: bytes, oid: bytes = b"") -> bytes:
        oid = oid or object_id(kind, data)
        if self._has(oid) or (not self._apart and self._database.holds(oid)):
            return oid
        if self._pack is not None:
            self._pack.add(oid, kind, data)
            return oid
        self._held[oid] = (kind, data)
        self._held_bytes += len(data)
        if len(self._held) > _MOST_LOOSE or self._held_bytes > _MOST_LOOSE_BYTES:
            self._pack = PackWriter(self._database.pack_folder)
            for held, (held_kind, held_data) in self._take_held().items():
                self._pack.add(held, held_kind, held_data)
        return oid

    def read(self, oid: bytes) -> bytes:
        if oid in self._held:
            return self._held[oid][1]
        if self._pack is not None and oid in self._pack:
            return self._pack.read(oid)
        return self._database.read(oid)

    def flush(self) -> list[tuple[bytes, bytes]]:
        """Make a pack durable, or else hand over the loose objects for the ledger to log."""
        if self._pack is not None:
            self._pack.finish()
            self._pack = None
            self._database.reopen_packs()
        return [(oid, loose_form(*held)) for oid, held in self._take_held().items()]

    def abandon(self) -> None:
        self._take_held()
        if self._pack is not None:
            self._pack.abandon()
            self._pack = None

    def _has(self, oid: bytes) -> bool:
        return oid in self._held or (self._pack is not None and oid in self._pack)

    def _take_held(self) -> dict[bytes, Object]:
        held, self._held, self._held_bytes = self._held, {}, 0
        return held

"""How much of the quota is taken, known without walking the home.

Upkeep measures the home. In between, every writer adds what it wrote to one shared count. The
count is only an estimate, so it takes no lock and is never synced.
"""

from __future__ import annotations

import contextlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store import durable
from agent_time_machine.store.settings import MB

# Content may fill this much of the quota. The rest is for the records that name the gaps.
FILL = 0.95
# Even far below the quota, this much in loose objects and small packs starts to slow reads.
_MOST_UNTIDY = 64 << 20
_FIELDS = struct.Struct("<qqqd")


class Usage(NamedTuple):
    # At the last measurement: the whole home, and the part of it that no pruning may remove.
    used: int = 0
    floor: int = 0
    # Written since.
    grown: int = 0
    measured_at: float = 0.0

    def room(self, quota_mb: float) -> int:
        """How much new content fits, once all that can go has gone."""
        return int(quota_mb * MB * FILL) - self.floor - self.grown

    def is_pressing(self, quota_mb: float) -> bool:
        """Whether to prune now: much was written, or the quota or half its room is used up."""
        quota = quota_mb * MB
        crowded = self.used + self.grown > quota or self.grown > self.room(quota_mb)
        return self.grown > (min(quota * (1 - FILL) / 2, _MOST_UNTIDY) if crowded else _MOST_UNTIDY)


class Meter:
    def __init__(self, path: Path) -> None:
        self._path = os.fspath(path)

    def read(self) -> Usage:
        try:
            return _unpacked(durable.read(self._path)[: _FIELDS.size])
        except OSError:
            return Usage()

    def add(self, written: int) -> None:
        with self._editing() as (usage, fd):
            os.pwrite(fd, _FIELDS.pack(*usage._replace(grown=usage.grown + written)), 0)

    def measured(self, used: int, floor: int, began: Usage, now: float) -> None:
        """`began` was read before measuring: what has been written since may have been missed."""
        with self._editing() as (usage, fd):
            os.pwrite(fd, _FIELDS.pack(used, floor, max(usage.grown - began.grown, 0), now), 0)

    @contextlib.contextmanager
    def _editing(self) -> Iterator[tuple[Usage, int]]:
        fd = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            yield _unpacked(os.pread(fd, _FIELDS.size, 0)), fd
        finally:
            os.close(fd)


def _unpacked(data: bytes) -> Usage:
    return Usage(*_FIELDS.unpack(data)) if len(data) == _FIELDS.size else Usage()

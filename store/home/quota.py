"""How the quota is shared between workspaces, and how much of it is taken.

Upkeep measures the home. In between, every writer adds what it wrote to the meter, so nobody
walks the home to learn how much room there is. The meter is an estimate, and is never synced.
"""

from __future__ import annotations

import bisect
import contextlib
import os
import struct
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.home.settings import MB
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.platform.reading import read_at

# Content may fill this much of the quota. The rest is for the records that name the gaps.
FILL = 0.95
# Bulk may fill this much of that. The rest is a reserve for small files.
BULK = 0.8
# Of the quota: a workspace's reserve where the home is past all limits, as after a large pull.
_LEAST_RESERVE = 0.01
# Of the quota: the most that one workspace's small files may take beyond its room for bulk.
_MOST_DRAWN = 0.08
# Of the quota: the room for bulk that large ignored files leave to everything else.
_NOT_FOR_IGNORED = 0.25
_LARGEST_SMALL_FILE = 256 << 10
# Even far below the quota, this much in loose objects and small packs starts to slow reads.
_MOST_UNPACKED = 64 << 20
_TOTALS = struct.Struct("<qqqd")
_ACCOUNT = struct.Struct("<16sqqq")
# The row that holds `Usage.history`. It is as long as a workspace's id.
_HISTORY = "history".ljust(16)


class RoomLeft(NamedTuple):
    """How many more bytes a workspace may save. Each limit includes those before it.

    A data set stops at `bulk`, or at `small` if its files are small. That leaves room for the
    source file that an agent creates next, and after that for edits to the ones that are saved.
    """

    bulk: int = sys.maxsize
    small: int = sys.maxsize
    # For the first few small files of one change.
    few: int = sys.maxsize
    # For new versions of small files that are saved.
    edits: int = sys.maxsize
    # The size up to which a file counts as small.
    small_file: int = 0
    # How much of `bulk` is not for large files: what the history of small ones takes.
    history: int = 0
    # How much more is not for large ignored files that no call names.
    not_for_ignored: int = 0

    def for_large(self, is_extra: bool) -> RoomLeft:
        """`is_extra` is for an ignored file that no call names."""
        room = self.bulk - self.history - self.not_for_ignored * is_extra
        return RoomLeft(room, room, room, room)

    def less(self, size: int) -> RoomLeft:
        bulk, small, few, edits = (limit - size for limit in self[:4])
        return self._replace(bulk=bulk, small=small, few=few, edits=edits)

    def divided(self, parts: int) -> RoomLeft:
        bulk, small, few, edits = (limit // parts for limit in self[:4])
        return self._replace(bulk=bulk, small=small, few=few, edits=edits)


class Account(NamedTuple):
    """One workspace's part of the usage."""

    # Bytes that no pruning may remove, at the last measurement.
    floor: int = 0
    # Bytes written since.
    grown: int = 0
    # How much of those two came out of the reserve.
    drawn: int = 0


class Usage(NamedTuple):
    # At the last measurement: the whole home, and the part of it that no pruning may remove.
    used: int
    floor: int
    # Written since.
    grown: int
    measured_at: float
    accounts: dict[str, Account]
    # At the last measurement: what pruning may remove, apart from large and ignored content.
    history: int = 0

    def room(self, quota_mb: float, workspace_id: str) -> RoomLeft:
        """What fits once all that can go has gone. One workspace never gets all the space.

        With 100 MB, a lone workspace gets 76 MB for bulk and 6 MB of reserve. If it takes both,
        the next one still gets 6 MB for bulk and 2 MB of reserve.
        """
        quota, account = quota_mb * MB, self.accounts.get(workspace_id, Account())
        own, taken = account.floor + account.grown, self.floor + self.grown
        free = quota * FILL - taken
        bulk = max(quota * FILL * BULK - taken, (free - own) / 2, 0)
        reserve = max((free - bulk + account.drawn) / 3, quota * _LEAST_RESERVE)
        # A reserve shrinks as others fill the home, even below what was drawn on it. Ordinary
        # work then goes on, a little at a time, in the part of the quota above FILL.
        spare = min(
            quota * _LEAST_RESERVE,
            quota * _MOST_DRAWN - account.drawn,
            (quota - taken - account.drawn / 2) / 2,
        )
        small, few, edits = (
            int(bulk + max(reserve * part - account.drawn, least, 0))
            for part, least in ((0.5, 0), (0.75, spare - quota * _LEAST_RESERVE / 2), (1, spare))
        )
        small_file = min(_LARGEST_SMALL_FILE, int(quota / 50))
        margins = self.history, int(quota * _NOT_FOR_IGNORED)
        return RoomLeft(int(bulk), small, few, edits, small_file, *margins)

    def is_cramped(self, quota_mb: float, workspace_id: str) -> bool:
        """Whether a workspace has used half its room for edits, which pruning gives back."""
        grown = self.accounts.get(workspace_id, Account()).grown
        least = quota_mb * MB * _LEAST_RESERVE / 4
        return grown > max(self.room(quota_mb, workspace_id).edits, least)

    def is_pressing(self, quota_mb: float) -> bool:
        """Whether to prune now: much was written, or the quota or half its room is used up."""
        quota = quota_mb * MB
        room = quota * FILL * BULK - self.floor - self.grown
        crowded = self.used + self.grown > quota or self.grown > room
        return self.grown > (
            min(quota * (1 - FILL) / 2, _MOST_UNPACKED) if crowded else _MOST_UNPACKED
        )


def fair_shares(
    used: Mapping[str, int],
    floors: Mapping[str, int],
    quota: int,
    projects: Mapping[str, str] | None = None,
) -> dict[str, int]:
    """What each workspace may keep, by max-min fairness: the largest are cut to one level.

    Of 90, workspaces that use 5, 60 and 200 keep 5, 42 and 42. Nobody is cut below its floor, so
    the others make up for that. Where the floors alone break the quota, no pruning can meet
    it, so only those above an equal share are cut.

    Workspaces with the same value in `projects` count as one, and divide its share in the same way.
    """
    least = sum(floors.values())
    if least < quota:
        capacity = max(quota * FILL, (least + quota) / 2 if least > quota * FILL else 0)
    else:
        capacity, floors = quota * FILL, {}
    members: dict[str, dict[str, int]] = {}
    for name, size in used.items():
        members.setdefault((projects or {}).get(name, name), {})[name] = size
    by_project = _levelled(
        {project: sum(sizes.values()) for project, sizes in members.items()},
        {project: sum(floors.get(n, 0) for n in sizes) for project, sizes in members.items()},
        capacity,
    )
    return {
        name: share
        for project, sizes in members.items()
        for name, share in _levelled(sizes, floors, by_project[project]).items()
    }


def _levelled(
    used: Mapping[str, int], floors: Mapping[str, int], capacity: float
) -> dict[str, int]:
    def shares(level: int) -> dict[str, int]:
        return {name: max(min(size, level), floors.get(name, 0)) for name, size in used.items()}

    levels = range(1, max(used.values(), default=0) + 1)
    return shares(bisect.bisect(levels, capacity, key=lambda level: sum(shares(level).values())))


class UsageMeter:
    """The file `<home>/usage`: the last measurement, and what each workspace has written since."""

    def __init__(self, path: Path) -> None:
        self._path = os.fspath(path)

    def read(self) -> Usage:
        try:
            return _unpacked(durable.read(self._path))
        except OSError:
            return _unpacked(b"")

    def add(self, workspace_id: str, written: int, from_reserve: int) -> None:
        with self._editing() as (usage, fd):
            floor, grown, drawn = usage.accounts.get(workspace_id, Account())
            usage.accounts[workspace_id] = Account(floor, grown + written, drawn + from_reserve)
            durable.write_at(fd, _packed(usage._replace(grown=usage.grown + written)), 0)

    def measured(
        self, used: int, floors: Mapping[str, int], began: Usage, now: float, history: int = 0
    ) -> None:
        """`began` was read before measuring: what has been written since may have been missed.

        The floor under the name "" is of the home's own files.
        """
        with self._editing() as (usage, fd):
            accounts = {}
            for name in (floors.keys() | (usage.accounts.keys() - began.accounts.keys())) - {""}:
                was, floor = usage.accounts.get(name, Account()), floors.get(name, 0)
                grown = max(was.grown - began.accounts.get(name, Account()).grown, 0)
                # What has turned out to be evictable goes back to the reserve.
                freed = max(was.floor + was.grown - floor - grown, 0)
                accounts[name] = Account(floor, grown, max(was.drawn - freed, 0))
            grown = max(usage.grown - began.grown, 0)
            data = _packed(Usage(used, sum(floors.values()), grown, now, accounts, history))
            os.ftruncate(fd, durable.write_at(fd, data, 0))

    @contextlib.contextmanager
    def _editing(self) -> Iterator[tuple[Usage, int]]:
        with file_lock(self._path, None) as fd:
            yield _unpacked(read_at(fd, os.fstat(fd).st_size, 0)), fd


def _packed(usage: Usage) -> bytes:
    accounts = usage.accounts | {_HISTORY: Account(usage.history)}
    rows = (_ACCOUNT.pack(name.encode(), *account) for name, account in accounts.items())
    return _TOTALS.pack(*usage[:4]) + b"".join(rows)


def _unpacked(data: bytes) -> Usage:
    if len(data) < _TOTALS.size or (len(data) - _TOTALS.size) % _ACCOUNT.size:
        return Usage(0, 0, 0, 0.0, {})
    rows = _ACCOUNT.iter_unpack(data[_TOTALS.size :])
    accounts = {name.decode(errors="replace"): Account(*sizes) for name, *sizes in rows}
    used, floor, grown, measured_at = _TOTALS.unpack_from(data)
    history = accounts.pop(_HISTORY, Account()).floor
    return Usage(used, floor, grown, measured_at, accounts, history)

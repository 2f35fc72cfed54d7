"""What the pools of git's objects take of the quota, and which of them give it up first."""

import contextlib
import os
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.quota import BULK, FILL
from agent_time_machine.store.home.settings import MB
from agent_time_machine.store.kept import space
from agent_time_machine.store.kept.collecting import Collector
from agent_time_machine.store.kept.pool import POOLS, Pool, spared_bytes
from agent_time_machine.store.kept.space import Holdings
from agent_time_machine.store.platform.mounts import space_taken
from agent_time_machine.store.workspace import disk_usage

_GRACE_SECONDS = 86400
# What goes first: copies of what git still has, what git has dropped, a deleted repository.
_COPIES, _DROPPED, _ONLY_COPY = range(3)


class Eviction(NamedTuple):
    """Files of one pool that go together."""

    pool: Pool
    rank: int
    names: list[bytes]
    size: int

    @property
    def is_loss(self) -> bool:
        return self.rank != _COPIES


class PoolShare:
    def __init__(self, home: Home, *, with_grace: bool) -> None:
        """With grace, a deleted repository does not count for a day, which leaves time to undo.

        It takes no more of the disk than it did before it was deleted.
        """
        self._home = home
        self._quota = int(home.config().shared.quota_mb * MB)
        self._with_grace = with_grace
        self._holdings: list[Holdings] = []
        self._parts: list[Eviction] = []

    def measure_home(self) -> int:
        """All that counts against the quota."""
        found = space.all_holdings(self._home)
        self._holdings = [one for one in found if not (self._with_grace and self._has_grace(one))]
        self._parts = []
        for one in self._holdings:
            dropped = [name for name in one.sizes if name in one.dropped]
            rank = _ONLY_COPY if one.is_only_copy() else _DROPPED
            for part in ((_COPIES, one.copies()), (rank, dropped)):
                self._parts.append(Eviction(one.pool, *part, sum(one.sizes[n] for n in part[1])))
        return _usage_without_pools(self._home) + sum(self.sizes().values())

    def sizes(self) -> dict[str, int]:
        """By key, as last measured."""
        sizes = Counter({one.pool.key: 0 for one in self._holdings})
        for part in self._parts:
            sizes[part.pool.key] += part.size
        return dict(sizes)

    def assume_collected(self) -> int:
        """For a preview: leave out the duplicates that collection would free. Returns how much."""
        freed = {one.pool: Collector(one).duplicate_bytes() for one in self._holdings}
        self._parts = [
            part._replace(size=part.size - freed[part.pool]) if part.is_loss else part
            for part in self._parts
        ]
        return sum(freed.values())

    def beyond_share(self, used: int) -> list[Eviction]:
        """What has to go even if no workspace had any large content."""
        owed = sum(self.sizes().values()) - int(self._quota * FILL * BULK)
        return self._enough(owed) if used > self._quota else []

    def over_quota(self, used: int) -> list[Eviction]:
        return self._enough(used - int(self._quota * FILL)) if used > self._quota else []

    def evict(self, eviction: Eviction, *, apply: bool) -> None:
        self._parts.remove(eviction)
        if apply:
            space.evict(eviction.pool.folder, eviction.names)

    def _enough(self, owed: int) -> list[Eviction]:
        """By rank, and within a rank the largest first. One that is too large in itself leads."""
        chosen, most = [], self._quota * FILL * BULK
        for part in sorted(self._parts, key=lambda one: (one.size <= most, one.rank, -one.size)):
            if owed > 0 and part.size > spared_bytes(self._quota):
                chosen.append(part)
                owed -= part.size
        return chosen

    def _has_grace(self, holdings: Holdings) -> bool:
        noticed = Path(os.fsdecode(holdings.pool.folder.orphaned))
        with contextlib.suppress(OSError):
            if holdings.size <= spared_bytes(self._quota) or not holdings.is_only_copy():
                noticed.unlink(missing_ok=True)
                return False
            if not noticed.exists():
                noticed.touch(0o600)
            return time.time() - noticed.stat().st_mtime < _GRACE_SECONDS
        return True


def _usage_without_pools(home: Home) -> int:
    total = 0
    with contextlib.suppress(FileNotFoundError):
        for path in home.path.iterdir():
            with contextlib.suppress(FileNotFoundError):
                total += space_taken(path.lstat())
                if path.name != POOLS and path.is_dir() and not path.is_symlink():
                    total += disk_usage(path)
    return total

"""Which commits are reachable from which.

Dates only say what to read first. Git trusts them to say when to stop, and is wrong after six
commits from a bad clock. Here a walk goes on until the graph proves its answer, or a budget ends.
"""

import heapq
import sys
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable

from agent_time_machine.store.kept.parsing import Commit

ReadCommit = Callable[[bytes], Commit | None]
_EXCLUDED = 1


def is_ancestor(read: ReadCommit, old: bytes, new: bytes) -> bool:
    walk = _Walk(read, [old], [new])
    walk.found.append(old)
    walk.confirm(sys.maxsize)
    return old in walk.excluded


def only_in(
    read: ReadCommit, tips: Iterable[bytes], others: Collection[bytes], limit: int, budget: int
) -> list[bytes]:
    """The commits that `tips` reach and `others` do not, newest first and before their parents.

    `budget` is how many commits are read, beyond those that their dates call for, in case a wrong
    date hides a path from `others`. If it runs out, a commit too many may be listed, never too few.
    """
    walk = _Walk(read, tips, others)
    while walk.by_date(limit):
        walk.confirm(budget)
    return walk.in_order()


class _Walk:
    def __init__(self, read: ReadCommit, tips: Iterable[bytes], others: Collection[bytes]) -> None:
        self._read = read
        # The commits whose parents have been taken into account.
        self._visited: dict[bytes, Commit] = {}
        self._queued: dict[bytes, Commit | None] = {}
        self._heap: list[tuple[int, int, bytes]] = []
        # Queued commits that are not excluded, so far.
        self._wanted: set[bytes] = set()
        self.excluded = set(others)
        self.found: list[bytes] = []
        for oid in tips:
            if oid not in self.excluded:
                self._queue(oid)
        for oid in others if self._wanted else ():
            self._queue(oid)

    def by_date(self, limit: int) -> bool:
        """Visit the newest until `limit` are found or none can be. Says if there was any to."""
        visited = False
        while self._wanted and len(self.found) < limit:
            oid = heapq.heappop(self._heap)[2]
            if oid in self._wanted:
                self._wanted.remove(oid)
                self.found.append(oid)
            self._visit(oid)
            visited = True
        return visited

    def confirm(self, budget: int) -> None:
        """Follow `others` further, for as long as they could lead to a commit that was found.

        They cannot from an ancestor of all the lowest found commits. So each of those has a bit,
        which is handed down to its ancestors beside the bit for being excluded.
        """
        self.found = [oid for oid in self.found if oid not in self.excluded]
        found = set(self.found)
        commits = {oid: commit for oid in found if (commit := self._commit(oid))}
        lowest = [commit for commit in commits.values() if found.isdisjoint(commit.parents)]
        every_bit = (2 << len(lowest)) - 1
        oldest = min((commit.time for commit in commits.values()), default=0)
        bits: dict[bytes, int] = {}
        frontier: deque[bytes] = deque()
        doubtful: set[bytes] = set()

        def hand_down(starts: Iterable[bytes], given: int) -> None:
            stack = list(starts)
            while stack:
                had = bits.get(oid := stack.pop(), 0)
                if had | given == had:
                    continue
                bits[oid] = has = had | given
                if has & _EXCLUDED:
                    found.discard(oid)
                if oid in self._visited:
                    stack += self._visited[oid].parents
                    continue
                if not had:
                    frontier.append(oid)
                if has & _EXCLUDED and has != every_bit:
                    doubtful.add(oid)
                else:
                    doubtful.discard(oid)

        for number, commit in enumerate(lowest):
            hand_down(commit.parents, 2 << number)
        edge = (oid for oid in self._queued if oid in self.excluded and oid not in self._visited)
        hand_down(reversed(list(edge)), _EXCLUDED)
        while found and doubtful and frontier and budget > 0:
            oid = frontier.popleft()
            doubtful.discard(oid)
            if next_one := self._commit(oid):
                if oid in self.excluded:
                    self._visit(oid)
                else:
                    self._visited[oid] = next_one
                hand_down(next_one.parents, bits[oid])
                budget -= next_one.time < oldest
        self.found = [oid for oid in self.found if oid not in self.excluded]

    def in_order(self) -> list[bytes]:
        commits = {oid: self._visited[oid] for oid in self.found}
        children = Counter(parent for commit in commits.values() for parent in commit.parents)
        keys = {oid: (-commits[oid].time, at, oid) for at, oid in enumerate(commits)}
        ready = sorted(key for oid, key in keys.items() if not children[oid])
        ordered = []
        while ready:
            ordered.append(oid := heapq.heappop(ready)[2])
            for parent in commits[oid].parents:
                children[parent] -= 1
                if parent in keys and not children[parent]:
                    heapq.heappush(ready, keys[parent])
        return ordered

    def _commit(self, oid: bytes) -> Commit | None:
        return self._queued.get(oid) or self._visited.get(oid) or self._read(oid)

    def _queue(self, oid: bytes) -> None:
        if oid not in self._queued:
            self._queued[oid] = commit = self._commit(oid)
            if commit:
                heapq.heappush(self._heap, (-commit.time, len(self._queued), oid))
                if oid not in self.excluded:
                    self._wanted.add(oid)

    def _visit(self, oid: bytes) -> None:
        if (commit := self._commit(oid)) is None:
            return
        self._visited[oid] = commit
        if oid in self.excluded:
            self._exclude(commit.parents)
        for parent in commit.parents:
            self._queue(parent)

    def _exclude(self, starts: Iterable[bytes]) -> None:
        stack = list(starts)
        while stack:
            if (oid := stack.pop()) not in self.excluded:
                self.excluded.add(oid)
                self._wanted.discard(oid)
                if oid in self._visited:
                    stack += self._visited[oid].parents
                else:
                    self._queue(oid)

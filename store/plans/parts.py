"""What some work did is the sum of its snapshots, not each state that it passed through.

A long command is saved in parts, and a turn may put a file aside and bring it back.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.model.entries import Change, Entry, alike, is_gap
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.recording.tracker import Tracker


class JoinedCall(NamedTuple):
    # Newest first.
    parts: list[Snapshot]
    # The newest part's after-state, without the changes of any of them.
    before: Entry | None
    after: Entry | None
    changes: list[Change]

    @property
    def is_ignored_only(self) -> bool:
        """Whether, in sum, it only changed or made ignored files."""
        in_sum = len(self.parts) > 1 and all(c.ignored and c.after for c in self.changes)
        return in_sum or all(part.ignored_only for part in self.parts)


def joined(tracker: Tracker, snapshots: Sequence[Snapshot]) -> Iterator[JoinedCall]:
    """Both are newest first. Parts stay apart where someone else changed their paths between."""
    trees, waiting = tracker.trees, deque(snapshots)
    while waiting:
        parts = [newest := waiting.popleft()]
        before = trees.root(newest.before)
        while waiting and newest.call and (call := waiting[0].call) and call.id == newest.call.id:
            start, end = trees.root(waiting[0].before), trees.root(waiting[0].after)
            if end != before:
                changes = list(trees.diff(start, end))
                if not all(alike(trees.lookup(before, c.path), c.after) for c in changes):
                    break
                start = trees.graft(before, start, (c.path for c in changes), tracker.writer.add)
            before = start
            parts.append(waiting.popleft())
        after = trees.root(newest.after)
        yield JoinedCall(parts, before, after, list(trees.diff(before, after)))


def detours(wholes: Sequence[JoinedCall], now: Callable[[bytes], Entry | None]) -> list[set[bytes]]:
    """For each, the paths that it changed only on a way that led back, as a stash does."""
    found: list[set[bytes]] = [set() for _ in wholes]
    # For each path, the changes that followed one another with nobody else's between.
    ways: dict[bytes, list[tuple[int, Change]]] = {}
    for number, whole in reversed([*enumerate(wholes)]) if len(wholes) > 1 else ():
        for change in whole.changes:
            path, before, after = change
            way = ways.setdefault(path, [])
            if way and not alike(way[-1][1].after, before):
                way.clear()
            if is_gap(before) or is_gap(after):
                way.clear()
                continue
            way.append((number, change))
            left = next((at for at, (_, c) in enumerate(way) if alike(c.before, after)), None)
            # A name that came and went may be a step of a move.
            if left is None or after is None:
                continue
            # What was put aside and is there again has been brought back by someone else.
            if not any(c.after and alike(c.after, now(path)) for _, c in way[left:-1]):
                for passing, _ in way[left:]:
                    found[passing].add(path)
                del way[left:]
    return found

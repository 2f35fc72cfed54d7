"""What some work did is the sum of its snapshots, not each state that it passed through.

A long command is saved in parts, and a turn may put a file aside and bring it back.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.model import Change, Entry, Snapshot, alike, is_folder, is_gap
from agent_time_machine.store.recording.tracker import Tracker


class Whole(NamedTuple):
    # Newest first.
    parts: list[Snapshot]
    # The newest part's after-state, without the changes of any of them.
    before: Entry | None


def joined(tracker: Tracker, snapshots: Sequence[Snapshot]) -> Iterator[Whole]:
    """Both are newest first. Parts stay apart where someone else changed their paths between."""
    whole = None
    for snapshot in snapshots:
        if whole and (longer := _extended(tracker, whole, snapshot)):
            whole = longer
            continue
        if whole:
            yield whole
        whole = Whole([snapshot], tracker.trees.root(snapshot.before))
    if whole:
        yield whole


def detours(tracker: Tracker, wholes: Sequence[Whole]) -> list[set[bytes]]:
    """For each, the files that it changed only on a way that led back, as a stash does."""
    trees = tracker.trees
    found: list[set[bytes]] = [set() for _ in wholes]
    # For each file, the changes that followed one another with nobody else's between.
    ways: dict[bytes, list[tuple[int, Change]]] = {}
    for number, whole in reversed([*enumerate(wholes)]) if len(wholes) > 1 else ():
        for change in trees.diff(whole.before, trees.root(whole.parts[0].after)):
            way = ways.setdefault(change.path, [])
            if way and not alike(way[-1][1].after, change.before):
                way.clear()
            if any(is_folder(side) or is_gap(side) for side in (change.before, change.after)):
                way.clear()
                continue
            way.append((number, change))
            left = next(
                (at for at, (_, c) in enumerate(way) if alike(c.before, change.after)), None
            )
            while left is not None and len(way) > left:
                found[way.pop()[0]].add(change.path)
    return found


def _extended(tracker: Tracker, whole: Whole, older: Snapshot) -> Whole | None:
    trees, call = tracker.trees, whole.parts[0].call
    if call is None or older.call is None or older.call.id != call.id:
        return None
    before, after = trees.root(older.before), trees.root(older.after)
    if after != whole.before:
        changes = list(trees.diff(before, after))
        if not all(alike(trees.lookup(whole.before, c.path), c.after) for c in changes):
            return None
        before = trees.graft(whole.before, before, (c.path for c in changes), tracker.writer.add)
    return Whole([*whole.parts, older], before)

"""What calls did by way of git, which the sum of their changes to files does not show."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator

from agent_time_machine.store.changes import Oid
from agent_time_machine.store.history.commits import commit_at
from agent_time_machine.store.history.git_moves import written_by_git
from agent_time_machine.store.history.points import Point
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.git_changes import GitAction, GitPart
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.repositories.state import States

# A path in two commits, or None if it is the same in both. An empty name stands for no commit.
Between = Callable[[str, str, bytes], tuple[Entry | None, Entry | None] | None]
# How often each line was added (True) or removed.
_Lines = Counter[tuple[bool, bytes]]


def moves_files(snapshot: Snapshot) -> bool:
    """By a switch, a pull or a stash. One that stashed its own edit has changed no file."""
    stashed = GitPart.STASH, GitAction.ADDED
    is_stashing = any((one.part, one.action) == stashed for one in snapshot.git_changes)
    return is_stashing or bool(written_by_git(snapshot))


class EditsAmidMove:
    """A call that `moves_files` may have edited too: that is whatever git's commits do not explain.

    After `git stash pop && sed -i s/1/2/ a.py`, the line with the 2 is in no stash.
    """

    def __init__(self, timeline: Timeline, snapshot: Snapshot, between: Between) -> None:
        self._timeline, self._snapshot, self._between = timeline, snapshot, between
        workspace, states = timeline.workspace, States(timeline.workspace.objects.read)
        before, after = (
            {entry.new.decode() for one in states.get(state).dirs.values() for entry in one.stash}
            for state in (snapshot.git_before, snapshot.git_after)
        )
        self._pushed = [pair for id in after - before for pair in _commits_of(id)]
        # `git stash apply` leaves no sign of which one it was.
        taken = (
            (before - after or before) if "stash" in _command(snapshot) or before - after else ()
        )
        self._applied = [pair for id in taken for pair in _commits_of(id)]
        if snapshot.git_move:
            old, new = (commit_at(workspace, Point(snapshot, side)) for side in (True, False))
            self._applied.append((old, new))

    def are_in(self, path: bytes, old: Oid, new: Oid) -> bool:
        """Whether the change from `old` to `new` has some of the call's edits to this file."""
        timeline, states = self._timeline, (self._snapshot.before, self._snapshot.after)
        before, after = (timeline.version(path, timeline.trees.at(s, path)) for s in states)
        own = self._lines(before, after)
        for base, stashed in self._versions(self._pushed, path):
            own = (own - self._lines(stashed, base)) + self._lines(before, stashed)
        for sides in self._versions(self._applied, path) if own else ():
            own -= self._lines(*sides)
        shared = own and own & self._lines(old, new)
        # A lone bracket or blank line is in many a change.
        return bool(shared) and (shared == own or any(re.search(rb"\w", s) for _, s in shared))

    def _versions(self, pairs: list[tuple[str, str]], path: bytes) -> Iterator[tuple[Oid, Oid]]:
        for old, new in filter(None, (self._between(*pair, path) for pair in pairs)):
            yield self._timeline.version(path, old), self._timeline.version(path, new)

    def _lines(self, old: Oid, new: Oid) -> _Lines:
        """Where lines cannot tell two versions apart, each version counts as one."""
        blobs, found = self._timeline.blobs, _Lines()
        if old != new and not (blobs.is_unit(old) or blobs.is_unit(new)):
            was, now = (Counter(blobs.data(side).splitlines(True)) for side in (old, new))
            for is_added, some in ((True, now - was), (False, was - now)):
                found.update({(is_added, line): times for line, times in some.items()})
        whole = [(False, b"version %b" % (old or b"")), (True, b"version %b" % (new or b""))]
        return found or _Lines(whole if old != new else ())


def untracked_by(
    timeline: Timeline, snapshots: Iterator[Snapshot], names: Collection[bytes]
) -> dict[bytes, Snapshot]:
    """For each name that git's index lacks, the newest of the `snapshots` that took it out."""
    states, left = States(timeline.workspace.objects.read), {*names}
    found: dict[bytes, Snapshot] = {}
    for snapshot in snapshots if left else ():
        for place in (one.git_dir for one in snapshot.git_changes if one.part is GitPart.INDEX):
            sides = (
                states.get(s).dirs.get(place) for s in (snapshot.git_before, snapshot.git_after)
            )
            changed = states.changed_entries(*sides)
            found |= {name: snapshot for name in left.intersection(changed) if not changed[name][1]}
        if not (left := left - found.keys()):
            break
    return found


def _commits_of(stash: str) -> list[tuple[str, str]]:
    """Its third parent holds the untracked files."""
    return [(f"{stash}^", stash), ("", f"{stash}^3")]


def _command(snapshot: Snapshot) -> str:
    return snapshot.call.command if snapshot.call else ""

"""What a snapshot's command, or its plan, says was moved and copied.

A command may have failed, and `mv a b` gives `b` or `b/a` by what stood at `b` then. So each
answer is a list of candidates, to be checked against the snapshot's two states.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.privacy.recorded_commands import targets_of
from agent_time_machine.store.shell import cues
from agent_time_machine.store.workspace import Workspace

_Pair = tuple[bytes, bytes]
_GLOB = re.compile(r"[*?[]")


class Transfers:
    def __init__(self, workspace: Workspace, snapshot: Snapshot) -> None:
        # Source and destination, in the order in which they ran.
        self.moves: list[_Pair] = []
        self._copies: list[_Pair] = []
        self._makes_folders = bool(
            snapshot.call and cues.MAKES_FOLDERS.search(snapshot.call.command)
        )
        self._is_plan = bool(snapshot.plan)
        self._trees, self._snapshot = workspace.trees, snapshot
        # As in `mv a "$(date)"`, where only running would tell.
        self.has_unknown_move = False
        if snapshot.call and cues.TRANSFERS.search(snapshot.call.command):
            targets = targets_of(workspace, snapshot.call)
            self.moves = [*_inside(workspace.root, targets.moves)]
            self._copies = [*_inside(workspace.root, targets.copies)]
            self.has_unknown_move = any(map(cues.MOVES.search, targets.not_covered))
            if self.moves and _GLOB.search(snapshot.call.command):
                self.moves += self._matched_then(snapshot.call.named)
        elif snapshot.plan and (stored := workspace.plans.get(snapshot.plan)):
            self.moves = [(s.moved_from, s.path) for s in stored.plan.steps if s.moved_from]

    def moved_to(self, path: bytes) -> list[bytes]:
        """Its names at the end, if it or a folder above it moved: `b` for `mv a t; mv t b`."""
        if self._is_plan:
            return [new + path[len(old) :] for old, new in self.moves if paths.within(path, [old])]
        names = [path]
        for move in self.moves:
            names = [*dict.fromkeys(n for name in names for n in landings(name, move) or [name])]
        return [name for name in names if name != path]

    def likeliest(self, arrivals: Sequence[bytes]) -> bytes:
        """After `mv a b`, `b` and `b/a` may both be new. It is `b/a` if the command made `b`.

        So it is if two things lead to `b`, as in `mv a c; mv c b` where `c` was a folder.
        """
        outer = min(arrivals, key=len)
        if len(arrivals) == 1:
            return outer
        sources = {old for old, _ in self.moves if self._trees.at(self._snapshot.before, old)}
        is_shared = sum(outer in self.moved_to(old) for old in sources) > 1
        return max(arrivals, key=len) if self._makes_folders or is_shared else outer

    def is_copied(self, source: bytes, destination: bytes) -> bool:
        """Whether content flows from one to the other, by `cp`, `mv` or a redirection."""
        return any(destination in landings(source, copy) for copy in self._copies)

    def _matched_then(self, named: Sequence[bytes]) -> list[_Pair]:
        """The glob of `mv * old` no longer matches what it moved, but the call named both ends."""
        at, before, after = self._trees.at, self._snapshot.before, self._snapshot.after
        sources = {old for old, _ in self.moves}
        folders = {folder for _, new in self.moves for folder in (new, paths.split(new)[0])}
        went = (p for p in named if p not in sources and at(before, p) and not at(after, p))
        pairs = ((old, paths.join(to, paths.split(old)[1])) for old in went for to in folders)
        ends = set(named)
        return sorted((old, new) for old, new in pairs if new in ends and at(after, new))


def landings(path: bytes, pair: _Pair) -> list[bytes]:
    source, destination = pair
    if path != source and not path.startswith(source + b"/"):
        return []
    name, (folder, last) = paths.split(source)[1], paths.split(destination)
    places = [paths.join(destination, name), destination, *([folder] if last == name else [])]
    return [place + path[len(source) :] for place in places if place]


def _inside(root: Path, pairs: Iterable[tuple[str, str]]) -> Iterator[_Pair]:
    for pair in pairs:
        with suppress(ValueError):
            source, destination = (
                os.fsencode(Path(one).relative_to(root).as_posix()) for one in pair
            )
            yield source, destination

"""What a snapshot's command, or its plan, says was moved and copied.

A command may have failed, and `mv a b` gives `b` or `b/a` by what stood at `b` then. So each
answer is a list of candidates, to be checked against the snapshot's two states.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.privacy.recorded_commands import targets_of
from agent_time_machine.store.workspace import Workspace

_Pair = tuple[bytes, bytes]
_MAY_TRANSFER = re.compile(r"\b(?:mv|cp)\b")


class Transfers:
    def __init__(self, workspace: Workspace, snapshot: Snapshot) -> None:
        # Source and destination, in the order in which they ran.
        self.moves: list[_Pair] = []
        self._copies: list[_Pair] = []
        self._makes_folders = bool(snapshot.call and "mkdir" in snapshot.call.command)
        self._is_plan = bool(snapshot.plan)
        if snapshot.call and _MAY_TRANSFER.search(snapshot.call.command):
            targets = targets_of(workspace, snapshot.call)
            self.moves = [*_inside(workspace.root, targets.moves)]
            self._copies = [*_inside(workspace.root, targets.copies)]
        elif snapshot.plan and (stored := workspace.plans.get(snapshot.plan)):
            self.moves = [(s.moved_from, s.path) for s in stored.plan.steps if s.moved_from]

    def moved_to(self, path: bytes) -> list[bytes]:
        """Its names at the end, if it or a folder above it moved: `b` for `mv a t; mv t b`."""
        if self._is_plan:
            return [new + path[len(old) :] for old, new in self.moves if paths.within(path, [old])]
        names = [path]
        for move in self.moves:
            names = [*dict.fromkeys(n for name in names for n in _landings(name, move) or [name])]
        return [name for name in names if name != path]

    def likeliest(self, arrivals: Iterable[bytes]) -> bytes:
        """After `mv a b`, `b` and `b/a` may both be new. It is `b/a` if the command made `b`."""
        return (max if self._makes_folders else min)(arrivals, key=len)

    def is_copied(self, source: bytes, destination: bytes) -> bool:
        """Whether content flows from one to the other, by `cp`, `mv` or a redirection."""
        return any(destination in _landings(source, copy) for copy in self._copies)


def _landings(path: bytes, pair: _Pair) -> list[bytes]:
    source, destination = pair
    if path != source and not path.startswith(source + b"/"):
        return []
    name, (folder, last) = paths.split(source)[1], paths.split(destination)
    places = [paths.join(destination, name), destination, *([folder] if last == name else [])]
    return [place + path[len(source) :] for place in places if place]


def _inside(root: Path, pairs: Iterable[tuple[str, str]]) -> Iterator[_Pair]:
    for pair in pairs:
        with suppress(ValueError):
            source, destination = (os.fsencode(Path(one).relative_to(root)) for one in pair)
            yield source, destination

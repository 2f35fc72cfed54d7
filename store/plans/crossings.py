"""Files that moved from one workspace to another, as in `mv a ../B/a`.

One workspace saw a deletion and the other a new file. The two go back together or not at all,
since half of that undo would leave no copy, or two. Paths are spelt as in the leading workspace.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from agent_time_machine.store.history.transfers import landings
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Change, Entry, is_folder
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import from_folder, path_text
from agent_time_machine.store.model.places import Place
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects.database import EMPTY_BLOB
from agent_time_machine.store.objects.trees import unlisted
from agent_time_machine.store.plans.partial import limited
from agent_time_machine.store.platform import spelling
from agent_time_machine.store.privacy.recorded_commands import targets_of
from agent_time_machine.store.shell import cues
from agent_time_machine.store.workspace import Workspace

# The path that an undo empties, and the one that it fills.
Tie = tuple[bytes, bytes]
# Each change with the root of its workspace.
_Changes = list[tuple[str, Change]]
_IN_SUM = ""


class Crossings:
    def __init__(self) -> None:
        # By the id of the call or plan.
        self._changes: dict[str, _Changes] = {_IN_SUM: []}
        self.ties: list[Tie] = []
        # What could not be saved under its old name, and so cannot be put back there.
        self._one_way: list[Tie] = []

    def add(self, place: Place, workspace: Workspace, snapshots: Sequence[Snapshot]) -> None:
        """One workspace's part of the work, newest first."""
        trees, in_sum = workspace.trees, dict[bytes, Change]()
        for snapshot in reversed(snapshots):
            own = self._changes.setdefault(_event(snapshot), [])
            for change in trees.diff(trees.root(snapshot.before), trees.root(snapshot.after)):
                change = change._replace(path=place.outer(change.path))
                own.append((place.root, change))
                in_sum[change.path] = in_sum.get(change.path, change)._replace(after=change.after)
        self._changes[_IN_SUM] += [(place.root, change) for change in in_sum.values()]

    def find(self, workspace: Workspace, snapshots: Sequence[Snapshot], *, again: bool) -> None:
        """Once every part is added. `snapshots` are those of the leading workspace."""
        found = {tie: None for changes in self._changes.values() for tie in _same_content(changes)}
        self.ties = [(old, new) if again else (new, old) for new, old in found]
        for call in () if again else {s.call.id: s.call for s in snapshots if s.call}.values():
            if call.elsewhere and cues.MOVES.search(call.command):
                moves = [
                    (_spelt(workspace, old), _spelt(workspace, new))
                    for old, new in targets_of(workspace, call).moves
                ]
                self._one_way += _unsaved(self._changes.get(call.id, []), moves)

    def held(self, plans: Mapping[Place, Plan]) -> dict[Place, Plan]:
        """The plans, without the steps whose other end stays as it is."""
        steps = {p.outer(s.path): (p, s.path) for p, plan in plans.items() for s in plan.steps}
        blocked = {
            place.outer(path)
            for place, plan in plans.items()
            for path, _ in (*plan.conflicts, *plan.gaps)
        }
        kept = {new: Conflict.CANNOT_MOVE_BACK(path_text(old)) for new, old in self._one_way}
        for emptied, filled in self.ties:
            if filled not in steps and paths.within(filled, blocked):
                kept[emptied] = Conflict.CANNOT_MOVE_BACK(path_text(filled))
            elif emptied not in steps and paths.within(emptied, blocked):
                kept[filled] = Conflict.TIED_TO(path_text(emptied))
        by_place: dict[Place, dict[bytes, Message]] = {place: {} for place in plans}
        for spelt in kept.keys() & steps.keys():
            place, path = steps[spelt]
            by_place[place][path] = kept[spelt]
        return {place: _without(plan, by_place[place]) for place, plan in plans.items()}


def with_other_ends(chosen: Iterable[bytes], ties: Sequence[Tie]) -> list[bytes]:
    named = dict.fromkeys(chosen)
    meant = (tie for tie in ties if any(paths.within(end, named) for end in tie))
    return [*named | {end: None for tie in meant for end in tie if not paths.within(end, named)}]


def _event(snapshot: Snapshot) -> str:
    return snapshot.call.id if snapshot.call else snapshot.plan or snapshot.id


def _spelt(workspace: Workspace, absolute: str) -> bytes:
    folder, name = os.path.split(absolute)
    return os.fsencode(
        from_folder(os.path.join(spelling.real_path(folder), name), str(workspace.root))
    )


def _content(entry: Entry | None) -> bytes | str:
    """Empty if it has none to be known by."""
    if entry is None or not entry.is_content or entry.oid == EMPTY_BLOB:
        return ""
    return entry.mark or entry.oid


def _same_content(changes: _Changes) -> Iterator[Tie]:
    """Each new path with its old one. Of several files with one content, the name decides."""
    went: dict[tuple[bytes | str, bytes], tuple[str, bytes]] = {}
    for root, (path, before, after) in changes:
        if after is None and (content := _content(before)):
            went[content, b""] = went[content, paths.split(path)[1]] = root, path
    for root, (path, before, after) in changes:
        if (content := _content(after)) != _content(before):
            source = went.get((content, paths.split(path)[1])) or went.get((content, b""))
            if source is not None and source[0] != root:
                yield path, source[1]


def _unsaved(changes: _Changes, moves: Sequence[Tie]) -> Iterator[Tie]:
    """After `mv dist ../B/old`, the files in `../B/old` are the only copy of an ignored `dist`."""
    came = {c.path: (root, c.after) for root, c in changes if c.after}
    sources: dict[bytes, tuple[str, bytes]] = {}
    for root, (path, before, after) in changes:
        if after is None and unlisted(before):
            places = (place for move in moves for place in landings(path, move))
            if (new := next((place for place in places if place in came), None)) is not None:
                sources[new] = root, path
    went = {
        change.path for _, change in changes if change.after is None and _content(change.before)
    }
    for path, (root, entry) in came.items() if sources else ():
        new = next((up for up in (path, *paths.parents(path)) if up in sources), None)
        if new is None or sources[new][0] == root or is_folder(entry):
            continue
        if (old := sources[new][1] + path[len(new) :]) not in went:
            yield path, old


def _without(plan: Plan, kept: Mapping[bytes, Message]) -> Plan:
    if not kept:
        return plan
    above = {parent for path in kept for parent in paths.parents(path)}
    steps = [
        step
        for step in plan.steps
        if step.path not in kept and (step.path not in above or is_folder(step.wanted))
    ]
    # A folder is not made only for files that now stay away.
    needed = {up for step in steps if step.path not in above for up in paths.parents(step.path)}
    steps = [s for s in steps if s.path not in above or s.expected or s.path in needed]
    conflicts = tuple(sorted((dict(plan.conflicts) | dict(kept)).items()))
    return limited(plan, steps)._replace(conflicts=conflicts)

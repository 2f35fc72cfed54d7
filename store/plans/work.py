"""The work that an undo takes back, with each of its changes sorted by how it goes back.

Files and links go to `store.changes`. Folders, databases and what was never saved go back whole.
Ignored files that the work did not mean to change are left as they are.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from agent_time_machine.store.changes import (
    Action,
    Hunk,
    Lineage,
    OnConflict,
    Step,
    delta,
    split_undo,
)
from agent_time_machine.store.history.elsewhere import roots_of
from agent_time_machine.store.history.restores import own_restores, targets_of
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Change, Kind, Reason, alike, is_folder, is_gap
from agent_time_machine.store.model.plans import StepNote, file_mark
from agent_time_machine.store.model.timeline import ALL, Cause, Effect, Snapshot
from agent_time_machine.store.plans import databases
from agent_time_machine.store.plans.draft import Draft
from agent_time_machine.store.plans.folders import FolderMoves
from agent_time_machine.store.plans.parts import Part
from agent_time_machine.store.plans.unsaved_moves import unsaved_moves
from agent_time_machine.store.scanning.sqlite_files import database_name


class Decision(NamedTuple):
    """What a person chose for one conflict. With no hunk, it is about the path as a whole."""

    path: bytes
    hunk: str
    how: OnConflict


class Choice(NamedTuple):
    """Which part of the work is meant. With no paths and no hunks, all of it."""

    paths: Sequence[bytes] = ()
    hunks: Sequence[str] = ()
    conflicts: OnConflict = OnConflict.LEAVE
    # These go back although git ignores them.
    ignored: Sequence[bytes] = ()
    # The work was undone, and is to be done again.
    again: bool = False
    # The commits, branches and tags that the work added go too.
    git: bool = False
    # For these conflicts, in place of `conflicts`.
    decisions: Sequence[Decision] = ()
    # Whether the request reaches the worktree in this absolute folder.
    may_touch: Callable[[bytes], bool] = lambda _: True
    # The absolute folders of the worktrees that the work added, and whose own plans remove them.
    emptied_worktrees: Sequence[bytes] = ()


class Net(NamedTuple):
    """What the work did to a path in sum."""

    change: Change
    # Those that changed it, oldest first.
    parts: list[Part]

    @property
    def is_nothing(self) -> bool:
        return alike(self.change.before, self.change.after)

    @property
    def note(self) -> StepNote | None:
        path, before, after = self.change
        call = self.parts[0].snapshot.call
        if call is None or call.effect is not Effect.SHELL or is_folder(before or after):
            return None
        return None if _among(path, set(call.named)) else StepNote.CHANGED_DURING


class Work:
    def __init__(self, draft: Draft, snapshots: Sequence[Snapshot], choice: Choice) -> None:
        """`snapshots` are newest first."""
        self.draft, self.choice = draft, choice
        self.named = set() if b"" in choice.paths else set(choice.paths)
        workspace = draft.tracker.workspace
        self.timeline = Timeline(workspace, draft.tracker.writer)
        # For each snapshot, the files and hunks that earlier undos took back.
        self._marks = {one.id: workspace.snapshots.taken_back(one.id) for one in snapshots}
        self.taken_back: set[str] = set() if choice.again else set().union(*self._marks.values())
        self.is_undone = choice.again and all(workspace.snapshots.undone(s.id) for s in snapshots)
        # Those of which an earlier undo took back a whole file, which is left out here.
        self._shortened: set[str] = set()
        self.parts = [self._part(one) for one in reversed(snapshots)]
        self.ignored = self._ignored()
        standing = [p for p in self.parts if choice.again or ALL not in self._marks[p.snapshot.id]]
        self.moves = unsaved_moves(draft, standing)
        if choice.again:
            self.parts = [part.inverse() for part in reversed(self.parts)]
            self.moves = [
                move._replace(names=move.names[::-1], parts=(*map(Part.inverse, move.parts[::-1]),))
                for move in self.moves
            ]
        self.nets = _nets(self.parts)
        self.lost: list[Change] = []
        self.databases: list[tuple[Part, Change]] = []
        self.files: dict[str, list[Change]] = {part.snapshot.id: [] for part in self.parts}
        self._sort()
        # The steps to sum, by id: the work's own, and the undos and redos that count with them.
        self.summed = {id: {c.path for c in changes} for id, changes in self.files.items()}
        self.steps = self._steps(snapshots)
        self._hunks: dict[str, tuple[Hunk, ...]] = {}
        self.folders = FolderMoves(self.timeline, self.summed.keys(), snapshots[-1].seq)
        self.lineage_after = cache(self._lineage_after)
        if len(self.parts) > 1 and self.taken_back:
            self.taken_back -= self._ambiguous()

    def is_chosen(self, *names: bytes) -> bool:
        return not self.named or any(_among(path, self.named) for path in names)

    def hunks_of(self, snapshot: str) -> tuple[Hunk, ...]:
        """What one snapshot did, apart from all others. It is of the work, or later."""
        if snapshot not in self._hunks:
            changes = next(step.changes for step in self.steps if step.id == snapshot)
            before, after = ({path: sides[n] for path, sides in changes.items()} for n in (0, 1))
            self._hunks[snapshot] = delta(before, after, self.timeline.blobs).hunks
        return self._hunks[snapshot]

    def _ambiguous(self) -> set[str]:
        """Marks of hunks that the work made in several places. The files tell which are out."""
        every = [hunk for id in self.files if self.files[id] for hunk in self.hunks_of(id)]
        counts = Counter((hunk.path, hunk.removed, hunk.added) for hunk in every)
        edits = (hunk for hunk in every if hunk.action is Action.EDIT)
        return {hunk.id for hunk in edits if counts[hunk.path, hunk.removed, hunk.added] > 1}

    def has_moved_unsaved(self, path: bytes) -> bool:
        return any(paths.within(path, move.names) for move in self.moves)

    def place(self, path: bytes) -> bytes:
        """For a file that is to come back: its path today, if its folder has been renamed."""
        folder, name = paths.split(path)
        net = self.nets.get(path)
        return paths.join(self.folders.place(folder, net.parts[-1]), name) if net else path

    def _lineage_after(self, snapshot: str) -> Lineage:
        at = next(at for at, step in enumerate(self.steps) if step.id == snapshot)
        return Lineage(self.steps[at + 1 :], self.timeline.blobs)

    def _part(self, snapshot: Snapshot) -> Part:
        trees, marks = self.draft.trees, self._marks[snapshot.id]
        before, after = trees.root(snapshot.before), trees.root(snapshot.after)
        every = [c for c in trees.diff(before, after) if not alike(c.before, c.after)]
        changes = iter(every)
        if not self.choice.again and ALL in marks:
            changes = (c for c in changes if c.ignored and c.after)
        elif not self.choice.again:
            changes = (c for c in changes if not marks or file_mark(c.path) not in marks)
        elif not self.is_undone:
            changes = (c for c in changes if self._may_be_undone(snapshot, c))
        if len(left := [*changes]) < len(every):
            self._shortened.add(snapshot.id)
        return Part(snapshot, before, after, left)

    def _may_be_undone(self, snapshot: Snapshot, change: Change) -> bool:
        """A redo of work that is partly undone leaves alone the files that no undo took."""
        path, before, after = change
        if file_mark(path) in self._marks[snapshot.id] or is_folder(before or after):
            return True
        changed = Changed(exactly=[path])
        query = SnapshotQuery(after_seq=snapshot.seq, causes=[Cause.RESTORE], changed=changed)
        has_moved = before and after and self.draft.now(path) is None
        return bool(has_moved or self.draft.tracker.workspace.snapshots.newest(query))

    def _ignored(self) -> dict[bytes, Change]:
        """The ignored paths that stay. What one call meant to change goes back in all of them."""
        found = {p: net.change for p, net in _nets(self.parts).items() if net.change.ignored}
        changes = [change for part in self.parts for change in part.changes]
        calls = {part.snapshot.call.id if part.snapshot.call else None for part in self.parts}
        in_sum = len(self.parts) > len(calls) == 1 and all(c.ignored for c in changes)
        # Where nothing but ignored files changed, an undo can mean nothing else.
        if in_sum or all(part.snapshot.ignored_only for part in self.parts):
            return {}
        asked_for = {*self.named, *self.choice.ignored}
        meant = {database_name(path) for part in self.parts for path in self._meant(part)}
        return {
            path: change
            for path, change in found.items()
            if not _among(path, asked_for) and database_name(path) not in meant
        }

    def _meant(self, part: Part) -> Iterator[bytes]:
        """What it named or deleted, and so did not just change while it ran."""
        snapshot = part.snapshot
        named = set(snapshot.call.named if snapshot.call else ())
        above = {parent for path in named for parent in paths.parents(path)}
        for change in part.changes:
            path, _, after = change
            if change.ignored and (
                snapshot.cause is Cause.RESTORE
                or _among(path, named)
                or (is_folder(after) and path in above)
                or not (after or databases.is_checkpointed(self.draft.trees, change, part.after))
            ):
                yield path

    def _sort(self) -> None:
        seen: set[bytes] = set()

        @cache
        def is_database(name: bytes) -> bool:
            nets = (self.nets[one] for one in databases.members(name) if one in self.nets)
            roots = (root for net in nets for root in (net.parts[0].before, net.parts[-1].after))
            return any(self.draft.database_of(name, root) for root in roots)

        for part in self.parts:
            for change in part.changes:
                path, before, after = change
                if path in self.ignored or self.has_moved_unsaved(path):
                    continue
                if before and before.reason is Reason.WORKTREE and self._wrote_in(part, path):
                    continue  # That worktree's own part of the plan brings it back.
                if self._goes_with_git(part, change):
                    continue
                # What was never saved is no loss if the work itself made it.
                if is_gap(before) and (path not in seen or is_folder(after)):
                    self.lost.append(change)
                elif not any(side and not is_folder(side) for side in (before, after)):
                    continue
                elif path in databases.members(name := database_name(path)) and is_database(name):
                    self.databases.append((part, change))
                else:
                    self.files[part.snapshot.id].append(change)
                    seen.add(path)

    def _goes_with_git(self, part: Part, change: Change) -> bool:
        """Whether it is a worktree that the git step moves, or removes."""
        if not any(side and side.reason is Reason.WORKTREE for side in change[1:3]):
            return False
        moved = (
            end for one in part.snapshot.git_changes if one.is_move for end in (one.old, one.new)
        )
        folder = self.draft.tracker.rules.absolute(change.path)
        return folder in (*moved, *self.choice.emptied_worktrees)

    def _wrote_in(self, part: Part, path: bytes) -> bool:
        return os.fsdecode(self.draft.tracker.rules.absolute(path)) in roots_of(part.snapshot)

    def _steps(self, snapshots: Sequence[Snapshot]) -> list[Step]:
        """Up to today. A step of the work keeps its id only for the changes in `files`."""
        steps = self.timeline.steps(snapshots[-1])
        if self.choice.again:
            # To do work again is to take back an undo of it, imagined just before it was done.
            last = next(at for at, step in enumerate(steps) if step.id == snapshots[0].id)
            back = [
                Step(id, {path: (after, before) for path, (before, after) in changes.items()})
                for id, changes, _ in reversed(steps[: last + 1])
            ]
            steps = self._with_undos_split(steps, snapshots[0])
            steps = [*back, *(s._replace(id=None) if s.id in self.files else s for s in steps)]
        else:
            self.summed |= self._own_restores(steps)
        split = []
        for step in steps:
            if step.id is None or step.id not in self.summed:
                split.append(step)
                continue
            rest = dict(step.changes)
            own = {path: rest.pop(path) for path in sorted(self.summed[step.id]) if path in rest}
            split += [step._replace(changes=own), *([Step(None, rest, step.clues)] if rest else [])]
        return split

    def _with_undos_split(self, steps: Sequence[Step], last: Snapshot) -> list[Step]:
        """Each undo that took this work back along with other work."""
        query = SnapshotQuery(after_seq=last.seq, causes=[Cause.RESTORE])
        targets = {o.id: targets_of(o) for o in self.draft.tracker.workspace.snapshots.where(query)}
        own = self.files.keys()
        shared = {id for id, some in targets.items() if some & own and some - own}
        split: list[Step] = []
        for step in steps:
            is_shared = step.id in shared
            split += split_undo(step, split, own, self.timeline.blobs) if is_shared else [step]
        return split

    def _own_restores(self, steps: Sequence[Step]) -> dict[str, set[bytes]]:
        """The undos and redos of this work alone, with their paths, if one came in its midst.

        In "edit, undo, another edit, redo", it is the redo that wrote today's first edit.
        """
        own = own_restores(self.draft.tracker.workspace, [part.snapshot for part in self.parts])
        if not own or next(iter(own)).seq > self.parts[-1].snapshot.seq:
            return {}
        changes = {step.id: step.changes for step in steps}
        return {
            one.id: {path for path in changes.get(one.id, ()) if self._is_summed(path, about)}
            for one, about in own.items()
        }

    def _is_summed(self, path: bytes, snapshots: set[str]) -> bool:
        """A path that the work never touched is a later name for one of its files."""
        if not self._shortened.isdisjoint(snapshots):
            return all(path in self.summed[id] for id in self._shortened & snapshots)
        return path not in self.nets or any(path in each for each in self.summed.values())


def _nets(parts: Sequence[Part]) -> dict[bytes, Net]:
    nets: dict[bytes, Net] = {}
    for part in parts:
        for change in part.changes:
            net = nets.setdefault(change.path, Net(change, []))
            _, first, last = net.change
            sides = [s for s in (first, last, change.before) if s and s.kind is Kind.FILE]
            # A mode that someone else set between two parts is not the work's.
            if net.parts and len(sides) == 3 and sides[1].mode != sides[2].mode:
                first = sides[0]._replace(mode=sides[2].mode)
            net.parts.append(part)
            nets[change.path] = Net(change._replace(before=first), net.parts)
    return nets


def _among(path: bytes, named: set[bytes]) -> bool:
    """Naming a database names its log, which is all that changes while it is held open."""
    return paths.within(path, named) or database_name(path) in named

"""Today's files without some snapshots, or some hunks of them, as `store.changes` gives them.

Nothing here writes, so it serves bisect's trials and a store that is read-only.
"""

import copy
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, Self

from agent_time_machine.store.changes import (
    Action,
    Lineage,
    Oid,
    OnConflict,
    Step,
    carry,
    delta,
    resolve,
    whole_moves,
)
from agent_time_machine.store.history.edits import changes_of, is_cache
from agent_time_machine.store.history.patches import is_opaque, version_of
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.model.entries import Change, Entry, Kind, alike
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.objects.layout import git_mode
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.text.patch import Version, file_patch
from agent_time_machine.store.workspace import Workspace


class Piece(NamedTuple):
    """A part of a snapshot that can be taken back alone."""

    # The file's name after the snapshot, and before it.
    path: bytes
    old_path: bytes
    # None for a change of mode alone.
    hunk: str | None = None
    # Where the snapshot left it, from 1. None if it is about the whole file.
    line: int | None = None


class Reverted(NamedTuple):
    # What a path should hold, and its bytes if a merge made them and no snapshot has them.
    entry: Entry | None
    data: bytes | None = None


class Without(NamedTuple):
    # Only the paths that would differ from today's.
    files: dict[bytes, Reverted]
    conflicts: set[bytes]


class Removal(NamedTuple):
    """Some or all of a snapshot, to be taken out."""

    snapshot: Snapshot
    pieces: Sequence[Piece]
    # Later work that rewrote its very words goes with it.
    override: bool = False


class TakingOut:
    def __init__(
        self,
        workspace: Workspace,
        today: bytes,
        snapshot: Snapshot,
        only: Collection[bytes] = (),
        until: Snapshot | None = None,
    ) -> None:
        """Without `only`, every file but caches and those whose content cannot be read.

        A past state can stand for `today`, and `until` is then the last snapshot before it.
        """
        self.snapshot, self._workspace, self._today = snapshot, workspace, today
        self._changed: Mapping[bytes, Reverted] = {}
        self._timeline = timeline = Timeline(workspace)
        self._changes = {
            change.path: change
            for change in changes_of(workspace, snapshot)
            if (change.path in only if only else _can_be_tried(change))
        }
        before = {path: timeline.version(path, c.before) for path, c in self._changes.items()}
        after = {path: timeline.version(path, c.after) for path, c in self._changes.items()}
        did = delta(before, after, timeline.blobs)
        self._undo = did.inverse()
        self._since = Lineage(timeline.steps(snapshot, today, until=until)[1:], timeline.blobs)
        self.hunks = did.hunks
        self.pieces = [
            Piece(h.path, h.file.old_path, h.id, h.line if h.action is Action.EDIT else None)
            for h in did.hunks
        ]
        self.pieces += [
            Piece(path, path)
            for path, change in self._changes.items()
            if before[path] and before[path] == after[path] and not alike(*change[1:])
        ]

    def without(self, pieces: Sequence[Piece], *, override: bool = False) -> Without:
        """Later work is kept, even on the same line. With `override`, its disputed words go."""
        blobs, ids = self._timeline.blobs, {piece.hunk for piece in pieces if piece.hunk}
        chosen = self._undo.select(ids=whole_moves(ids, self._undo.hunks, blobs))
        # Whether the rest still works without these hunks is for a trial to show.
        carried = carry(chosen._replace(unselected=()), self._since)
        resolved = resolve(carried, blobs, OnConflict.OVERRIDE)
        if resolved.overridden and not override:
            resolved = resolve(carried, blobs)
        files: dict[bytes, Reverted] = {}
        for path, oid in resolved.files.items():
            files[path] = self._holding(path, oid, resolved.renamed.get(path, path))
        for piece in pieces:
            files |= self._mode_back(piece, files)
        return Without(files, {one.path for one in resolved.conflicts})

    def needed_by(self, ids: Collection[str]) -> set[str]:
        """Other hunks that an undo of these would be refused without, such as a lost import."""
        blobs = self._timeline.blobs
        chosen = whole_moves({*ids}, self._undo.hunks, blobs)
        carried = carry(self._undo.select(ids=chosen), self._since)
        held = resolve(carried, blobs, OnConflict.OVERRIDE).held
        return {*chosen, *(tie.needs for tie in held.values())}.difference(ids)

    def on_top_of(self, changed: Mapping[bytes, Reverted]) -> Self:
        """As if one more step had changed today's files in this way."""
        if not changed:
            return self
        timeline = self._timeline

        def version(path: bytes, entry: Entry | None, data: bytes | None = None) -> Oid:
            if data is None:
                return timeline.version(path, entry)
            # By its real id, so that a return to an earlier version is seen as one.
            timeline.blobs.made[oid := object_id(BLOB, data)] = data
            return oid

        sides = {p: (version(p, self._now(p)), version(p, *to)) for p, to in changed.items()}
        step = Step(None, {path: (was, now) for path, (was, now) in sides.items() if was != now})
        other = copy.copy(self)
        other._changed = changed
        other._since = Lineage([*self._since.steps, step], timeline.blobs)
        return other

    def places(self, pieces: Sequence[Piece]) -> list[tuple[bytes, int | None]]:
        """Where each stands today."""
        ids = [piece.hunk for piece in pieces if piece.hunk and piece.line]
        carried = carry(self._undo.select(ids=ids), self._since)
        today: dict[str | None, tuple[bytes, int | None]] = {
            id: (one.path, one.line)
            for one in (*carried.clean, *carried.conflicts, *carried.gone)
            for id in one.patch.ids
        }
        chosen = set(pieces)
        return [today.get(one.hunk, (one.path, None)) for one in self.pieces if one in chosen]

    def patch(self, files: dict[bytes, Reverted]) -> Iterator[bytes]:
        """From today's files. Private ones are left out."""
        privacy = Privacy(self._workspace)

        def version(entry: Entry | None, data: bytes | None = None) -> Version | None:
            if entry is None or not entry.is_content or data is None:
                return version_of(self._workspace, entry)
            return Version(data, int(git_mode(entry), 8))

        for path, (entry, data) in sorted(files.items()):
            now = self._now(path)
            merged_secret = data is not None and privacy.fingerprints.has_secret(data)
            if not privacy.withholds(Change(path, now, entry)) and not merged_secret:
                yield file_patch(path, version(now), version(entry, data), binary=False)

    def _now(self, path: bytes) -> Entry | None:
        if path in self._changed:
            return self._changed[path].entry
        return self._workspace.trees.at(self._today, path)

    def _holding(self, path: bytes, oid: bytes | None, today_at: bytes) -> Reverted:
        """A file keeps today's mode. One that comes back has the mode that it had."""
        if oid is None:
            return Reverted(None)
        change, timeline = self._changes.get(path), self._timeline
        was, now = change.before if change else None, self._now(today_at)
        if (data := timeline.blobs.made.get(oid)) is not None:
            return Reverted(now or was, data)
        entry = was if was and timeline.version(path, was) == oid else timeline.entries[oid]
        is_file = now and now.kind is entry.kind is Kind.FILE
        return Reverted(entry._replace(mode=now.mode) if now and is_file else entry)

    def _mode_back(self, piece: Piece, files: dict[bytes, Reverted]) -> dict[bytes, Reverted]:
        """A file's mode goes back with any piece of it, unless it was set again since."""
        was, became = self._changes[piece.old_path].before, self._changes[piece.path].after
        if not (was and became and was.kind is became.kind is Kind.FILE) or was.mode == became.mode:
            return {}
        legs = [*self._since.history(piece.path, self._timeline.version(piece.path, became))]
        path = legs[-1].change.path if legs else piece.path
        path = piece.old_path if files.get(path) == Reverted(None) else path
        entry, data = files.get(path) or self._changed.get(path) or Reverted(self._now(path))
        if entry is None or entry.mode != became.mode:
            return {}
        return {path: Reverted(entry._replace(mode=was.mode), data)}


class Remover:
    """Takes several snapshots out of a state, one after the other and the newest first."""

    def __init__(self, workspace: Workspace, today: bytes) -> None:
        self._today = today
        self._taking_out = lru_cache(16)(partial(TakingOut, workspace))

    def taking_out(self, snapshot: Snapshot) -> TakingOut:
        return self._taking_out(self._today, snapshot, (), None)

    def whole(self, snapshot: Snapshot) -> Removal:
        return Removal(snapshot, self.taking_out(snapshot).pieces)

    def is_whole(self, removal: Removal) -> bool:
        return len(removal.pieces) == len(self.taking_out(removal.snapshot).pieces)

    def without(
        self, removals: Iterable[Removal], state: bytes | None = None, until: Snapshot | None = None
    ) -> dict[bytes, Reverted]:
        """What differs from today's files, or from the `state` that follows `until`."""
        files: dict[bytes, Reverted] = {}
        for snapshot, pieces, override in sorted(removals, key=lambda one: -one.snapshot.seq):
            taking = self._taking_out(state or self._today, snapshot, (), until)
            files = files | taking.on_top_of(files).without(pieces, override=override).files
        return files


def paths_of(pieces: Iterable[Piece]) -> list[bytes]:
    return sorted({path for piece in pieces for path in (piece.path, piece.old_path)})


def _can_be_tried(change: Change) -> bool:
    return not (is_cache(change.path) or is_opaque(change.before) or is_opaque(change.after))

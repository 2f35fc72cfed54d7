"""The engine's hunks, conflicts and ties, as the values that a plan shows."""

from collections.abc import Iterator

from agent_time_machine.store.changes import (
    Action,
    Blobs,
    CarriedHunk,
    ConflictKind,
    Hunk,
    Oid,
    Tie,
    TieKind,
)
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.model.plans import Clash, Excerpt, PlannedHunk
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.text.close_merge import merge_closely

_BY_KIND = {
    ConflictKind.MOVED: Conflict.MOVED_SINCE,
    ConflictKind.RENAMED: Conflict.NAME_REPLACED,
    ConflictKind.SYNTAX: Conflict.WOULD_NOT_PARSE,
}


class Describer:
    def __init__(self, tracker: Tracker, blobs: Blobs) -> None:
        self._tracker, self._blobs = tracker, blobs
        self._stored: dict[bytes, bytes] = {}

    def hunk(self, hunk: Hunk, at: CarriedHunk) -> PlannedHunk:
        counts = _lines(hunk.added), _lines(hunk.removed)
        return PlannedHunk(hunk.id, at.path, at.line, *counts, hunk.action, *self._sides(hunk))

    def clash(self, one: CarriedHunk) -> Clash:
        patch = one.patch
        line = one.line if one.action is Action.EDIT and one.oid else 0
        today = self._excerpt(one.path, one.oid, patch.start, one.today)
        sides = self._sides(one.hunks[0])
        return Clash(one.path, line, patch.caused_by or "", patch.ids, *sides, today)

    def reasons(self, one: CarriedHunk) -> Iterator[tuple[bytes, Message]]:
        patch, hunk = one.patch, one.hunks[0]
        if one.oid is None and not (one.action is Action.DELETE and hunk.is_apart):
            yield one.path, Conflict.DELETED_SINCE()
        elif one.action is Action.RENAME:
            yield one.path, Conflict.CANNOT_MOVE_BACK(path_text(hunk.path))
            if patch.conflict is ConflictKind.OCCUPIED:
                yield hunk.path, Conflict.REPLACED_SINCE()
        elif one.action is Action.CREATE:
            yield one.path, Conflict.REPLACED_SINCE()
        elif patch.conflict in _BY_KIND:
            yield one.path, _BY_KIND[patch.conflict](patch.caused_by or "")
        elif one.action is Action.DELETE:
            yield one.path, Conflict.CREATED_THEN_EDITED()
        elif one.action is Action.REPLACE or self._blobs.is_unit(one.oid):
            yield one.path, Conflict.CANNOT_MERGE()
        else:
            joins = merge_closely(patch.base, one.today, patch.wanted, override=False) is not None
            yield one.path, Conflict.SAME_LINES(one.line, patch.caused_by or "", joins)

    def _sides(self, hunk: Hunk) -> tuple[Excerpt | None, Excerpt | None]:
        """The lines that come back, and those that go."""
        if hunk.action is Action.RENAME:
            return None, None
        old_path, path, before, after = hunk.file
        return (
            self._excerpt(path, after, hunk.offset, hunk.added),
            self._excerpt(old_path, before, hunk.old_offset, hunk.removed),
        )

    def _excerpt(self, path: bytes, oid: Oid, start: int, text: bytes) -> Excerpt | None:
        if oid is None or (not text and self._blobs.is_unit(oid)):
            return None
        if oid in self._blobs.made and oid not in self._stored:
            self._stored[oid] = self._tracker.writer.add(BLOB, self._blobs.made[oid])
        return Excerpt(path, self._stored.get(oid, oid), start, start + len(text))


def why_held(tie: Tie, needed: Hunk) -> Message:
    if tie.kind is TieKind.MOVE:
        return Conflict.CANNOT_MOVE_BACK(path_text(needed.path))
    if tie.kind in (TieKind.DEFINITION, TieKind.SYNTAX):
        return Conflict.TIED_TO_HUNK(needed.id, path_text(needed.path))
    if tie.kind is TieKind.MENTION:
        return Conflict.STILL_USED(path_text(needed.file.old_path))
    return Conflict.CANNOT_MERGE()


def _lines(text: bytes) -> int:
    return text.count(b"\n") + (text[-1:] not in b"\n")

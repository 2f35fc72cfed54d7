"""Taking one call's changes back in a draft, path by path, and merging with what came later."""

import contextlib
import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

from agent_time_machine.store.history.moves import Moves
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import (
    ROUTINE_GAPS,
    Area,
    Change,
    Entry,
    Kind,
    Reason,
    alike,
    is_folder,
    is_gap,
)
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.plans import StepNote
from agent_time_machine.store.model.timeline import Cause, Effect
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.plans import databases
from agent_time_machine.store.plans.draft import Draft, Want
from agent_time_machine.store.plans.parts import JoinedCall
from agent_time_machine.store.plans.remains import LeftAlone
from agent_time_machine.store.scanning.sqlite_files import database_name
from agent_time_machine.store.text.close_merge import merge_closely
from agent_time_machine.store.text.merge import first_conflict, merge

# Saying why a merge fails takes more merges, so only so many files and changes are looked at.
_MOST_EXPLAINED = 20
_Merge = Callable[[bytes, bytes, bytes], bytes | None]
_BY_WORDS = functools.partial(merge_closely, override=False)
_OVERRIDING = functools.partial(merge_closely, override=True)


class UndoScope(NamedTuple):
    # With none, every path is taken back.
    only: set[bytes]
    # These are taken back even if git ignores them.
    asked_for: set[bytes]
    all_ignored: bool


class Reversing:
    def __init__(
        self, draft: Draft, whole: JoinedCall, scope: UndoScope, moves: Moves, remains: LeftAlone
    ) -> None:
        self._draft = draft
        self._only, self._asked_for, self._all_ignored = scope
        self._moves = moves
        self._remains = remains
        self._snapshot = snapshot = whole.parts[0]
        self._whole = whole
        self._before = whole.before
        self._after = whole.after
        self._named = set(snapshot.call.named if snapshot.call else ())
        # What it deleted and now brings back, and what it created that has been edited since.
        self._brought_back: dict[bytes, Want] = {}
        self._edited: dict[bytes, Entry | None] = {}

    def run(self, passing: set[bytes]) -> None:
        draft = self._draft
        for change in self._whole.changes:
            path, before, after = change
            if alike(before, after) or path in passing:
                continue
            place = self._place_now(change)
            if place in draft.conflicts or not self._is_chosen(change, place):
                continue
            if path in draft.gaps and not is_gap(before) and draft.current(path) is None:
                # What was never saved came and went within the work that is taken back.
                del draft.gaps[path]
                draft.want(path, Want(before, self._before, self._note(change)))
            elif change.ignored and not self._takes_ignored(change):
                self._leave_ignored(change)
            elif before is not None and before.kind is Kind.GAP:
                if not alike(draft.current(path), before) or not before.mark:
                    draft.lost(path, before)
                if before.reason is Reason.REGENERABLE and draft.current(path) is None:
                    self._remains.regenerable.append(path)
            elif before is None and place != path:
                self._remains.moved.append(place)
            else:
                self._take_back(change._replace(path=place), self._note(change))
        self._move_back_edited()

    def _leave_ignored(self, change: Change) -> None:
        path, before, after = change
        if after is None or after.reason in ROUTINE_GAPS:
            return
        if after.is_content or (before and before.is_content):
            self._remains.ignored.append(path)
        elif after.mark:  # Its size or time differs, and not only what we know of it.
            self._remains.unsaved.append(path)

    def _place_now(self, change: Change) -> bytes:
        """The file's path, after any later moves."""
        path, current = change.path, self._draft.current
        if change.after is None or not change.after.is_content or current(path) is not None:
            return path
        return next((new for new in self._moves.since(self._snapshot, path) if current(new)), path)

    def _move_back_edited(self) -> None:
        """A file that this change moved takes its later edits back to its old path."""
        draft = self._draft
        moved = (
            self._moves.among(self._whole.changes) if self._edited and self._brought_back else {}
        )
        sources = {new: old for old, new in moved.items()}
        for path, after in self._edited.items():
            source, current = sources.get(path, b""), draft.current(path)
            want = self._brought_back.get(source)
            if want and current and (merged := self._joined(source, after, current, want.entry)):
                draft.want(source, want._replace(entry=merged, merged=True))
                draft.want(path, want._replace(entry=None))
            else:
                reason = Conflict.CREATED_THEN_EDITED()
                self._conflict(path, reason, Want(None, self._before))

    def _is_chosen(self, change: Change, place: bytes) -> bool:
        if not self._only or _among(change.path, self._only) or _among(place, self._only):
            return True
        return is_gap(change.before) and any(change.path in paths.parents(p) for p in self._only)

    def _takes_ignored(self, change: Change) -> bool:
        snapshot = self._snapshot
        return (
            is_meant(self._draft.trees, self._whole, change, self._named)
            or snapshot.cause is Cause.RESTORE
            or self._all_ignored
            or _among(change.path, self._asked_for)
            or (
                is_folder(change.after)
                and any(change.path in paths.parents(p) for p in self._named)
            )
        )

    def _take_back(self, change: Change, note: StepNote | None) -> None:
        draft = self._draft
        path, before, after = change
        current = draft.current(path)
        want = Want(before, self._before, note)
        if alike(current, before):
            # What a log held may have gone into its database since.
            main = database_name(path)
            if main != path and databases.telling(path, after) and self._database_moved_on(path):
                want = want._replace(entry=draft.trees.lookup(self._before, main))
                self._conflict(main, Conflict.DATABASE_CHANGED(), want)
            return
        if is_gap(current):
            draft.want(path, want)
        elif is_folder(current) and is_folder(before) and not alike(current, after):
            # Made again since, or given another mode, which is later work.
            if draft.force and is_folder(after):
                self._conflict(path, Conflict.REPLACED_SINCE(), want)
        elif not is_folder(current) and self._database_moved_on(path):
            self._conflict(path, Conflict.DATABASE_CHANGED(), want)
        elif alike(current, after) or (is_folder(current) and is_folder(after)):
            draft.want(path, want)
            if after is None:
                self._brought_back[path] = want
        elif current is None:
            if not is_folder(before):
                self._conflict(path, Conflict.DELETED_SINCE(), want)
        elif (merged := self._joined(path, after, current, before)) is not None:
            # Not `current`, which may itself be a merge that no snapshot holds.
            is_new = merged.oid not in [one.oid for one in (draft.now(path), before) if one]
            draft.want(path, want._replace(entry=merged, merged=is_new))
        elif before is None:
            self._edited[path] = after
        elif after is None:
            self._conflict(path, Conflict.REPLACED_SINCE(), want)
        else:
            self._conflict(path, self._why_not_merged(change, current), want)

    def _joined(
        self, path: bytes, base: Entry | None, ours: Entry, theirs: Entry | None
    ) -> Entry | None:
        """As git would merge them; under force, as closely as can be."""
        for how in (merge, _BY_WORDS, _OVERRIDING) if self._draft.force else (merge,):
            if merged := self._merged(base, ours, theirs, how):
                if how is _OVERRIDING:
                    self._remains.overridden.append(path)
                return merged
        return None

    def _conflict(self, path: bytes, reason: Message, forced: Want) -> None:
        if self._draft.force:
            self._draft.want(path, forced)
            self._remains.overridden.append(path)
        else:
            self._draft.conflict(path, reason)

    def _why_not_merged(self, change: Change, current: Entry) -> Message:
        """With the line, and the later change that got in the way."""
        draft, (path, before, after) = self._draft, change
        texts = None if draft.force else self._texts(after, current, before)
        if texts is None or len(draft.conflicts) >= _MOST_EXPLAINED:
            return Conflict.CANNOT_MERGE()
        touched = SnapshotQuery(after_seq=self._snapshot.seq, changed=Changed(exactly=[path]))
        later = draft.tracker.workspace.snapshots.where(touched)
        caused_by = ""
        for snapshot in itertools.islice(later, _MOST_EXPLAINED):
            with contextlib.suppress(Damaged):
                was = draft.trees.lookup(draft.trees.root(snapshot.before), path)
                if (earlier := self._texts(after, was, before)) and merge(*earlier) is not None:
                    caused_by = snapshot.id
                    break
        joins = _BY_WORDS(*texts) is not None
        return Conflict.SAME_LINES(first_conflict(*texts) or 0, caused_by, joins)

    def _database_moved_on(self, path: bytes) -> bool:
        draft = self._draft
        database = draft.database_of(path, self._before)
        for member in databases.members(database) if database else ():
            now = databases.telling(member, draft.current(member))
            sides = (draft.trees.lookup(root, member) for root in (self._after, self._before))
            if not any(alike(now, databases.telling(member, side)) for side in sides):
                return True
        return False

    def _merged(
        self, base: Entry | None, ours: Entry, theirs: Entry | None, how: _Merge
    ) -> Entry | None:
        texts = self._texts(base, ours, theirs)
        data = how(*texts) if texts else None
        if base is None or theirs is None or data is None:
            return None
        mode = theirs.mode if ours.mode == base.mode else ours.mode
        return ours._replace(oid=self._draft.tracker.writer.add(BLOB, data), mode=mode)

    def _texts(self, *sides: Entry | None) -> list[bytes] | None:
        """If all are files that may be read."""
        files = [s for s in sides if s and s.kind is Kind.FILE and s.area is not Area.SEALED]
        read = self._draft.tracker.writer.batch.read
        return [read(file.oid) for file in files] if len(files) == len(sides) else None

    def _note(self, change: Change) -> StepNote | None:
        call = self._snapshot.call
        if (
            call is None
            or call.effect is not Effect.SHELL
            or is_folder(change.before or change.after)
        ):
            return None
        return None if _among(change.path, self._named) else StepNote.CHANGED_DURING


def is_meant(trees: Trees, whole: JoinedCall, change: Change, named: set[bytes]) -> bool:
    """Whether the call named or deleted this ignored path, which did not just change meanwhile."""
    deleted = change.after is None and not databases.is_checkpointed(trees, change, whole.after)
    return deleted or _among(change.path, named)


def _among(path: bytes, named: set[bytes]) -> bool:
    """Naming a database names its log, which is all that changes while it is held open."""
    return paths.within(path, named) or database_name(path) in named

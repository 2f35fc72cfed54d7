"""Takes back what has no lines: modes, folders, databases, and what was never saved."""

import hashlib
from itertools import pairwise

from agent_time_machine.store.changes import Action, is_replaced
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import (
    ROUTINE_GAPS,
    Change,
    Entry,
    Kind,
    Reason,
    alike,
    is_folder,
    is_gap,
)
from agent_time_machine.store.model.file_names import is_build_output
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.model.plans import PlannedHunk
from agent_time_machine.store.objects.trees import unlisted
from agent_time_machine.store.plans import databases
from agent_time_machine.store.plans.contents import Contents
from agent_time_machine.store.plans.draft import Want
from agent_time_machine.store.plans.left_alone import LeftAlone
from agent_time_machine.store.plans.outcome import Outcome
from agent_time_machine.store.plans.parts import Part
from agent_time_machine.store.plans.unsaved_moves import (
    UnsavedMove,
    copies_left,
    is_back,
    is_empty_folder,
    made_anew,
    moved_entry,
)
from agent_time_machine.store.plans.work import Net, Work
from agent_time_machine.store.scanning.sqlite_files import database_name


class WholeEntries:
    """Runs after `Contents`, and sees the files as that has left them in the draft."""

    def __init__(
        self, work: Work, contents: Contents, outcome: Outcome, left_alone: LeftAlone
    ) -> None:
        self._work, self._contents, self._outcome, self._left_alone = (
            work,
            contents,
            outcome,
            left_alone,
        )
        self._draft = work.draft

    def take_back(self) -> None:
        work = self._work
        for change in work.ignored.values():
            if work.is_chosen(change.path) and not alike(change.before, change.after):
                self._leave_ignored(change)
        for change in work.lost:
            self._lose(change)
        for move in work.moves:
            self._move_back(move)
        left = (path for part in work.parts for path in copies_left(self._draft, part))
        self._left_alone.unsaved += [path for path in left if not work.has_moved_unsaved(path)]
        anew = (path for part in work.parts for path in made_anew(self._draft, part))
        self._left_alone.regenerable += [path for path in anew if work.is_chosen(path)]
        for part, change in reversed(work.databases):
            self._database(part, change)
        self._modes()
        filled = {parent for path in work.nets for parent in paths.parents(path)}
        written = (path for _, each in self._outcome.planned.values() for path in each)
        needed = {parent for path in written for parent in paths.parents(path)}
        for path, net in work.nets.items():
            _, before, after = net.change
            if path in work.ignored or work.has_moved_unsaved(path) or net.is_nothing:
                continue
            if is_folder(before) or (is_folder(after) and before is None):
                place = work.folders.place(path, net.parts[-1])
                is_chosen = work.is_chosen(path, place)
                # A folder that came or went with its files is no hunk of its own.
                if path not in filled or (is_folder(before) and is_folder(after)):
                    self._folder(net, place, self._offer("folder", net.change, at=place))
                elif place in needed or (is_chosen and not work.choice.hunks):
                    self._folder(net, place, is_chosen)
        if not work.named and not work.choice.hunks:
            for new, old in self._renamed_folders().items():
                self._take_along(new, old)

    def _offer(self, kind: str, change: Change, *others: bytes, at: bytes | None = None) -> bool:
        """Makes the change a hunk, and says whether it is chosen."""
        path, before, after = change
        name = database_name(path) if kind == "database" else path
        id = hashlib.sha256(kind.encode() + b"\0" + name).hexdigest()[:8]
        work, outcome, at = self._work, self._outcome, path if at is None else at
        outcome.hunks[id] = (*outcome.hunks.get(id, ()), path, *others)
        if id in work.taken_back:
            outcome.settled.add(id)
            return False
        if not work.is_chosen(name, at, *others) or id not in (work.choice.hunks or [id]):
            return False
        action = Action.REPLACE if before and after else Action.CREATE if before else Action.DELETE
        written = databases.members(name) if kind == "database" else (at, *others)
        outcome.planned[id] = PlannedHunk(id, written[0], action=action), written
        return True

    def _leave_ignored(self, change: Change) -> None:
        path, before, after = change
        if after is None or after.reason in ROUTINE_GAPS:
            return
        if after.is_content or (before and before.is_content):
            self._left_alone.ignored.append(path)
        elif after.mark:  # Its size or time differs, and not only what we know of it.
            self._left_alone.unsaved.append(path)

    def _lose(self, change: Change) -> None:
        path, before, _ = change
        assert before is not None
        work, now = self._work, self._draft.now(path)
        is_above = any(path in paths.parents(one) for one in work.named)
        if alike(now, before) and before.mark:
            return
        is_told = before.reason not in ROUTINE_GAPS or before.reason is Reason.VERSION_CONTROL
        # People leave their own files in a build folder, so its loss is no routine.
        is_build = before.reason is Reason.REGENERABLE and is_build_output(paths.split(path)[1])
        if is_told or (is_build and now is None):
            self._outcome.hunks[f"lost {path_text(path)}"] = (path,)
        if (work.is_chosen(path) or is_above) and not work.choice.hunks:
            self._draft.lost(path, before)
            if is_build and now is None:
                self._draft.gaps[path] = before
            elif before.reason is Reason.REGENERABLE and now is None:
                self._left_alone.regenerable.append(path)

    def _move_back(self, move: UnsavedMove) -> None:
        """All that is at the new path today goes back, or all of it stays."""
        draft, (old, *names), first = self._draft, move.names, move.parts[0]
        new, change = names[-1], Change(old, moved_entry(draft, first, old), None)
        if old == new or not self._offer("move", change, *names):
            return
        if move.is_certain and draft.move(new, old, first.before):
            # What the work changed in it is not taken back.
            movers = {part.snapshot.id for part in move.parts}
            others = (part for part in self._work.parts if part.snapshot.id not in movers)
            calls = (part.snapshot.call for part in move.parts)
            named = {path for call in calls if call for path in call.named}
            # `mv a/ b/` names `b/a` as well as `b`.
            ends = {paths.join(to, paths.split(at)[1]) for at, to in pairwise(move.names)}
            named -= {*move.names, *ends}
            edited = named.union(change.path for part in others for change in part.changes)
            if any(paths.within(path, move.names) for path in edited):
                self._outcome.conflicts[old] = Conflict.MOVED_WITH_EDITS()
        elif move.is_certain and self._move_into_empty(new, old):
            return
        elif draft.now(new) is not None:
            if not move.is_certain:
                self._lose(change)
            draft.conflict(new, Conflict.CANNOT_MOVE_BACK(path_text(old)))
        elif draft.now(old) and is_back(draft, move):
            id = next(id for id, (_, at) in self._outcome.planned.items() if at == move.names)
            del self._outcome.planned[id]
            self._outcome.settled.add(id)
        else:
            draft.conflict(new, Conflict.DELETED_SINCE())

    def _move_into_empty(self, folder: bytes, to: bytes) -> bool:
        """After `mv node_modules old && mkdir node_modules`, what is in `old` moves back."""
        draft, now = self._draft, self._draft.now(folder)
        if not is_folder(now) or unlisted(now) or not is_empty_folder(draft, to):
            return False
        if not is_folder(draft.now(to)):
            draft.unsaved += [paths.join(to, name) for name in draft.trees.children(now)]
            return False
        for name in draft.trees.children(now):
            old, new = paths.join(folder, name), paths.join(to, name)
            if not draft.move(old, new, None):
                draft.conflict(old, Conflict.CANNOT_MOVE_BACK(path_text(new)))
        draft.want(folder, Want(None, None))
        return True

    def _renamed_folders(self) -> dict[bytes, bytes]:
        """Those that the work's commands renamed, from last name to first."""
        work, found = self._work, dict[bytes, bytes]()
        for part in work.parts:
            for pair in work.folders.told(part.snapshot).items():
                old, new = pair[::-1] if work.choice.again else pair
                found[new] = found.pop(old, old)
        return found

    def _take_along(self, folder: bytes, to: bytes) -> None:
        """What was put in a folder since it got its name goes back with it."""
        draft, nets = self._draft, self._work.nets
        is_stuck = any(paths.within(path, (folder, to)) for path in draft.conflicts)
        if is_stuck or draft.current(folder) or draft.now(to) or not draft.current(to):
            return
        for name in draft.trees.children(draft.now(folder)):
            old, new = paths.join(folder, name), paths.join(to, name)
            if old in nets and is_folder(draft.now(old)):
                self._take_along(old, new)
            elif draft.current(old):
                draft.move(old, new, None)

    def _modes(self) -> None:
        work, contents = self._work, self._contents
        renames = (h for h in contents.hunks.values() if h.action is Action.RENAME)
        old_names = {hunk.file.old_path: self._outcome.hunks[hunk.id][1] for hunk in renames}
        for path in {change.path: None for each in work.files.values() for change in each}:
            old, new = work.nets.get(old_names.get(path, path)), work.nets[path]
            before, after = old and old.change.before, new.change.after
            is_file = before and after and before.kind is after.kind is Kind.FILE
            if old and before and after and is_file and before.mode != after.mode:
                self._mode(old, new, before, after)

    def _mode(self, old: Net, new: Net, before: Entry, after: Entry) -> None:
        """A mode belongs to a file, wherever that is today, and ends with it."""
        work, draft, path = self._work, self._draft, new.change.path
        later = work.lineage_after(new.parts[-1].snapshot.id)
        today, is_doubtful, is_deleted = path, False, False
        for leg in later.history(path, work.timeline.version(path, after)):
            today, step = leg.change.path, later.steps[leg.at]
            is_doubtful |= leg.is_doubtful
            if is_deleted := leg.change.after is None:
                break
            if leg.change.old_path == today and step.clues.may_move():
                is_doubtful |= is_replaced(today, step.changes)
        place = self._contents.renamed.get(today, today)
        is_chosen = self._offer("mode", Change(path, before, after), at=place)
        if not is_chosen or place in draft.conflicts:
            return
        now = None if is_deleted else draft.current(place)
        if now is None or now.kind is not Kind.FILE:
            # A link in its place may lead to the file.
            if (is_doubtful or (now and now.kind is Kind.LINK)) and not draft.forces(place):
                draft.conflict(place, Conflict.DELETED_SINCE())
            return
        mode = None if is_doubtful else _mode_back(before.mode, after.mode, now.mode)
        merged = now.oid not in (before.oid, after.oid) and now != draft.now(place)
        entry = now._replace(mode=before.mode if mode is None else mode)
        want = Want(entry, old.parts[0].before, old.note, merged)
        if mode is None:
            self._conflict(place, Conflict.MODE_CHANGED(), want)
        elif mode != now.mode:
            draft.want(place, want)

    def _folder(self, net: Net, path: bytes, is_chosen: bool) -> None:
        """`path` is the folder's name today."""
        draft, (_, before, after) = self._draft, net.change
        current, want = draft.current(path), Want(before, net.parts[0].before)
        if not is_chosen or path in draft.conflicts or alike(current, before):
            return
        if is_gap(current):
            draft.want(path, want)
        elif before is None:
            if is_folder(current):
                draft.want(path, want)
        elif current is None:
            if not is_folder(after):
                draft.want(path, want)
        elif not is_folder(current):
            if after is None or is_folder(after):
                self._conflict(path, Conflict.REPLACED_SINCE(), want)
        elif after and is_folder(after):
            # With no `after`, it was made again since, and has the mode that it was given then.
            mode = _mode_back(before.mode, after.mode, current.mode)
            if mode is None:
                self._conflict(path, Conflict.MODE_CHANGED(), want)
            else:
                draft.want(path, want._replace(entry=before._replace(mode=mode)))

    def _database(self, part: Part, change: Change) -> None:
        """A database and its log go back one snapshot at a time, newest first."""
        draft, (path, before, after) = self._draft, change
        net, main = self._work.nets[path], database_name(path)
        if not self._offer("database", change) or path in draft.conflicts:
            return
        current, want = draft.current(path), Want(before, part.before, net.note)
        if net.is_nothing and not any(m in self._work.nets for m in databases.members(main)[1:]):
            return
        if is_gap(current):
            draft.want(path, want)
        elif after and current is None and self._has_moved(part, main):
            draft.conflict(main, Conflict.DATABASE_MOVED())
        elif not self._has_changed_since(part, main):
            draft.want(path, want)
        elif not alike(current, before):
            self._conflict(path, Conflict.DATABASE_CHANGED(), want)
        elif main != path and databases.telling(path, after):
            # What the log held may have gone into its database since.
            want = want._replace(entry=draft.trees.lookup(part.before, main))
            self._conflict(main, Conflict.DATABASE_CHANGED(), want)

    def _has_moved(self, part: Part, path: bytes) -> bool:
        timeline, later = self._work.timeline, self._work.lineage_after(part.snapshot.id)
        oid = timeline.version(path, self._draft.trees.lookup(part.after, path))
        return oid is not None and any(leg.change.path != path for leg in later.history(path, oid))

    def _has_changed_since(self, part: Part, database: bytes) -> bool:
        draft = self._draft
        for member in databases.members(database):
            now = databases.telling(member, draft.current(member))
            sides = (draft.trees.lookup(root, member) for root in (part.after, part.before))
            if not any(alike(now, databases.telling(member, side)) for side in sides):
                return True
        return False

    def _conflict(self, path: bytes, reason: Message, forced: Want) -> None:
        if self._draft.forces(path):
            self._draft.want(path, forced)
            self._left_alone.overridden.append(path)
        else:
            self._draft.conflict(path, reason)


def _mode_back(before: int, after: int, now: int) -> int | None:
    """The bits that the work changed go back, and later ones stay. None if they are the same."""
    changed = before ^ after
    return (
        now & ~changed | before & changed
        if now & changed in (before & changed, after & changed)
        else None
    )

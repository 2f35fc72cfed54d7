"""From what each path should hold to steps that are safe to take.

Restore and undo say only what they want. The rules that both must keep are here: nothing unsaved
is touched, a folder goes only when it is empty, parents come first, and a database is one unit.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import (
    ROUTINE_GAPS,
    Entry,
    Kind,
    Reason,
    alike,
    is_folder,
    is_gap,
    is_ignored,
)
from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.model.kinds import Conflict, Warn
from agent_time_machine.store.model.messages import Message, Text
from agent_time_machine.store.model.paths import path_text, some_names
from agent_time_machine.store.model.plans import Plan, Status, Step, StepNote, only_mode_differs
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.objects.trees import unlisted
from agent_time_machine.store.plans import databases
from agent_time_machine.store.platform import fs, spelling, system
from agent_time_machine.store.recording.capture import CaptureRequest, capture
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.scanning.rules import in_version_control
from agent_time_machine.store.scanning.sqlite_files import database_name

# Gaps that close when the path is named.
_SAVED_IF_NAMED = (
    Reason.IGNORED_LIMIT,
    Reason.UNWALKED,
    Reason.PENDING,
    Reason.REGENERABLE,
    Reason.OVER_BUDGET,
    Reason.UNREAD,
)
_PLAIN_FOLDER = Entry(Kind.FOLDER, 0o755)


class Want(NamedTuple):
    entry: Entry | None
    # The root that the entry came from, which knows its parents and a database's other files.
    source: Entry | None
    note: StepNote | None = None
    merged: bool = False
    moved_from: bytes = b""


class Draft:
    def __init__(
        self, tracker: Tracker, present: Entry | None, *, force: bool = False, copy: bool = False
    ) -> None:
        """With `copy`, the steps are for an empty folder and not for the workspace."""
        self.tracker = tracker
        self.trees = tracker.trees
        self.present = present
        self.force = force
        # Where later work gives way although the plan as a whole is not forced.
        self.forced: set[bytes] = set()
        self.warnings: list[Text] = []
        self.conflicts: dict[bytes, Message] = {}
        self.gaps: dict[bytes, Entry] = {}
        # In the way only because they were not saved, and worth another try.
        self.unsaved: list[bytes] = []
        # Each `.git` that the plan's git step removes.
        self.leaving_with_git: set[bytes] = set()
        self._copy = copy
        self._wants: dict[bytes, Want] = {}
        self._steps: dict[bytes, Step] = {}
        self._leaving: dict[bytes, bytes] = {}
        self._writable: dict[bytes, bool] = {}
        # What a path holds today.
        self.now: Callable[[bytes], Entry | None] = cache(partial(self.trees.lookup, present))
        self._is_database = cache(databases.is_database)
        self._has_log = cache(partial(databases.has_log, tracker))

    def forces(self, path: bytes) -> bool:
        return self.force or path in self.forced

    def current(self, path: bytes) -> Entry | None:
        """What the path will hold if the draft goes no further."""
        want = self._wants.get(path)
        return self.now(path) if want is None else want.entry

    def want(self, path: bytes, want: Want) -> None:
        # The latest word on a database decides which state all of its files come from.
        self._wants.pop(path, None)
        self._wants[path] = want

    def move(self, old: bytes, new: bytes, source: Entry | None) -> bool:
        """Renames whatever is at `old`, if nothing is in the way and no database is torn apart."""
        now, absolute = self.now(old), self.tracker.rules.absolute(old)
        folders = (paths.split(old)[0], paths.split(new)[0])
        # In a folder that is not saved, only a look at the name tells that it is free.
        if (there := self.now(new)) and there.reason in _SAVED_IF_NAMED:
            self.unsaved += [new] * (not os.path.lexists(self.tracker.rules.absolute(new)))
        if (
            now is None
            or old in self._leaving
            or not os.path.lexists(absolute)
            or self.current(new) is not None
            or self.now(new) is not None
            or any(in_version_control(self.tracker.rules.root, folder) for folder in folders)
            or database_name(old) != old
            or any(os.path.lexists(log) for log in databases.members(absolute)[1:])
        ):
            return False
        kind = Kind.FOLDER if os.path.isdir(absolute) else Kind.GAP
        self.want(new, Want(Entry(kind, area=now.area), source, moved_from=old))
        self._leaving[old] = new
        return True

    def conflict(self, path: bytes, reason: Message) -> None:
        self._wants.pop(path, None)
        self.conflicts[path] = reason

    def lost(self, path: bytes, gap: Entry) -> None:
        """What the path should hold was never saved."""
        misses_git = gap.reason is Reason.VERSION_CONTROL and not self._copy  # A copy is of files.
        if gap.reason not in ROUTINE_GAPS or misses_git:
            self.gaps[path] = gap

    def database_of(self, path: bytes, source: Entry | None) -> bytes | None:
        """The database that this path is part of, on disk, today or in the source."""
        database = database_name(path)
        if path not in databases.members(database):
            return None
        is_one = not self._copy and self._is_database(self.tracker.rules.absolute(database))
        is_one = is_one or self._has_log(database, self.present) or self._has_log(database, source)
        return database if is_one else None

    def finish(self, title: str, *, replace_parents: bool = False) -> Plan:
        """It can be called again, after more conflicts."""
        self._steps.clear()
        warnings = [*self.warnings]
        self._complete_databases()
        if self.force or self.forced:
            self._clear_folders_in_the_way()
        wants = sorted(self._wants.items())
        for path, want in wants:
            self._consider(path, want)
        kept = [path for path, _ in reversed(wants) if not self._can_empty(path)]
        for path, want in wants:
            if path in self._steps and want.entry is not None:
                self._make_way(path, want, replace_parents or self.forces(path))
        if not self._copy:
            self._refuse_taken_names()
        for path in [path for path in [*self._steps] if path and not self._can_write(path)]:
            self._refuse(path, Conflict.READ_ONLY_FOLDER())
        outermost = [path for path in kept if path not in self.conflicts and path]
        if outermost := [p for p in outermost if paths.split(p)[0] not in outermost]:
            warnings.append(Warn.FOLDERS_STAY(some_names(sorted(outermost))))
        return Plan(
            title,
            tuple(step for _, step in sorted(self._steps.items())),
            tuple(sorted(self.conflicts.items())),
            tuple(sorted(self.gaps.items())),
            tuple(dict.fromkeys(warnings)),
        )

    def _consider(self, path: bytes, want: Want) -> None:
        now, wanted = self.now(path), as_held(want.entry)
        if alike(now, wanted) or (not path and wanted is None):
            return
        if wanted is not None and path and not system.can_hold(path):
            self.conflicts[path] = Conflict.CANNOT_WRITE("this system cannot hold its name")
        elif want.moved_from:
            self._steps[path] = Step(path, None, wanted, moved_from=want.moved_from)
        elif now is not None and now.kind is Kind.GAP:
            if wanted is not None or now.reason not in ROUTINE_GAPS:
                self.gaps[path] = now
                if now.reason in _SAVED_IF_NAMED:
                    self.unsaved.append(path)
        elif in_version_control(self.tracker.rules.root, path):
            self.conflicts[path] = Conflict.VERSION_CONTROL()
        else:
            self._steps[path] = Step(path, _bare(now), _bare(wanted), want.note, want.merged)

    def _can_empty(self, path: bytes) -> bool:
        """Drops the removal of a folder that would still have something in it."""
        step = self._steps.get(path)
        if step is None or not is_folder(step.expected) or is_folder(step.wanted):
            return True
        folder = self.now(path)
        inside = [paths.join(path, name) for name, e in self.trees.children(folder).items() if e]
        inside = [one for one in inside if one not in self.leaving_with_git]
        below = [self._steps.get(p) for p in inside if self._leaving.get(p) not in self._steps]
        if not unlisted(folder) and all(one and one.wanted is None for one in below):
            return True
        del self._steps[path]
        if step.wanted is not None:
            self.conflicts[path] = Conflict.FOLDER_IN_THE_WAY()
        return False

    def _make_way(self, path: bytes, want: Want, replace_parents: bool) -> None:
        missing = []
        for parent in paths.parents(path):
            step = self._steps.get(parent)
            entry = step.wanted if step else self.now(parent)
            if is_folder(entry):
                break
            if parent in self.conflicts or is_gap(entry) or (entry and not replace_parents):
                self._refuse(path, Conflict.NOT_A_FOLDER(path_text(parent)))
                return
            missing.append(parent)
        for parent in missing:
            was = self.trees.lookup(want.source, parent)
            folder = _bare(as_held(was) if is_folder(was) else _PLAIN_FOLDER)
            now = _bare(self.now(parent))
            if alike(now, folder):
                del self._steps[parent]
            else:
                self._steps[parent] = Step(parent, now, folder)

    def _refuse_taken_names(self) -> None:
        """Where case is ignored, `README` cannot come back while a later `readme` stays."""
        new: dict[bytes, list[bytes]] = {}
        for path, step in self._steps.items():
            if path and step.expected is None:
                folder, name = paths.split(path)
                new.setdefault(folder, []).append(name)
        for folder, names in new.items():
            absolute = self.tracker.rules.absolute(folder)
            for name, spelt in spelling.respelt(
                absolute, names if self.now(folder) else []
            ).items():
                path, other = paths.join(folder, name), paths.join(folder, spelt)
                if other not in self._steps or self._steps[other].wanted is not None:
                    why = f"on this disk it is the same name as {path_text(other)}; rename that"
                    for below in [one for one in self._steps if paths.within(one, [path])]:
                        self._refuse(below, Conflict.CANNOT_WRITE(why))

    def _can_write(self, path: bytes) -> bool:
        parent, step = paths.split(path)[0], self._steps[path]
        if self._copy or parent in self._steps or only_mode_differs(step):
            return True
        if parent not in self._writable:
            self._writable[parent] = fs.access(self.tracker.rules.absolute(parent), os.W_OK)
        if not self._writable[parent] and self._is_unfinished(parent):
            folder = _bare(self.now(parent))
            self._steps[parent] = Step(parent, folder, folder)
            return True
        return self._writable[parent]

    def _is_unfinished(self, folder: bytes) -> bool:
        """A read-only folder that a plan was at work in, when it was cut short, may be opened."""
        cut_short = self.tracker.workspace.plans.with_status(Status.INTERRUPTED)
        return any(step.path == folder for one in cut_short for step in one.plan.steps)

    def _refuse(self, path: bytes, reason: Message) -> None:
        self._steps.pop(path, None)
        self.conflicts[path] = reason

    def _clear_folders_in_the_way(self) -> None:
        for path, want in [*self._wants.items()]:
            is_file = want.entry is not None and want.entry.is_content
            if is_file and self.forces(path) and is_folder(self.now(path)):
                for below, _ in self.trees.walk(self.now(path), path):
                    if below not in self.conflicts:
                        self._wants.setdefault(below, Want(None, want.source))

    def _complete_databases(self) -> None:
        units, latest = set(), {}
        for path, want in self._wants.items():
            if path in databases.members(name := database_name(path)):
                latest[name] = path, want
            changes = not alike(self.now(path), want.entry) and not is_folder(want.entry)
            changes = changes and not want.moved_from
            if changes and (database := self.database_of(path, want.source)):
                units.add(database)
        for database in sorted(units):
            members = databases.members(database)
            path, want = latest[database]
            source = want.source
            sides = {m: (self.now(m), self.trees.lookup(source, m)) for m in members}
            gap = next((e for pair in sides.values() for e in pair if is_gap(e)), None)
            held = not self._copy and databases.in_use(self.tracker.rules.absolute(database))
            conflict = next((self.conflicts[m] for m in members if m in self.conflicts), None)
            if not alike(want.entry, sides[path][1]):
                conflict = conflict or Conflict.DATABASE_MOVED()
            for member, (now, wanted) in sides.items():
                if gap or held or conflict:
                    self._wants.pop(member, None)
                    if now is not None and now.reason in _SAVED_IF_NAMED:
                        self.unsaved.append(member)
                else:
                    own = self._wants.get(member)
                    self._wants[member] = Want(wanted, source, own.note if own else None)
            if held or conflict:
                self.conflicts[database] = conflict or Conflict.DATABASE_IN_USE()
            elif gap:
                self.gaps[database] = gap


def drafted(
    tracker: Tracker,
    present: Entry | None,
    make: Callable[[Draft], Plan],
    *,
    force: bool,
    progress: Progress | None = None,
) -> Plan:
    """Make a plan, and make it again if paths that were in its way can be saved after all."""
    draft = Draft(tracker, present, force=force)
    plan = make(draft)
    if draft.unsaved:
        request = CaptureRequest(
            draft.unsaved, reads_large=True, doomed=draft.unsaved, flush=True, progress=progress
        )
        plan = make(Draft(tracker, capture(tracker, request).present, force=force))
    return plan


def stays_out(now: Entry | None, wanted: Entry | None) -> bool:
    """Whether a path counts as ignored: by the rules of its own time, if it existed then."""
    return is_ignored(wanted or now)


def left_out(chosen: Iterable[bytes]) -> Iterator[tuple[bool, str]]:
    """What a plan leaves alone unless it is named: whether they are credentials, and some names."""
    ordered = sorted(set(chosen))
    for secret in (False, True):
        if some := [path for path in ordered if is_credential(path) == secret]:
            yield secret, some_names(some)


def as_held(entry: Entry | None) -> Entry | None:
    """As the disk will give it back. History from another system has modes that Windows lacks."""
    if system.HAS_MODES or entry is None or entry.kind not in (Kind.FILE, Kind.FOLDER):
        return entry
    return entry._replace(mode=system.held_mode(entry.mode, is_folder=is_folder(entry)))


def _bare(entry: Entry | None) -> Entry | None:
    if entry is not None and entry.kind is Kind.FOLDER:
        return Entry(Kind.FOLDER, entry.mode, area=entry.area)
    return entry

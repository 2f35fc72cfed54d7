"""One scan: given the last state and the paths that may have changed, find the present state.

A folder whose stamps all match is passed without opening its tree, and only the folders above a
change are written again. Each folder is opened from its parent, so no link is ever followed.
"""

import os
import stat
import time
from collections.abc import Callable
from typing import Protocol

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import SIZE_LIMITS, Area, Entry, Kind, Reason, is_folder
from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.model.former import is_file
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.wanted import ABOVE_NAMED, DEEP, NAMED, REREAD, Wanted
from agent_time_machine.store.objects.batch import Batch
from agent_time_machine.store.objects.layout import Children
from agent_time_machine.store.objects.trees import Trees, unlisted
from agent_time_machine.store.platform import fs, spelling
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.platform.stamps import FOLDER, is_fresh, stamp_of, stamps_of
from agent_time_machine.store.scanning import index, sqlite_files
from agent_time_machine.store.scanning.index import STALE, Folder, Index
from agent_time_machine.store.scanning.large_saver import ReadsLarge
from agent_time_machine.store.scanning.rules import NOT_LISTED, Rules, Scope
from agent_time_machine.store.scanning.saving import IGNORED_FILE_LIMIT, TRANSIENT, Saver
from agent_time_machine.store.scanning.scanned_file import ScannedFile, is_same_gap

MOST_ENTRIES = 2_000_000
NOT_SCANNED = Entry(Kind.GAP, reason=Reason.PENDING)
_SAME = Entry(Kind.GAP, mark="as before")
_NOTHING = Wanted()
_UNKNOWN = Folder()


class Watches(Protocol):
    def watch(self, path: bytes) -> None: ...
    def unwatch(self, path: bytes) -> None: ...


class _Visit:
    """What the scan has found so far in one folder."""

    __slots__ = ("consulted", "folder", "found", "ignored", "path", "scope", "stamps", "unfinished")

    def __init__(self, path: bytes, folder: OpenFolder, scope: Scope, known: Folder) -> None:
        self.path = path
        self.folder = folder
        self.scope = scope
        self.stamps = known.unpacked() if known.names else {}
        self.ignored = dict(known.ignored or ())
        self.found: Children = {}
        self.consulted = False
        self.unfinished = False


class Scan:
    def __init__(
        self,
        rules: Rules,
        known: Index,
        trees: Trees,
        batch: Batch,
        *,
        watches: Watches | None = None,
        stop: Callable[[], bool] | None = None,
        progress: Progress | None = None,
        ready: dict[bytes, Entry] | None = None,
        reads_large: ReadsLarge = ReadsLarge.NONE,
    ) -> None:
        """`ready` has new folders that another scan has just read. Each is taken out when met."""
        self._rules = rules
        self._index = known
        self._trees = trees
        self._add = batch.add
        self._saver = Saver(rules, known, batch, reads_large)
        self._watches = watches
        self._stop = stop
        self._progress = progress
        self._ready = ready or {}
        self._root: Entry | None = None
        self._only = False
        self._files_read = 0
        # For the next scan: the paths that `stop` cut off, and those that changed while read.
        self.left = Wanted()
        self.stopped = False

    def run(self, before: Entry | None, wanted: Wanted, *, only: bool = False) -> Entry | None:
        """The root as it is now. With `only`, just `wanted` is read, even if rules changed."""
        self._root, self._only = before, only
        try:
            status = fs.lstat(self._rules.root)
        except (FileNotFoundError, NotADirectoryError):
            status = None
        if status is None or not stat.S_ISDIR(status.st_mode):
            self._index.drop(b"")
            return None
        scope = self._rules.around_root()
        root = self._folder(b"", None, self._rules.root, status, scope, wanted, wanted.flags)
        return before if root is _SAME else root

    def _before(self, path: bytes) -> Entry | None:
        return self._trees.lookup(self._root, path)

    def _folder(
        self,
        path: bytes,
        parent: OpenFolder | None,
        name: bytes,
        status: os.stat_result,
        outer: Scope,
        wanted: Wanted,
        flags: int,
    ) -> Entry | None:
        known = self._index.folders.get(path)
        if known is not None:
            was = known.reason
        else:
            before = self._before(path)
            was = (before and before.reason) or ""
            if before is None or before.is_content:
                flags |= DEEP
            if before is None and not flags & NAMED and self._rules.is_project_below(path):
                return Entry(Kind.GAP, reason=Reason.UNWALKED)
        whole = bool(wanted.flags & NAMED and wanted.flags & DEEP)
        scope = self._rules.judge_folder(outer, path, was, whole)
        chosen = None
        if scope.reason in NOT_LISTED:
            chosen = self._names_to_visit(path, scope, known, was, wanted)
        if scope.reason and not chosen:
            return self._gap(path, known, scope.reason, scope)
        mode = stat.S_IMODE(status.st_mode)
        try:
            folder = OpenFolder(name, parent)
        except FileNotFoundError:
            self._index.drop(path)
            return None
        except OSError:
            return self._gap(path, known, Reason.UNREADABLE, scope)
        try:
            entry = self._open_folder(path, folder, mode, scope, chosen, wanted, flags)
        finally:
            folder.close()
        if entry is _SAME or is_folder(entry):
            self._index.put_date(path, status.st_mtime_ns)
        return entry

    def _names_to_visit(
        self, path: bytes, scope: Scope, known: Folder | None, was: str, wanted: Wanted
    ) -> set[bytes]:
        """The names to look at in a folder that is not listed."""
        chosen = self._rules.kept_names(scope, path)
        if chosen and self._watches:
            self._watches.watch(path)
        if was != scope.reason and scope.reason is Reason.REGENERABLE:
            self._index.drop(path)
        elif known is None or known.names:
            chosen.update(self._trees.children(self._before(path)))
        if wanted.flags & ABOVE_NAMED:
            named = NAMED | ABOVE_NAMED
            chosen.update(name for name, node in wanted.below.items() if node.flags & named)
        return chosen

    def _gap(self, path: bytes, known: Folder | None, reason: Reason, scope: Scope) -> Entry:
        gap = Folder(rules=scope.ignored, reason=reason.value)
        if known == gap:
            return _SAME
        if known is not None and self._watches:
            self._watches.unwatch(path)
        self._index.drop(path)
        self._index.put(path, gap)
        routine = reason in (Reason.VERSION_CONTROL, Reason.STORE)
        return Entry(Kind.GAP, area=Area.FILES if routine else scope.area, reason=reason)

    def _open_folder(
        self,
        path: bytes,
        folder: OpenFolder,
        mode: int,
        judged: Scope,
        chosen: set[bytes] | None,
        wanted: Wanted,
        flags: int,
    ) -> Entry | None:
        rules = self._rules
        known = self._index.folders.get(path, _UNKNOWN)
        listing = chosen is None and bool(flags & DEEP)
        try:
            if listing:
                if self._watches:
                    self._watches.watch(path)  # First, so that nothing falls between the two.
                names = sorted(fs.listdir(rules.absolute(path)))
                # A folder that is saved stays so, however it grows.
                if not known.names and self._index.entries + len(names) > MOST_ENTRIES:
                    return self._gap(path, known, Reason.TOO_MANY, judged)
            elif chosen is not None:
                names = sorted(chosen if flags & DEEP else chosen & wanted.below.keys())
            else:
                names = sorted(wanted.below)
            statuses = folder.statuses(names)
            if not listing and (respelt := spelling.respelt(rules.absolute(path), [*statuses])):
                # Such a name is no file of its own, and what was asked of it is asked of the other.
                for name, spelt in respelt.items():
                    statuses[spelt] = statuses.pop(name)
                    wanted = wanted.with_alias(name, spelt)
                statuses, names = dict(sorted(statuses.items())), sorted({*names, *statuses})
                chosen = chosen and {*chosen, *statuses}
        except (FileNotFoundError, NotADirectoryError):
            self._index.drop(path)
            self.left.add(path, DEEP)
            return None
        except OSError:
            return self._gap(path, known, Reason.UNREADABLE, judged)
        scope = rules.enter(judged, path, statuses if listing else None)
        if scope.reason is Reason.WORKTREE:
            return self._gap(path, known, Reason.WORKTREE, scope)
        tracked = known.tracked and rules.tracked_key(scope, path, known.tracked)
        current = (
            known.rules == scope.key and (tracked or (0, 0))[1] == (known.tracked or (0, 0))[1]
        )
        if not current and not flags & DEEP and not self._only:
            return self._open_folder(path, folder, mode, judged, chosen, wanted, DEEP)
        inherited = flags & (DEEP | NAMED) if flags & DEEP else 0
        if chosen is not None:
            inherited &= DEEP

        stamps = stamps_of(statuses.values())
        if listing:
            same_names = not (wanted.below or inherited & NAMED) and known.lists(statuses, stamps)
        else:  # On the way to a change further down.
            same_names = chosen is None and not respelt and known.has_folders(names, stamps)
        if (
            same_names
            and current
            and not (known.reason or known.mode != mode or tracked != known.tracked)
            and not (self._stop and self._stop())
        ):
            found: Children = {}
            for name, stamp in zip(statuses, stamps, strict=True) if FOLDER in stamps else ():
                if stamp == FOLDER:
                    node = wanted.below.get(name, _NOTHING)
                    below, own = paths.join(path, name), inherited | node.flags
                    entry = self._folder(below, folder, name, statuses[name], scope, node, own)
                    if entry is not _SAME:
                        found[name] = entry
            if None in found.values():
                self._index.invalidate([paths.join(path, n) for n in found if found[n] is None])
            return self._rebuilt(path, found, mode, scope, None) if found else _SAME

        visit = _Visit(path, folder, scope, known)
        credentials = self._learn_credentials(visit, statuses, stamps)
        if known is _UNKNOWN and listing and not (scope.ignored or (self._stop and self._stop())):
            self._plain_files(visit, statuses, credentials)
        for name, stamp in zip(statuses, stamps, strict=True):
            if name in visit.found:
                continue
            node = wanted.below.get(name, _NOTHING)
            own = inherited | node.flags
            unchanged = stamp == visit.stamps.get(name) and not own & REREAD
            settled = unchanged and current and not (own & NAMED and name in visit.ignored)
            if settled and stamp != FOLDER:
                continue
            if self._stop is not None and (self.stopped or self._stop()):
                self._defer(visit, name, node, own)
            elif stamp == FOLDER:
                self._subfolder(visit, name, statuses[name], node, own)
            else:
                self._file(visit, name, statuses[name], bool(own & NAMED), unchanged)
        before = self._before(path)
        if listing:
            names = [*self._trees.children(before), *visit.stamps]
        for name in names:
            if name not in statuses and name not in visit.found:
                self._set_entry(visit, name, None, STALE if chosen is not None else None)

        reason = scope.reason
        if not reason and (not listing or visit.unfinished) and unlisted(before):
            reason = Reason.PENDING
        judged_all = current or (flags & DEEP and not visit.unfinished)
        if visit.consulted or tracked:
            tracked = rules.tracked_key(scope, path, tracked)
        key = scope.key if judged_all and reason is not Reason.PENDING else 0
        packed = index.packed(visit.stamps)
        ignored = visit.ignored or None
        dates = known.dates_for(packed[0], statuses), known.date
        self._index.put(
            path, Folder(key, mode, str(reason or ""), *packed, ignored, tracked, *dates)
        )
        return self._rebuilt(path, visit.found, mode, scope, reason, chosen)

    def _rebuilt(
        self,
        path: bytes,
        found: Children,
        mode: int,
        scope: Scope,
        reason: Reason | None,
        chosen: set[bytes] | None = None,
    ) -> Entry:
        before = self._before(path)
        old = self._trees.children(before)
        shape = (Kind.FOLDER, mode, scope.area, reason)
        same_shape = before and (before.kind, before.mode, before.area, before.reason) == shape
        if before and same_shape and not reason:
            found = {name: entry for name, entry in found.items() if old.get(name) != entry}
            if not found:
                return before
            if patched := self._trees.patched(before, found, self._add):
                return patched
        children = old | found
        if reason:
            rest = Entry(Kind.GAP, area=scope.area, reason=reason)
            children = {
                name: entry
                for name, entry in children.items()
                if entry != rest and (chosen is None or name in chosen)
            }
            if not children:
                self._index.drop(path)
                return rest
            if before and same_shape and children == old:
                return before
        return self._trees.folder(children, mode, scope.area, reason, self._add)

    def _subfolder(
        self, visit: _Visit, name: bytes, status: os.stat_result, wanted: Wanted, flags: int
    ) -> None:
        path = paths.join(visit.path, name)
        self._index.ignored_bytes -= visit.ignored.pop(name, 0)
        entry = self._ready.pop(path, None) or self._folder(
            path, visit.folder, name, status, visit.scope, wanted, flags
        )
        visit.stamps[name] = STALE if entry is None else FOLDER
        if entry is not _SAME:
            visit.found[name] = entry

    def _defer(self, visit: _Visit, name: bytes, wanted: Wanted, flags: int) -> None:
        self.stopped = visit.unfinished = True
        path = paths.join(visit.path, name)
        self.left.add(path, flags).merge(wanted)
        visit.stamps[name] = STALE
        if self._before(path) is None:
            visit.found[name] = NOT_SCANNED
            self.left.add(path, DEEP)

    def _file(
        self, visit: _Visit, name: bytes, status: os.stat_result, named: bool, unchanged: bool
    ) -> None:
        path = paths.join(visit.path, name)
        # A database's log is kept wherever the database is.
        judged = sqlite_files.database_name(name)
        if judged != name and not sqlite_files.is_database(visit.folder, judged):
            judged = name
        ignored, refusal = self._rules.judge_file(visit.scope, paths.join(visit.path, judged))
        if ignored:
            visit.consulted = True
            ignored = b"/%s/" % judged not in self._rules.tracked_names(visit.scope, visit.path)
        area = Area.IGNORED if ignored else Area.FILES
        if refusal:
            self._set_entry(
                visit, name, Entry(Kind.GAP, area=area, reason=refusal), stamp_of(status)
            )
            return
        before = self._before(path) if self._root is not NOT_SCANNED else None
        plain = before is not None and before.is_content and before.area is not Area.SEALED
        if unchanged and before and plain and status.st_size <= self._saver.limit:
            self._set_entry(visit, name, before._replace(area=area), stamp_of(status), status)
            return
        self._index.ignored_bytes -= visit.ignored.pop(name, 0)
        file = ScannedFile(
            visit.folder,
            name,
            self._rules.absolute(path),
            status,
            area,
            named,
            before,
            lambda other: self._before(paths.join(visit.path, other)),
        )
        now = time.time_ns()
        for member, saved in self._saver.save(file).items():
            if saved is None:
                self._set_entry(visit, member, None, None)
                continue
            entry, read = saved
            if entry.reason in SIZE_LIMITS and (was := file.before_beside(member)):
                entry = was if is_same_gap(was, entry) else entry
            stale = entry.reason in TRANSIENT or is_fresh(read, now)
            self._set_entry(visit, member, entry, STALE if stale else stamp_of(read), read)
            if entry.reason is Reason.CHANGING:
                self.left.add(paths.join(visit.path, member), REREAD)
        self._count_file()

    def _learn_credentials(
        self, visit: _Visit, statuses: dict[bytes, os.stat_result], stamps: list[int]
    ) -> set[bytes]:
        """Note the new and changed credentials first, so that a copy beside one is known."""
        prefix, known = self._rules.absolute(visit.path) + b"/", visit.stamps
        found = {
            name
            for name, stamp in zip(statuses, stamps, strict=True)
            if stamp != FOLDER and stamp != known.get(name) and is_credential(prefix + name)
        }
        if found:
            self._rules.fingerprints.learn_files(prefix + name for name in found)
        return found

    def _plain_files(
        self, visit: _Visit, statuses: dict[bytes, os.stat_result], credentials: set[bytes]
    ) -> None:
        """Most of a first snapshot: the files in a new folder that need none of `_file`'s care."""
        below = visit.path + b"/" if visit.path else b""
        judge, scope = self._rules.judge_file, visit.scope
        ordinary = {
            name: status
            for name, status in statuses.items()
            if stat.S_ISREG(status.st_mode)
            and name not in credentials
            and not any(judge(scope, below + name))
        }
        for name, entry, stamp in self._saver.save_plain(visit.folder, ordinary):
            visit.found[name], visit.stamps[name] = entry, stamp
            self._count_file()
            if self._stop is not None and self._stop():
                return

    def _count_file(self) -> None:
        self._files_read += 1
        if self._progress is not None and not self._files_read % 256:
            self._progress("reading files", self._files_read, None)

    def _set_entry(
        self,
        visit: _Visit,
        name: bytes,
        entry: Entry | None,
        stamp: int | None,
        status: os.stat_result | None = None,
    ) -> None:
        """Note what stands at a name that is not a folder."""
        known = self._index
        path = paths.join(visit.path, name)
        was_linked = path in known.linked
        known.drop(path)
        known.ignored_bytes -= visit.ignored.pop(name, 0)
        visit.found[name] = entry
        if stamp is None:
            visit.stamps.pop(name, None)
        else:
            visit.stamps[name] = stamp
        if entry is None or status is None:
            return
        if entry.area is Area.IGNORED:
            is_counted = entry.is_content and status.st_size <= IGNORED_FILE_LIMIT
            visit.ignored[name] = status.st_size if is_counted else 0
            known.ignored_bytes += visit.ignored[name]
        if status.st_nlink > 1 and is_file(entry):
            known.put_link(path, status)
            if not was_linked:
                self.left.add(b"", DEEP)  # Its other names may be here too.

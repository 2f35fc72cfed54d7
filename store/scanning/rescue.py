"""Saving what fits of build folders, such as `dist/`, that a call or a plan is about to destroy.

A scan leaves such a folder as one gap. A rescue *opens* it: the state gets an ordinary ignored
folder in its place, with a gap for each name that was not saved. The scan's index never learns of
that, so the next scan closes the folder again, and later builds cost nothing.
"""

import contextlib
import os
import stat
import time
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from agent_time_machine.store.home.settings import MB
from agent_time_machine.store.model import file_names, paths
from agent_time_machine.store.model.entries import Area, Change, Entry, Kind, Reason, is_folder
from agent_time_machine.store.objects.batch import Batch
from agent_time_machine.store.objects.layout import Children
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.scanning.index import Index
from agent_time_machine.store.scanning.large_saver import ReadsLarge
from agent_time_machine.store.scanning.rules import Rules, is_dependency_folder
from agent_time_machine.store.scanning.saving import Saver
from agent_time_machine.store.scanning.scanned_file import ScannedFile, file_gap

# For all the folders of one call together.
MOST_FILES = 5000
MOST_BYTES = 128 * MB
_MOST_LISTED = 50_000
_SECONDS = 2.0
_CLOSED = Entry(Kind.GAP, area=Area.IGNORED, reason=Reason.REGENERABLE)
_OVER_BUDGET = _CLOSED._replace(reason=Reason.OVER_BUDGET)


def is_open(path: bytes, entry: Entry | None) -> bool:
    """For a path that a scan leaves closed: whether a rescue made this entry."""
    is_listed = entry is not None and is_folder(entry) and entry.reason is None
    return is_listed and _is_build_folder(path)


def is_closing(change: Change) -> bool:
    """Whether a path became a gap only because its build folder was closed again."""
    path, before, after = change
    was_ignored = before is not None and (before.area is not Area.FILES or is_folder(after))
    is_closed = after is not None and after.reason is Reason.REGENERABLE
    return was_ignored and is_closed and _is_in_build_folder(path)


def is_opening(change: Change) -> bool:
    """Whether a path in a build folder was read for the first time."""
    path, before, after = change
    was_closed = before is not None and before.reason is Reason.REGENERABLE
    return was_closed and after is not None and _is_in_build_folder(path)


def closed_folders(
    rules: Rules, trees: Trees, root: Entry | None, doomed: Collection[bytes]
) -> list[bytes]:
    """The outermost build folders that lie in or around these paths."""
    found: dict[bytes, None] = {}
    for path in doomed:
        around = [
            up for up in paths.parents(path) if file_names.is_build_output(paths.split(up)[1])
        ]
        entry = trees.lookup(root, path)
        below = [at for at, _ in trees.gaps(entry, path)] if entry else []
        for one in sorted([*around, *below], key=len):
            entry = trees.lookup(root, one)
            if entry and entry.reason is Reason.REGENERABLE and _is_build_folder(one):
                parent = trees.lookup(root, paths.split(one)[0])
                is_outermost = parent is not None and parent.reason is not Reason.REGENERABLE
                if is_outermost and not is_dependency_folder(rules.absolute(one)):
                    found[one] = None
    return [*found]


def _is_build_folder(path: bytes) -> bool:
    return file_names.is_build_output(paths.split(path)[1])


def _is_in_build_folder(path: bytes) -> bool:
    return any(map(file_names.is_build_output, paths.parts(path)))


def _as_one_gap(children: Children) -> Entry | None:
    """For a folder of which nothing was saved. Its mark changes when any of theirs does."""
    entries = [*filter(None, children.values())]
    if not entries or any(one.reason is not Reason.OVER_BUDGET for one in entries):
        return None
    marks = repr(([*children], [one.mark for one in entries]))
    return _OVER_BUDGET._replace(mark=f"{zlib.crc32(marks.encode()):08x}")


class _File(NamedTuple):
    path: bytes
    status: os.stat_result


class Rescue:
    def __init__(
        self,
        rules: Rules,
        trees: Trees,
        batch: Batch,
        recorded: Entry | None,
        stop: Callable[[], bool] | None,
    ) -> None:
        """What `recorded` has saved is read first, so that a second rescue is like the first."""
        self._rules = rules
        self._trees = trees
        self._batch = batch
        self._recorded = recorded
        self._stop = stop
        self._deadline = time.monotonic() + _SECONDS
        # The mode and the names of each folder that was listed, parents first.
        self._folders: dict[bytes, tuple[int, Children]] = {}
        self._files: list[_File] = []

    def open(
        self,
        seen: Entry | None,
        folders: Collection[bytes],
        doomed: Collection[bytes],
        touched: Collection[bytes] = (),
        *,
        again: bool = False,
    ) -> dict[bytes, Entry]:
        """An entry for each folder. What `doomed` paths hold is saved, and what `seen` has is kept.

        The folders that lead to `touched` paths are listed as well. With `again`, what was over
        the budget before stays unread, since to read it would look like a change.
        """
        on_the_way = {up for path in (*doomed, *touched) for up in (path, *paths.parents(path))}
        waiting, listed = deque(folders), 0
        while waiting and listed < _MOST_LISTED and not self._is_late():
            with contextlib.suppress(OSError):
                listed += self._list(waiting.popleft(), seen, doomed, on_the_way, waiting)
        self._read_files(again)
        built: dict[bytes, Entry] = {}
        for path, (mode, children) in reversed(self._folders.items()):
            if path in folders:
                built[path] = self._stored(children, mode)
            elif path not in on_the_way and (gap := _as_one_gap(children)):
                self._note(path, gap)
            else:
                self._note(path, self._stored(children, mode))
        return built

    def _stored(self, children: Children, mode: int) -> Entry:
        return self._trees.folder(children, mode, Area.IGNORED, None, self._batch.add)

    def _list(
        self,
        path: bytes,
        seen: Entry | None,
        doomed: Collection[bytes],
        on_the_way: set[bytes],
        waiting: deque[bytes],
    ) -> int:
        with self._opened(path) as folder:
            mode, statuses = stat.S_IMODE(folder.status().st_mode), folder.statuses(folder.names())
        scanned = self._trees.children(self._trees.lookup(seen, path))
        all_doomed = paths.within(path, doomed)
        children: Children = {}
        self._folders[path] = mode, children
        for name, status in statuses.items():
            below, is_dir = paths.join(path, name), stat.S_ISDIR(status.st_mode)
            is_doomed = all_doomed or below in doomed
            children[name] = scanned.get(name) or _CLOSED
            if refusal := self._rules.refusal(below, is_dir):
                children[name] = _CLOSED._replace(reason=refusal)
            elif not is_dir:
                if is_doomed and name not in scanned:
                    children[name] = file_gap(Reason.OVER_BUDGET, Area.IGNORED, status)[0]
                    self._files.append(_File(below, status))
            elif below in on_the_way or (is_doomed and not self._stays_out(below)):
                if is_doomed and name not in scanned:
                    children[name] = _OVER_BUDGET
                waiting.append(below)
        return len(statuses)

    def _is_late(self) -> bool:
        """Only a hook is in a hurry."""
        return self._stop is not None and (time.monotonic() > self._deadline or self._stop())

    def _stays_out(self, path: bytes) -> bool:
        return self._rules.is_too_deep(path) or is_dependency_folder(self._rules.absolute(path))

    def _read_files(self, again: bool) -> None:
        absolute, lookup = self._rules.absolute, self._trees.lookup
        credentials = (absolute(f.path) for f in self._files if file_names.is_credential(f.path))
        self._rules.fingerprints.learn_files(credentials)
        saver, room = Saver(self._rules, Index(), self._batch, ReadsLarge.ALL), MOST_BYTES

        def rank(file: _File) -> tuple[bool, bool, int]:
            before = lookup(self._recorded, file.path)
            is_new = before is None or not before.is_content
            return is_new, not file_names.looks_hand_made(file.path), file.status.st_size

        def is_wanted(file: _File) -> bool:
            before = lookup(self._recorded, file.path) if again else None
            return before is None or before.reason is not Reason.OVER_BUDGET

        for path, status in sorted(filter(is_wanted, self._files), key=rank)[:MOST_FILES]:
            if self._is_late():
                break
            if status.st_size > room:
                continue
            room -= status.st_size
            (parent, name), before = paths.split(path), lookup(self._recorded, path)
            with contextlib.suppress(OSError), self._opened(parent) as folder:
                beside = self._trees.children(lookup(self._recorded, parent)).get
                file = ScannedFile(
                    folder, name, absolute(path), status, Area.IGNORED, True, before, beside
                )
                for member, saved in saver.save(file).items():
                    self._note(paths.join(parent, member), saved[0] if saved else None)

    def _note(self, path: bytes, entry: Entry | None) -> None:
        parent, name = paths.split(path)
        self._folders[parent][1][name] = entry

    @contextlib.contextmanager
    def _opened(self, path: bytes) -> Iterator[OpenFolder]:
        """Each folder is opened from its parent, so that no link is followed."""
        folder = OpenFolder(self._rules.root)
        for name in paths.parts(path):
            with contextlib.closing(folder) as parent:
                folder = OpenFolder(name, parent)
        with contextlib.closing(folder):
            yield folder

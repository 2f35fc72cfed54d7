"""A new workspace that begins at one of another's states.

Its first snapshot is that very state, so the folder is checked against it and never scanned.
"""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from agent_time_machine.store.history.points import Point
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import (
    Area,
    Entry,
    Kind,
    alike,
    is_chunked,
    is_folder,
    is_gap,
)
from agent_time_machine.store.model.errors import CannotWrite
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.model.plans import Step
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Cause, Position, Snapshot
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.objects.layout import Children
from agent_time_machine.store.objects.trees import Trees, unlisted
from agent_time_machine.store.plans.disk import Disk, entry_at
from agent_time_machine.store.platform import reading
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.privacy.earlier import IgnoredEarlier
from agent_time_machine.store.privacy.rule import Privacy, Private
from agent_time_machine.store.recording.states import with_entries
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.scanning.fingerprints import Fingerprints
from agent_time_machine.store.workspace import Workspace, register

_PATIENCE_SECONDS = 30
_PAUSE_SECONDS = 0.01
_MOST_MISSES = 50


def begin_fork(
    source: Workspace,
    point: Point,
    root: Path,
    checking_out: AbstractContextManager[Callable[[], bool]],
    progress: Progress | None,
) -> Snapshot:
    """Make an empty folder hold the state, and record that as its first snapshot.

    Git may fill the folder during `checking_out`, which says whether it is still at that. Then only
    what differs is written after it.
    """
    registration = register(source.home, root, fork_of=source)
    # Locked before git begins, or the recorder would take its checkout for the first state.
    with (
        contextlib.closing(Tracker(Workspace(source.home, registration))) as tracker,
        tracker.locked(_PATIENCE_SECONDS),
    ):
        with checking_out as is_checking_out:
            from agent_time_machine.store.plans.applying import write_unrecorded
            from agent_time_machine.store.plans.sealed import Opener

            # A copy of a credential is known by its content, and has to be known there too.
            tracker.rules.fingerprints.inherit(Fingerprints(source.folder))
            state = _State(source, point.state, tracker)
            state.check_behind_git(os.fsencode(root), is_checking_out)
        steps = [*state.steps(os.fsencode(root))]
        disk = Disk(os.fsencode(root), registration.id, Opener(source, source.objects.read))
        write_unrecorded(disk, steps, progress)
        if disk.refused:
            raise CannotWrite(
                f"Cannot write {some_names(sorted(disk.refused))} in {root}.",
                hint="Choose a folder on a disk that can hold them.",
            )
        first = _record(tracker, state)
        known = tracker.workspace.registration._replace(parent=str(source.root))
        source.home.registry.save(
            known._replace(fork_source=source.id, fork_point=point.id, fork_seq=first.seq)
        )
    return first


class _State:
    """The state, read whole. What the fork's store lacks of it is copied on the way."""

    def __init__(self, source: Workspace, state: bytes, tracker: Tracker) -> None:
        self._source, self._tracker = source, tracker
        self._trees = Trees(self._read)
        self.root = self._trees.root(state)
        self._folders: dict[bytes, dict[bytes, Entry | None]] = {}
        self.gaps: list[bytes] = []
        # By folder: the files that are known to be on disk as they should be.
        self._checked: dict[bytes, set[bytes]] = {}
        self.private = dict(self._no_longer_ignored())
        todo = [(b"", self.root)]
        for path, folder in todo:
            self._folders[path] = self._trees.children(folder)
            for name, entry in self._folders[path].items():
                if entry is not None and entry.is_content:
                    for _, oid in chunks.parts(entry.oid, source.objects.read):
                        self._copy(oid)
                elif is_folder(entry):
                    todo.append((paths.join(path, name), entry))
                elif entry is not None:
                    self.gaps.append(paths.join(path, name))

    def check_behind_git(self, root: bytes, is_checking_out: Callable[[], bool]) -> None:
        """Git writes each file once, in order of name. What it has written can be checked now.

        A folder that is not there yet is tried again, without holding up those after it.
        """
        left = [pair for pair in sorted(self._folders.items()) if _files_of(pair[1])]
        while left and is_checking_out():
            ahead, misses = [], 0
            for path, children in left:
                # After many misses in a row, we have overtaken git.
                is_done = misses < _MOST_MISSES and self._check(root, path, children)
                misses = 0 if is_done else misses + 1
                ahead += [] if is_done else [(path, children)]
            left = ahead
            time.sleep(_PAUSE_SECONDS)

    def _check(self, root: bytes, path: bytes, children: Children) -> bool:
        try:
            with contextlib.closing(OpenFolder(paths.join(root, path))) as folder:
                files = _files_of(children)
                self._checked[path] = {n for n, one in files if _is_plainly(folder, n, one)}
        except OSError:
            return False
        return True

    def steps(self, root: bytes) -> Iterator[Step]:
        """From what is in the folder to the state, parents first."""
        with contextlib.closing(OpenFolder(root)) as folder:
            yield from self._compared(folder, b".", b"", self.root)

    def _compared(
        self, above: OpenFolder | None, name: bytes, path: bytes, wanted: Entry | None
    ) -> Iterator[Step]:
        """Where the state has a gap, what git checked out stays."""
        if is_gap(wanted) or path == b".git":
            return
        now = entry_at(above, name, wanted) if above else None
        if not alike(now, wanted):
            bare = Entry(Kind.FOLDER, wanted.mode) if wanted and is_folder(wanted) else wanted
            yield Step(path, now, bare)
        children = self._folders.get(path, {})
        if is_folder(now):
            with contextlib.closing(OpenFolder(name, above)) as folder:
                present = set(folder.names())
                for child in sorted(
                    present.union(children).difference(self._checked.get(path, ()))
                ):
                    entry = children[child] if child in children else unlisted(wanted)
                    inside = folder if child in present else None
                    if not (inside and entry and _is_plainly(inside, child, entry)):
                        yield from self._compared(inside, child, paths.join(path, child), entry)
        else:
            for child, entry in sorted(children.items()):
                yield from self._compared(None, child, paths.join(path, child), entry)

    def _no_longer_ignored(self) -> Iterator[tuple[bytes, Entry | None]]:
        """They are private for their history, so the fork's begins with them ignored."""
        privacy = Privacy(self._source)
        for path in IgnoredEarlier(self._source).suspects():
            entry = self._trees.lookup(self.root, path)
            is_plain = entry is not None and entry.is_content and entry.area is Area.FILES
            if entry and is_plain and privacy.of_entry(path, entry) is Private.IGNORED:
                yield path, entry._replace(area=Area.IGNORED)

    def _read(self, oid: bytes) -> bytes:
        self._copy(oid)
        return self._source.objects.read(oid)

    def _copy(self, oid: bytes) -> None:
        """Packs are shared. A workspace's loose objects are its own."""
        if not self._tracker.workspace.objects.lists_all([oid]):
            found = self._source.objects.find(oid) or (BLOB, self._source.objects.read(oid))
            self._tracker.writer.add(*found)


def _files_of(children: Children) -> list[tuple[bytes, Entry]]:
    return [(name, one) for name, one in children.items() if one and one.is_content]


def _is_plainly(folder: OpenFolder, name: bytes, entry: Entry) -> bool:
    """Nearly all are small files that git has written as they should be. One read tells."""
    if entry.kind is not Kind.FILE or entry.mark or is_chunked(entry.oid):
        return False
    try:
        data, status = reading.read_once(folder, name, chunks.LARGEST_WHOLE)
    except (OSError, reading.Changing):
        return False
    return stat.S_IMODE(status.st_mode) == entry.mode and object_id(BLOB, data) == entry.oid


def _record(tracker: Tracker, state: _State) -> Snapshot:
    """What was not saved is not in the fork, so its state has no gap there."""
    workspace, writer = tracker.workspace, tracker.writer
    absent = [path for path in state.gaps if not os.path.lexists(tracker.rules.absolute(path))]
    before, after = (
        tracker.recorded(),
        with_entries(writer, state.root, dict.fromkeys(absent) | state.private),
    )
    repository = tracker.rules.repository()
    position = repository.position() if repository else Position()
    # The folder may have had a timeline before, which knew another repository.
    Known.forget(workspace)
    tracker.accept_root()
    changes = [*tracker.trees.diff(before, after)]
    first = writer.queue(Cause.MANUAL, before, after, changes, position=position)
    writer.commit(lambda: workspace.facts.put("position", position if repository else None))
    return first

"""A new workspace that begins at one of another's states.

Its first snapshot is that very state, so the folder is checked against it and never scanned.
"""

import contextlib
import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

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
from agent_time_machine.store.objects.trees import Trees, unlisted
from agent_time_machine.store.plans.applying import write_unrecorded
from agent_time_machine.store.plans.disk import Disk, entry_at
from agent_time_machine.store.plans.sealed import Opener
from agent_time_machine.store.platform import reading
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.privacy.earlier import IgnoredEarlier
from agent_time_machine.store.privacy.rule import Privacy, Private
from agent_time_machine.store.recording.states import with_entries
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.scanning.fingerprints import Fingerprints
from agent_time_machine.store.workspace import Workspace, register

# What a fork's temporary files begin with, after `.tm-`.
WRITER = "fork"
_PATIENCE_SECONDS = 30
_PAUSE_SECONDS = 0.005


class Checkout(Protocol):
    """Git, which has begun to fill the folder."""

    def paths(self) -> set[bytes] | None:
        """All that it writes, each once. None if a hook may write more."""

    def is_running(self) -> bool: ...

    def wait(self) -> None:
        """Raises if it has failed."""


def begin_fork(
    source: Workspace, point: Point, root: Path, git: Checkout | None, progress: Progress | None
) -> Snapshot:
    """Make an empty folder hold the state, and record that as its first snapshot.

    After git, only what differs from its checkout is written.
    """
    registration = register(source.home, root, fork_of=source)
    with (
        contextlib.closing(Tracker(Workspace(source.home, registration))) as tracker,
        tracker.locked(_PATIENCE_SECONDS),
    ):
        # A copy of a credential is known by its content, and has to be known there too.
        tracker.rules.fingerprints.inherit(Fingerprints(source.folder))
        state = _State(source, point.state, tracker)
        if git is not None:
            state.check_behind(git, os.fsencode(root))
            git.wait()
        steps = [*state.steps(os.fsencode(root))]
        # Git has not synced its files, so syncing the few after them would make nothing safe.
        read = Opener(source, source.objects.read)
        disk = Disk(os.fsencode(root), WRITER, read, synced=git is None)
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
        self._source = source
        self._needed: set[bytes] = set()
        self._trees = Trees(self._read)
        self.root = self._trees.root(state)
        self._folders: dict[bytes, dict[bytes, Entry | None]] = {}
        self.gaps: list[bytes] = []
        # What is known to be on disk as it should be. For a folder, that goes for all below it.
        self._right: set[bytes] = set()
        self.private = dict(self._no_longer_ignored())
        todo = [(b"", self.root)]
        for path, folder in todo:
            self._folders[path] = self._trees.children(folder)
            for name, entry in self._folders[path].items():
                if entry is not None and entry.is_content and is_chunked(entry.oid):
                    self._needed.update(oid for _, oid in chunks.parts(entry.oid, self._read))
                elif entry is not None and entry.is_content:
                    self._needed.add(entry.oid)
                elif is_folder(entry):
                    todo.append((paths.join(path, name), entry))
                elif entry is not None:
                    self.gaps.append(paths.join(path, name))
        # Packs are shared. A workspace's loose objects are its own.
        for oid in tracker.workspace.objects.unpacked(self._needed):
            tracker.writer.add(*source.objects.find(oid) or (BLOB, source.objects.read(oid)))

    def check_behind(self, git: Checkout, root: bytes) -> None:
        """Follow git, which writes in order of name, so that little is left to do when it ends."""
        if (written := git.paths()) is None:
            return
        # Git has put something in these that the state does not have.
        crowded = {
            folder
            for folder, name in map(paths.split, written)
            if self._folders.get(folder, {}).get(name) is None
        }

        def check(folder: OpenFolder, path: bytes) -> bool:
            is_right = path not in crowded
            prefix = path + b"/" if path else b""
            for name, entry in sorted(self._folders[path].items(), key=_in_gits_order):
                below = prefix + name
                if entry and below in written and is_there(folder, name, below, entry):
                    self._right.add(below)
                else:
                    is_right = False
            return is_right

        def is_there(above: OpenFolder, name: bytes, path: bytes, entry: Entry) -> bool:
            may_come = True
            while True:
                try:
                    if path not in self._folders:
                        return _is_plainly(above, name, entry)
                    with contextlib.closing(OpenFolder(name, above)) as folder:
                        has_mode = stat.S_IMODE(folder.status().st_mode) == entry.mode
                        return check(folder, path) and has_mode
                except FileNotFoundError:
                    if not may_come:  # As in a sparse checkout.
                        return False
                    if may_come := git.is_running():
                        time.sleep(_PAUSE_SECONDS)
                except OSError:
                    return False

        with contextlib.closing(OpenFolder(root)) as top:
            check(top, b"")

    def steps(self, root: bytes) -> Iterator[Step]:
        """From what is in the folder to the state, parents first."""
        with contextlib.closing(OpenFolder(root)) as folder:
            yield from self._compared(folder, b".", b"", self.root)

    def _compared(
        self, above: OpenFolder | None, name: bytes, path: bytes, wanted: Entry | None
    ) -> Iterator[Step]:
        """Where the state has a gap, what git checked out stays."""
        if path in self._right or is_gap(wanted) or path == b".git":
            return
        now = entry_at(above, name, wanted) if above else None
        if not alike(now, wanted):
            bare = Entry(Kind.FOLDER, wanted.mode) if wanted and is_folder(wanted) else wanted
            yield Step(path, now, bare)
        children = self._folders.get(path, {})
        if is_folder(now):
            with contextlib.closing(OpenFolder(name, above)) as folder:
                present = set(folder.names())
                for child in sorted(present.union(children)):
                    entry = children[child] if child in children else unlisted(wanted)
                    inside = folder if child in present else None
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
        self._needed.add(oid)
        return self._source.objects.read(oid)


def _in_gits_order(child: tuple[bytes, Entry | None]) -> bytes:
    name, entry = child
    return name + b"/" if is_folder(entry) else name


def _is_plainly(folder: OpenFolder, name: bytes, entry: Entry) -> bool:
    """Nearly all are small files that git has written as they should be. One read tells."""
    if entry.kind is not Kind.FILE or entry.mark or is_chunked(entry.oid):
        return False
    try:
        data, status = reading.read_once(folder, name, chunks.LARGEST_WHOLE)
    except reading.Changing:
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

"""A new workspace that begins at one of another's states."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from agent_time_machine.store.history.points import Point
from agent_time_machine.store.history.relatives import Relatives
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, alike, is_folder, is_gap
from agent_time_machine.store.model.errors import CannotWrite
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.model.plans import Step
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Cause, Snapshot
from agent_time_machine.store.model.wanted import DEEP, Wanted
from agent_time_machine.store.plans.applying import write_unrecorded
from agent_time_machine.store.plans.disk import Disk
from agent_time_machine.store.plans.sealed import Opener
from agent_time_machine.store.recording.capture import CaptureRequest, Claim, capture
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.repositories.objects import Objects, shallow_commits
from agent_time_machine.store.repositories.state import States
from agent_time_machine.store.scanning.fingerprints import Fingerprints
from agent_time_machine.store.scanning.index import Index
from agent_time_machine.store.scanning.scan import NOT_SCANNED, Scan
from agent_time_machine.store.workspace import Workspace, register

_PATIENCE_SECONDS = 30


def commit_at(source: Workspace, point: Point) -> str:
    """Where git's HEAD stood. Empty if there was no repository, or it had no commit yet."""
    snapshot, states = point.snapshot, States(source.objects.read)
    state = states.get(snapshot.git_before if point.before else snapshot.git_after)
    if places := [place for place, one in state.dirs.items() if one.checkout == b""]:
        return (states.head_commit(state, places[0]) or b"").decode()
    if point.before:
        started_at = snapshot.call and snapshot.call.head
        return started_at or (source.snapshots.before(snapshot.seq) or snapshot).position.head
    return snapshot.position.head


def bring_back_commit(source: Workspace, point: Point, commit: str, common_dir: bytes) -> None:
    """Give the repository all that the commit needs, if git has dropped any of it."""
    snapshot, states = point.snapshot, States(source.objects.read)
    state = states.get(snapshot.git_before if point.before else snapshot.git_after)
    with Objects(source.home, os.fsencode(source.root)) as objects:
        for git_dir in (one for one in state.dirs.values() if one.checkout == b""):
            shallow = shallow_commits(states, state.dirs.get(git_dir.common))
            objects.pool(git_dir).bring_back(common_dir, [commit.encode()], shallow=shallow)


def begin_fork(source: Workspace, point: Point, root: Path, progress: Progress | None) -> Snapshot:
    """Make the folder hold the state, and record that as its first snapshot.

    The folder is empty, or has what git has just checked out. Then only what differs is written.
    """
    home = source.home
    registration = register(home, root, fork_of=source)
    with (
        contextlib.closing(Tracker(Workspace(home, registration))) as tracker,
        tracker.locked(_PATIENCE_SECONDS),
        Relatives(tracker.workspace, tracker.writer.batch.read) as relatives,
    ):
        relatives.open(source.id)
        # A copy of a credential is known by its content, and has to be known there too.
        tracker.rules.fingerprints.inherit(Fingerprints(source.folder))
        index, batch = Index(), tracker.writer.batch
        batch.is_first = True
        scan = Scan(tracker.rules, index, tracker.trees, batch, progress=progress)
        present = scan.run(NOT_SCANNED, Wanted(DEEP))
        steps = [*_steps(relatives, present, relatives.trees.root(point.state))]
        disk = Disk(os.fsencode(root), registration.id, Opener(source, source.objects.read))
        write_unrecorded(disk, steps, progress)
        if refused := disk.refused:
            raise CannotWrite(
                f"Cannot write {some_names(sorted(refused))} in {root}.",
                hint="Choose a folder on a disk that can hold them.",
            )
        tracker.accept_root()
        tracker.start_from(present, index)
        written = [step.path for step in steps]
        claim = Claim(Cause.MANUAL, lambda _: True, lambda _: {}, owns_git=True)
        has_new_rules = any(paths.split(path)[1] == b".gitignore" for path in written)
        request = CaptureRequest(touched=written, flush=True, claim=claim, progress=progress)
        first = capture(tracker, request._replace(cheap=not has_new_rules)).snapshots[-1]
        known = tracker.workspace.registration._replace(parent=str(source.root))
        home.registry.save(
            known._replace(fork_source=source.id, fork_point=point.id, fork_seq=first.seq)
        )
    return first


def _steps(relatives: Relatives, present: Entry | None, wanted: Entry | None) -> Iterator[Step]:
    """Where the state has a gap, what git checked out stays."""
    for path, now, then in relatives.trees.diff(present, wanted):
        if not (alike(now, then) or is_gap(then) or is_gap(now)):
            yield Step(path, _bare(now), _bare(then))


def _bare(entry: Entry | None) -> Entry | None:
    return Entry(Kind.FOLDER, entry.mode) if entry and is_folder(entry) else entry

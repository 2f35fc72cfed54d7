"""The one function that applies a plan.

The order, and what a crash leaves:
1. Read every path of the plan from disk, and check it and every object. Nothing has changed.
2. One synced transaction holds the safety snapshot and marks the plan "applying".
3. Write the files, and then git's own state. Each file and ref is whole, old or new.
   The next writer finds the mark, records what was done,
   and calls the plan "interrupted": it can then be applied again, or taken back.
4. Read the paths back, and record the restore along with the plan's outcome.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import (
    Change,
    Entry,
    alike,
    is_chunked,
    is_folder,
    is_gap,
    is_ignored,
    is_sealed,
)
from agent_time_machine.store.model.errors import (
    Damaged,
    RestoreInterrupted,
    StalePlan,
    TimeMachineError,
)
from agent_time_machine.store.model.kinds import Conflict, Hint
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.model.plans import Plan, Status, Step, StoredPlan
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Cause, Snapshot
from agent_time_machine.store.plans import databases
from agent_time_machine.store.plans.dates import dates_of
from agent_time_machine.store.plans.disk import Disk
from agent_time_machine.store.plans.lookup import PathChanged, note_stale, spent
from agent_time_machine.store.plans.partial import limited, recorded
from agent_time_machine.store.plans.replay.recording import Copies
from agent_time_machine.store.plans.restoring import check_destination
from agent_time_machine.store.plans.sealed import Opener
from agent_time_machine.store.recording.capture import CaptureRequest, Claim, capture
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.scanning import sqlite_files

if TYPE_CHECKING:
    from agent_time_machine.store.plans.git.writing import GitWriter


def apply(tracker: Tracker, stored: StoredPlan, progress: Progress | None = None) -> None:
    """Needs the lock. The outcome is in the stored plan."""
    if stored.status is Status.APPLIED:
        raise spent(stored.id)
    if stored.plan.replay and not stored.plan.writes:  # It brings nothing, so it leaves no trace.
        tracker.workspace.plans.update(stored._replace(status=Status.APPLIED))
        return
    if stored.plan.destination:
        _check_objects(tracker, stored.plan.steps, progress)
        _copy(tracker, stored, progress)
        return
    application = Application(tracker, stored, progress)
    if application.steps or stored.plan.git:
        application.journal()
    local = tracker.watcher is not None and not tracker.watcher.failure
    with application.disk.freeing_later() if local else contextlib.nullcontext():
        application.write()
        application.record()


class Application:
    """One workspace's way through the four stages. To make it is the first."""

    def __init__(self, tracker: Tracker, stored: StoredPlan, progress: Progress | None) -> None:
        self._tracker, self._progress, self.stored = tracker, progress, stored
        _check_objects(tracker, stored.plan.steps, progress)
        self._present = _read_again(tracker, stored, progress)
        self.steps = _still_to_do(tracker, stored, self._present)
        self.disk = _disk(tracker, stored)
        self.disk.refused = _held_databases(tracker, self.steps)
        _prepare_finish(tracker, stored, self.disk)

    def journal(self) -> None:
        self.stored = _journal(self._tracker, self.stored, self._present)

    def write(self) -> None:
        git = _git_writer(self._tracker, self.stored)
        try:
            if git:
                git.remove()
            self.disk.carry_out(self.steps, self._progress)
            if git:
                git.write()
                unfinished = git.unfinished()
                self.disk.refused |= dict.fromkeys(unfinished, Conflict.CHANGED_WHILE_APPLYING())
        except (OSError, TimeMachineError) as error:
            reason = error.strerror if isinstance(error, OSError) else error.message.rstrip(".")
            raise RestoreInterrupted(
                f"Plan {self.stored.id} stopped part way: {reason}. Every file is whole.",
                hint=Hint.MEND_THEN_FINISH(self.stored.id),
            ) from error
        if any(not step.path and step.expected is None for step in self.steps):
            self._tracker.accept_root()

    def record(self) -> None:
        _record(self._tracker, self.stored, self.disk, finished=True, progress=self._progress)


def check(tracker: Tracker, stored: StoredPlan) -> None:
    """Needs the lock. Refuses a plan that is stale already, so that nobody is asked in vain."""
    if stored.status is not Status.APPLIED and not stored.plan.destination:
        _still_to_do(tracker, stored, _read_again(tracker, stored, None))


def recover_interrupted(tracker: Tracker) -> None:
    """Whoever marked a plan as applying held the lock. We hold it now, so that writer is gone."""
    for stored in tracker.workspace.plans.with_status(Status.APPLYING):
        disk = _disk(tracker, stored)
        _prepare_finish(tracker, stored, disk)
        disk.tidy_up(stored.plan.steps)
        if git := _git_writer(tracker, stored):
            git.sweep()
        _record(tracker, stored, disk, finished=False)


def _disk(tracker: Tracker, stored: StoredPlan) -> Disk:
    root = stored.plan.destination or tracker.rules.root
    return Disk(root, stored.id, Opener(tracker.workspace, tracker.writer.batch.read))


def _git_writer(tracker: Tracker, stored: StoredPlan) -> GitWriter | None:
    if stored.plan.git is None:
        return None
    from agent_time_machine.store.plans.git.writing import GitWriter

    return GitWriter(tracker, stored.id, stored.plan)


def _prepare_finish(tracker: Tracker, stored: StoredPlan, disk: Disk) -> None:
    """For all of the plan's steps, since a crash may have come between a write and its finish."""
    wanted = {step.path: step.wanted for step in stored.plan.steps}
    disk.links = [(link, entry) for link in stored.plan.links if (entry := wanted.get(link.path))]
    disk.dates = dict(dates_of(tracker, stored.plan))


def _read_again(tracker: Tracker, stored: StoredPlan, progress: Progress | None) -> Entry | None:
    """The root as it is now. The plan's paths are read, whatever a watcher or a stamp says.

    To hash an ordinary file costs a fraction of scanning it, and most are as they were recorded.
    """
    touched, root = dict.fromkeys(_paths(stored.plan.steps)), tracker.recorded()
    with contextlib.closing(_disk(tracker, stored)) as disk, contextlib.suppress(Damaged):
        for path in [*touched]:
            entry = tracker.trees.lookup(root, path)
            is_ordinary = entry and entry.is_content and not is_ignored(entry)
            if entry and is_ordinary and not is_chunked(entry.oid) and disk.holds(path, entry):
                del touched[path]
    request = CaptureRequest(touched=[*touched], flush=True, missing_root=True, progress=progress)
    return capture(tracker, request).present


def _paths(steps: Sequence[Step]) -> list[bytes]:
    return [step.path for step in steps] + [step.moved_from for step in steps if step.moved_from]


def _check_objects(tracker: Tracker, steps: Sequence[Step], progress: Progress | None) -> None:
    read = Opener(tracker.workspace, tracker.writer.batch.read)
    for done, step in enumerate(steps):
        if step.wanted is not None and step.wanted.is_content:
            for _ in read(step.wanted):  # Each piece is checked against its id as it is read.
                pass
        # A credential is saved only as far as its key is at hand.
        if step.expected is not None and is_sealed(step.expected):
            read(step.expected)
        if progress is not None:
            progress("checking the store", done, len(steps))


def _still_to_do(tracker: Tracker, stored: StoredPlan, present: Entry | None) -> list[Step]:
    lookup, steps = tracker.trees.lookup, []
    planned = {step.path for step in stored.plan.steps}
    for step in stored.plan.steps:
        now = lookup(present, step.path)
        parent = paths.split(step.path)[0]
        if step.moved_from and lookup(present, step.moved_from) is None:
            if stored.status is not Status.INTERRUPTED or now is None:
                raise _stale(tracker, stored, step.moved_from)
        elif stored.status is Status.INTERRUPTED and _is_our_doing(step, now):
            # A folder that is done may have to be opened for the files that are not.
            if not alike(now, step.wanted) or is_folder(now):
                steps.append(step._replace(expected=now))
        elif not alike(now, step.expected):
            raise _stale(tracker, stored, step.path)
        elif parent not in planned and not is_folder(lookup(present, parent)):
            raise _stale(tracker, stored, parent)
        else:
            steps.append(step)
    if git := _git_writer(tracker, stored):
        git.check()
        if (moved := git.stale(is_begun=stored.status is Status.INTERRUPTED)) is not None:
            raise _stale(tracker, stored, moved)
    return steps


def _is_our_doing(step: Step, now: Entry | None) -> bool:
    """Whether the path is as the step leaves it, at its end or on the way."""
    if step.moved_from:
        return False
    if alike(now, step.wanted):
        return True
    if now is None:
        return is_folder(step.expected) != is_folder(step.wanted)
    return is_folder(now) and (is_folder(step.wanted) or is_folder(step.expected))


def _stale(tracker: Tracker, stored: StoredPlan, path: bytes) -> StalePlan:
    note_stale(tracker.workspace, stored, path)
    return PathChanged(stored.id, path)


def _held_databases(tracker: Tracker, steps: Sequence[Step]) -> dict[bytes, Message]:
    held: set[bytes] = set()
    for database in {sqlite_files.database_name(step.path) for step in steps}:
        absolute = tracker.rules.absolute(database)
        if databases.is_database(absolute) and databases.in_use(absolute):
            held.update(databases.members(database))
    return {step.path: Conflict.DATABASE_IN_USE() for step in steps if step.path in held}


def _journal(tracker: Tracker, stored: StoredPlan, present: Entry | None) -> StoredPlan:
    repository = tracker.rules.repository()
    details: dict[str, Any] = {"position": repository.position()} if repository else {}
    safety = tracker.writer.queue(
        Cause.SAFETY, present, present, plan=stored.id, title=stored.plan.title, **details
    )
    journalled = stored._replace(status=Status.APPLYING, safety=stored.safety or safety.id)
    tracker.writer.commit(lambda: tracker.workspace.plans.update(journalled))
    return journalled


def _record(
    tracker: Tracker,
    stored: StoredPlan,
    disk: Disk,
    *,
    finished: bool,
    progress: Progress | None = None,
) -> None:
    workspace, plan = tracker.workspace, stored.plan
    steps = {step.path: step for step in plan.steps}
    moved = set(_paths([step for step in plan.steps if step.moved_from and disk.has_moved(step)]))
    git_dirs = {change.git_dir for change in plan.git.changes} if plan.git else set()
    markers = [
        path for path in git_dirs if paths.split(path)[1] == b".git" and not os.path.isabs(path)
    ]

    copies = Copies(tracker, plan.replay) if plan.replay else None

    def owns(change: Change) -> bool:
        if change.path in markers:
            return True
        if moved and paths.within(change.path, moved):
            return True
        step = steps.get(change.path)
        if step is not None and is_sealed(step.wanted):  # It may have been sealed to an older key.
            return disk.holds(step.path, step.wanted)
        return step is not None and _is_our_doing(step, change.after)

    def details(seen: Entry | None) -> dict[str, Any]:
        for path, step in steps.items() if finished else ():
            now = tracker.trees.lookup(seen, path)
            unseen = is_gap(now) or is_sealed(now)
            if step.moved_from:
                is_done = path in moved
            else:
                is_done = disk.holds(path, step.wanted) if unseen else alike(now, step.wanted)
            if not is_done:
                disk.refused.setdefault(path, Conflict.CHANGED_BEFORE_CHECK())
        disk.close()
        outcome = recorded(_outcome(stored, disk).plan) if finished else {"interrupted": True}
        about = {"plan": stored.id, "title": plan.title, "is_redo": plan.is_redo}
        about |= copies.details(is_whole=finished and not disk.refused) if copies else {}
        return {**about, "elsewhere": plan.applied_in, **outcome}

    def then(snapshot: Snapshot) -> None:
        ended = _outcome(stored, disk) if finished else stored._replace(status=Status.INTERRUPTED)
        revised = bool(disk.refused or plan.elsewhere)
        workspace.plans.update(ended._replace(snapshot=snapshot.id), revised=revised)
        if copies:
            copies.note_calls()
        for other in workspace.plans.with_status(Status.INTERRUPTED):
            is_finished = finished and _finishes(tracker, plan, other.plan, snapshot.after)
            if is_finished or other.snapshot in snapshot.undoes:
                workspace.plans.remove(other.id)

    first = copies.queue if copies else None
    claim = Claim(Cause.RESTORE, owns, details, then, bool(plan.git or moved), first)
    request = CaptureRequest(
        touched=[*_paths(plan.steps), *markers], flush=True, missing_root=True, claim=claim
    )
    capture(tracker, request._replace(progress=progress))


def _finishes(tracker: Tracker, plan: Plan, cut_short: Plan, state: bytes) -> bool:
    """Whether `plan`, which led to `state`, has done all that was left of another."""
    # Files do not tell how far it came in git, or in another workspace.
    if (cut_short.git or cut_short.applied_in) and cut_short.title != plan.title:
        return False
    root, lookup = tracker.trees.root(state), tracker.trees.lookup
    return all(
        lookup(root, step.moved_from) is None
        if step.moved_from
        else alike(lookup(root, step.path), step.wanted)
        for step in cut_short.steps
    )


def _copy(tracker: Tracker, stored: StoredPlan, progress: Progress | None) -> None:
    """The folder is empty, so there is nothing to save first, and nothing to record."""
    destination = stored.plan.destination
    check_destination(tracker, destination)
    disk = _disk(tracker, stored)
    _prepare_finish(tracker, stored, disk)
    try:
        os.makedirs(destination, exist_ok=True)
        write_unrecorded(disk, stored.plan.steps, progress)
    except OSError as error:
        raise RestoreInterrupted(
            f"The copy in {path_text(destination)} is not whole: {error.strerror}.",
            hint="Mend that, empty the folder, and try again.",
        ) from error
    tracker.workspace.plans.update(_outcome(stored, disk), revised=bool(disk.refused))


def write_unrecorded(disk: Disk, steps: Sequence[Step], progress: Progress | None) -> None:
    """Write and read back, in a folder that has nothing to lose: a copy, or a new fork."""
    disk.carry_out(steps, progress)
    for step in steps:
        if not disk.holds(step.path, step.wanted):
            disk.refused.setdefault(step.path, Conflict.CHANGED_BEFORE_CHECK())
    disk.close()


def _outcome(stored: StoredPlan, disk: Disk) -> StoredPlan:
    """The plan as it turned out: what was left alone is a conflict, and no longer a step."""
    steps = [step for step in stored.plan.steps if step.path not in disk.refused]
    is_whole = not disk.refused.keys() - {step.path for step in stored.plan.steps}
    plan = limited(stored.plan, steps, git_is_whole=is_whole or stored.plan.git is None)
    plan = plan._replace(conflicts=tuple(sorted((dict(plan.conflicts) | disk.refused).items())))
    return stored._replace(status=Status.APPLIED, plan=plan)

"""Removing a worktree that the work added. It is a workspace of its own, and plans its own part."""

import os
from collections.abc import Sequence

from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.entries import is_folder
from agent_time_machine.store.model.git_changes import GitAction, GitPart
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.model.timeline import Cause, Snapshot, Standing
from agent_time_machine.store.plans.draft import Draft, Want, drafted
from agent_time_machine.store.plans.git.planning import GitPlan
from agent_time_machine.store.plans.git.reversal import Extent, Options
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.repositories.objects import Objects
from agent_time_machine.store.repositories.state import States
from agent_time_machine.store.workspace import Workspace


def added_by(workspace: Workspace, work: Sequence[Snapshot]) -> dict[str, bytes]:
    """By its folder today, the git directory of each. One that is not recorded is left out."""
    added = GitPart.WORKTREE, GitAction.ADDED
    places = {change.git_dir for one in work for change in one.git_changes if change[:2] == added}
    states, known = States(workspace.objects.read), Known.load(workspace)
    today = states.get(known.state if known else b"").dirs
    with Objects(workspace.home, os.fsencode(workspace.root)) as objects:
        folders = {objects.worktree_folder(states, at, today.get(at)): at for at in places}
    there = {os.fsdecode(f): at for f, at in folders.items() if f and os.path.lexists(f + b"/.git")}
    recorded = {one.path for one in workspace.home.registry.all()} - {str(workspace.root)}
    return {root: place for root, place in there.items() if root in recorded}


def plan_removal(
    tracker: Tracker, title: str, work: Sequence[Snapshot], *, force: bool
) -> Plan | None:
    """For the worktree's own workspace. None if it has other work, or a file that is not saved."""
    known, present = Known.load(tracker.workspace), tracker.recorded()
    if known is None or not is_folder(present) or (not force and _has_other_work(tracker, work)):
        return None
    states = States(tracker.writer.batch.read)
    today = states.get(known.state)
    pointers = {path: text for path, text in today.pointers.items() if path != b".git"}
    before = states.store(today._replace(pointers=pointers), tracker.writer.add)

    def make(draft: Draft) -> Plan:
        for path, _ in tracker.trees.walk(draft.present, b""):
            if path != b".git":
                draft.want(path, Want(None, None))
        steps, options = [(before, known.state)], Options(Extent.EVERYTHING)
        with GitPlan(draft, steps, options, lambda _: False) as git:
            draft.leaving_with_git = git.leaving()
            return git.added_to(draft.finish(title))

    plan = drafted(tracker, present, make, force=force)
    return None if plan.conflicts or plan.gaps or plan.git is None else plan


def _has_other_work(tracker: Tracker, work: Sequence[Snapshot]) -> bool:
    snapshots, trees = tracker.workspace.snapshots, tracker.trees
    calls = {one.call.id for one in work if one.call}
    return any(
        one.cause not in (Cause.RESTORE, Cause.SAFETY)
        and not (one.call and one.call.id in calls)
        and one.before != one.after
        # Not the snapshot in which it first appears.
        and is_folder(root := trees.root(one.before))
        and trees.lookup(root, b".git") is not None
        and snapshots.standing(one.id) is not Standing.UNDONE
        for one in snapshots.where(SnapshotQuery(since=min(one.time for one in work)))
    )

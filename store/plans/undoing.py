"""Plans that take back some changes and keep all that was done since."""

from __future__ import annotations

from collections.abc import Sequence

from agent_time_machine.store import paths
from agent_time_machine.store.model import (
    Area,
    Cause,
    Change,
    Effect,
    Entry,
    Kind,
    Reason,
    Snapshot,
    alike,
    is_folder,
    is_gap,
)
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.plans import databases
from agent_time_machine.store.plans.draft import Draft, Want, drafted, left_out
from agent_time_machine.store.plans.plan import REDO, Plan
from agent_time_machine.store.plans.restoring import head_moved
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.text.merge import merge

CHANGED_DURING = "changed during"


def plan_undo(
    tracker: Tracker,
    present: Entry | None,
    title: str,
    snapshots: Sequence[Snapshot],
    chosen: Sequence[bytes] = (),
    *,
    force: bool = False,
) -> Plan:
    """`snapshots` are newest first, the order in which they are taken back."""
    only = set() if b"" in chosen else set(chosen)

    def make(draft: Draft) -> Plan:
        left: list[bytes] = []
        for snapshot in snapshots:
            left += _Undoing(draft, snapshot, only).run()
            draft.warnings += _cautions(tracker, snapshot)
        for kind, names in left_out(left):
            draft.warnings.append(
                f"{kind} changed meanwhile, and stay as they are: {names}. "
                "To take them back too, name them."
            )
        return draft.finish(title)

    return drafted(tracker, present, make, force=force)._replace(
        undoes=() if only else tuple(snapshot.id for snapshot in snapshots),
        note=REDO if all(s.cause is Cause.RESTORE and s.note != REDO for s in snapshots) else "",
    )


class _Undoing:
    def __init__(self, draft: Draft, snapshot: Snapshot, only: set[bytes]) -> None:
        self._draft = draft
        self._snapshot = snapshot
        self._only = only
        self._before = draft.trees.root(snapshot.before)
        self._after = draft.trees.root(snapshot.after)
        self._named = set(snapshot.call.named if snapshot.call else ())

    def run(self) -> list[bytes]:
        """Returns the ignored files that it leaves."""
        draft, left = self._draft, []
        for change in draft.trees.diff(self._before, self._after):
            path, before, after = change
            if alike(before, after) or path in draft.conflicts or not self._is_chosen(change):
                continue
            if change.ignored and not self._takes_ignored(change):
                if not is_folder(after) and not is_gap(after):
                    left.append(path)
            elif before is not None and before.kind is Kind.GAP:
                if not alike(draft.current(path), before) or not before.mark:
                    draft.lost(path, before)
                if before.reason is Reason.REGENERABLE and draft.current(path) is None:
                    draft.warnings.append(
                        f"{paths.path_text(path)} does not come back: it is git-ignored, and was "
                        "not saved because a tool can make it again."
                    )
            else:
                self._take_back(change)
        return left

    def _is_chosen(self, change: Change) -> bool:
        if not self._only or paths.within(change.path, self._only):
            return True
        return is_gap(change.before) and any(change.path in paths.parents(p) for p in self._only)

    def _takes_ignored(self, change: Change) -> bool:
        snapshot = self._snapshot
        return (
            change.after is None
            or snapshot.cause is Cause.RESTORE
            or (snapshot.churn and snapshot.call is None)
            or paths.within(change.path, self._named | self._only if self._only else self._named)
            or (
                is_folder(change.after)
                and any(change.path in paths.parents(p) for p in self._named)
            )
        )

    def _take_back(self, change: Change) -> None:
        draft = self._draft
        path, before, after = change
        current = draft.current(path)
        want = Want(before, self._before, self._note(change))
        if alike(current, before):
            return
        if draft.force or is_gap(current):
            draft.want(path, want)
        elif is_folder(current) and is_folder(before) and not alike(current, after):
            return  # Made again since, or given another mode, which is later work.
        elif not is_folder(current) and self._database_moved_on(path):
            draft.conflict(path, "this database has changed since")
        elif alike(current, after) or (is_folder(current) and is_folder(after)):
            draft.want(path, want)
        elif current is None:
            if not is_folder(before):
                draft.conflict(path, "it has been deleted or moved since")
        elif (merged := self._merged(after, current, before)) is not None:
            draft.want(path, want._replace(entry=merged, merged=merged.oid != current.oid))
        elif before is None:
            draft.conflict(path, "it was created by this change, and has been edited since")
        elif after is None:
            draft.conflict(path, "something else has been put there since")
        else:
            draft.conflict(path, "a later change to it cannot be merged")

    def _database_moved_on(self, path: bytes) -> bool:
        draft = self._draft
        database = draft.database_of(path, self._before)
        for member in databases.members(database) if database else ():
            now = draft.current(member)
            sides = (draft.trees.lookup(root, member) for root in (self._after, self._before))
            if not any(alike(now, side) for side in sides):
                return True
        return False

    def _merged(self, base: Entry | None, ours: Entry, theirs: Entry | None) -> Entry | None:
        if base is None or theirs is None:
            return None
        sides = (base, ours, theirs)
        if any(side.kind is not Kind.FILE or side.area is Area.SEALED for side in sides):
            return None
        writer = self._draft.tracker.writer
        data = merge(*(writer.batch.read(side.oid) for side in sides))
        if data is None:
            return None
        mode = theirs.mode if ours.mode == base.mode else ours.mode
        return ours._replace(oid=writer.add(BLOB, data), mode=mode)

    def _note(self, change: Change) -> str:
        call = self._snapshot.call
        if (
            call is None
            or call.effect is not Effect.SHELL
            or is_folder(change.before or change.after)
        ):
            return ""
        return "" if paths.within(change.path, self._named) else CHANGED_DURING


def _cautions(tracker: Tracker, snapshot: Snapshot) -> list[str]:
    cautions = []
    call = snapshot.call
    if snapshot.uncertain:
        cautions.append(f"Another call, or a person, may have made some of {snapshot.id}.")
    if call and call.partial:
        cautions.append(f"{snapshot.id} was only partly protected: it may have changed more.")
    for root in call.elsewhere if call else ():
        cautions.append(f"{snapshot.id} also wrote in {root}. Undo that part from there.")
    if (call and call.effect is Effect.SHELL) or snapshot.divider:
        previous = tracker.workspace.snapshots.newest("seq < ?", snapshot.seq)
        old, new = previous.position.head if previous else "", snapshot.position.head
        if old and new and old != new:
            cautions.append(head_moved(old, new))
    return cautions

"""A plan that takes back some pieces of one snapshot."""

from collections.abc import Sequence

from agent_time_machine.store.finding.reverting import Piece, covers, pieces_of, reversal
from agent_time_machine.store.history.selection import described
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.kinds import Conflict, Warn
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.plans.draft import Draft, Want, drafted, some_names
from agent_time_machine.store.plans.undoing import plan_undo
from agent_time_machine.store.plans.work import Choice
from agent_time_machine.store.recording.tracker import Tracker


def plan_reversal(
    tracker: Tracker,
    present: Entry | None,
    snapshot: Snapshot,
    pieces: Sequence[Piece],
    *,
    override: bool = False,
) -> Plan:
    """An ordinary undo where that will do. Otherwise hunks are taken back, and merged closely."""
    workspace, head = tracker.workspace, tracker.head
    assert head is not None
    every = [piece for piece, _ in pieces_of(workspace, snapshot)]
    paths = sorted({piece.path for piece in pieces})
    whole = covers(pieces, every)
    whole_files = covers(pieces, [piece for piece in every if piece.path in paths])
    part = "" if whole else f" in {some_names(paths)}"
    title = f"undo {'' if whole_files else 'part of '}{described(workspace, snapshot)}{part}"
    found = reversal(workspace, head.after, snapshot, pieces, override=override)
    if whole_files:
        plan = plan_undo(tracker, present, title, [snapshot], Choice(() if whole else paths))
        if not plan.conflicts and found.files.keys() <= {step.path for step in plan.steps}:
            return plan

    def make(draft: Draft) -> Plan:
        before = draft.trees.root(snapshot.before)
        for path, (entry, data) in found.files.items():
            if entry is not None and data is not None:
                entry = entry._replace(oid=tracker.writer.add(BLOB, data))
            draft.want(path, Want(entry, before, merged=data is not None))
        for path in found.conflicts:
            draft.conflict(path, Conflict.CANNOT_MERGE())
        if found.overridden:
            draft.warnings.append(Warn.LATER_LINES_GO(some_names(found.overridden)))
        return draft.finish(title)

    plan = drafted(tracker, present, make, force=False)
    return plan._replace(undoes=(snapshot.id,) if whole and not plan.conflicts else ())

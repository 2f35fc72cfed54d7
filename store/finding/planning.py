"""The undo that recover and bisect stage."""

from collections.abc import Collection, Sequence

from agent_time_machine.store.changes import OnConflict
from agent_time_machine.store.finding.taking_out import TakingOut, paths_of
from agent_time_machine.store.history.selection import described
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.plans.undoing import plan_undo
from agent_time_machine.store.plans.work import Choice
from agent_time_machine.store.recording.tracker import Tracker


def plan_reversal(
    tracker: Tracker,
    present: Entry | None,
    snapshot: Snapshot,
    paths: Sequence[bytes],
    kept: Collection[str] = (),
    *,
    override: bool = False,
) -> Plan:
    """Takes back what the snapshot did to these paths, but for the hunks that are `kept`.

    It differs from `tm undo` in joining edits to different words of one line, as the trials do.
    """
    workspace, head = tracker.workspace, tracker.head
    assert head is not None
    every = TakingOut(workspace, head.after, snapshot)
    whole = not kept and set(paths).issuperset(paths_of(every.pieces))
    part = "" if whole else f" in {some_names([*paths])}"
    title = f"undo {'part of ' if kept else ''}{described(workspace, snapshot)}{part}"

    def planned(choice: Choice, how: OnConflict) -> Plan:
        return plan_undo(tracker, present, title, [snapshot], choice._replace(conflicts=how))

    choice = Choice(() if whole else paths, ignored=paths)
    if kept:
        # The planner has hunks of its own, for modes and databases.
        ids = [h.id for h in planned(choice, OnConflict.OVERRIDE).hunks if h.id not in kept]
        if not ids:
            return Plan(title)
        choice = choice._replace(hunks=ids)
    plan = planned(choice, OnConflict.LEAVE)
    if not plan.conflicts:
        return plan
    pieces = [p for p in every.pieces if p.path in paths and p.hunk not in kept]
    tried = every.without(pieces, override=override)
    # Any other conflict, such as over a database, is not one that joining words would settle.
    is_settled = not tried.conflicts and all(path in tried.files for path, _ in plan.conflicts)
    return planned(choice, OnConflict.OVERRIDE) if is_settled else plan

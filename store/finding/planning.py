"""The undo that recover and bisect stage."""

from collections.abc import Collection, Mapping, Sequence

from agent_time_machine.store.changes import OnConflict
from agent_time_machine.store.finding.taking_out import Removal, Remover, Reverted, paths_of
from agent_time_machine.store.history.selection import described
from agent_time_machine.store.model.entries import Entry, alike, is_folder
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.model.plans import Plan, TakenBack
from agent_time_machine.store.model.timeline import ALL, SOME, Snapshot
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.plans.draft import Draft, Want, as_held, drafted
from agent_time_machine.store.plans.left_alone import cautions
from agent_time_machine.store.plans.undoing import plan_undo
from agent_time_machine.store.plans.work import Choice
from agent_time_machine.store.recording.tracker import Tracker


def plan_reversal(
    tracker: Tracker,
    present: Entry | None,
    snapshots: Sequence[Snapshot],
    paths: Sequence[bytes],
    kept: Collection[str] = (),
    *,
    override: bool = False,
) -> Plan:
    """Takes back what these, oldest first, did to the paths, but for the hunks that are `kept`.

    It differs from `tm undo` in joining edits to different words of one line, as the trials do.
    """
    workspace, head = tracker.workspace, tracker.head
    assert head is not None
    every = [*map(Remover(workspace, head.after).taking_out, snapshots)]
    whole = not kept and all(set(paths).issuperset(paths_of(one.pieces)) for one in every)
    part = "" if whole else f" in {some_names([*paths])}"
    named = ", ".join(described(workspace, one) for one in snapshots)
    title = f"undo {'part of ' if kept else ''}{named}{part}"

    def planned(choice: Choice, how: OnConflict) -> Plan:
        return plan_undo(tracker, present, title, snapshots[::-1], choice._replace(conflicts=how))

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
    tried = [
        one.without(
            [p for p in one.pieces if p.path in paths and p.hunk not in kept], override=override
        )
        for one in every
    ]
    # Any other conflict, such as over a database, is not one that joining words would settle.
    written = {path for one in tried for path in one.files}
    is_settled = written.issuperset(path for path, _ in plan.conflicts)
    is_settled = is_settled and not any(one.conflicts for one in tried)
    return planned(choice, OnConflict.OVERRIDE) if is_settled else plan


def plan_proven(tracker: Tracker, present: Entry | None, culprits: Sequence[Removal]) -> Plan:
    """Leads to the very files that bisect saw pass.

    That is an ordinary undo, unless an undo would do more or less: it has one hunk for two edits
    to neighbouring lines, say, of which only one has to go.
    """
    assert tracker.head is not None
    remover = Remover(tracker.workspace, tracker.head.after)
    paths, kept = selection_of(remover, culprits)
    snapshots, override = [one.snapshot for one in culprits], any(one.override for one in culprits)
    undo = plan_reversal(tracker, present, snapshots, paths, kept, override=override)
    files = remover.without(culprits)
    wanted = {path: _stored(tracker, one) for path, one in files.items()}
    if not undo.falls_short and _leads_to(tracker, present, undo, wanted):
        return undo

    def make(draft: Draft) -> Plan:
        source = tracker.trees.root(snapshots[0].before)
        for path, entry in wanted.items():
            draft.want(path, Want(entry, source, merged=files[path].data is not None))
        draft.warnings += [caution for one in snapshots for caution in cautions(tracker, one)]
        for one in (one for one in culprits if one.override):
            disputed = remover.taking_out(one.snapshot).without(one.pieces).conflicts
            draft.warnings.append(Warn.LATER_WORK_OVERWRITTEN(some_names(sorted(disputed))))
        return draft.finish(undo.title)

    whole = [one.snapshot.id for one in culprits if remover.is_whole(one)]
    marks = [
        TakenBack(one.snapshot.id, piece.hunk or SOME, piece.path)
        for one in culprits
        for piece in one.pieces
    ]
    marks += [TakenBack(id, ALL) for id in whole]
    plan = drafted(tracker, present, make, force=False)
    return plan._replace(undoes=tuple(whole[::-1]), taken_back=tuple(marks))


def selection_of(remover: Remover, culprits: Sequence[Removal]) -> tuple[list[bytes], list[str]]:
    """Their paths, and the ids of the hunks in those files that stay."""
    going = {piece for one in culprits for piece in one.pieces}
    paths = paths_of(going)
    staying = {piece for one in culprits for piece in remover.whole(one.snapshot).pieces} - going
    return paths, sorted(piece.hunk for piece in staying if piece.hunk and piece.path in paths)


def _stored(tracker: Tracker, reverted: Reverted) -> Entry | None:
    entry, data = reverted
    if entry is None or data is None:
        return entry
    return entry._replace(oid=tracker.writer.add(BLOB, data))


def _leads_to(
    tracker: Tracker, present: Entry | None, plan: Plan, wanted: Mapping[bytes, Entry | None]
) -> bool:
    """Folders aside, since they come and go with their files."""
    planned = {step.path: step.wanted for step in plan.steps}
    for path in planned.keys() | wanted.keys():
        now = tracker.trees.lookup(present, path)
        one, other = (as_held(side.get(path, now)) for side in (planned, wanted))
        if not alike(*(None if is_folder(entry) else entry for entry in (one, other))):
            return False
    return True

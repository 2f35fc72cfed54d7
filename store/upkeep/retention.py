"""What must stay, what has expired, and what the quota may take. Nothing here writes."""

from typing import NamedTuple

from agent_time_machine.store.ledger.snapshots import Outline
from agent_time_machine.store.model.plans import Status
from agent_time_machine.store.model.timeline import Cause
from agent_time_machine.store.upkeep import missing_folders
from agent_time_machine.store.workspace import Workspace

DAY = 86400
# The fact that says when the workspace's folder was first found missing.
VANISHED = "vanished"


class Classification(NamedTuple):
    protected: list[Outline]
    # Kept while there is room, newest first.
    evictable: list[Outline]
    expired: list[Outline]
    # Whatever is older than this has outlived `retention_days`.
    cutoff: float
    # When the folder was first found deleted; None if it is there, or may be on another disk.
    vanished: float | None
    # It has been missing for all of `retention_days`, and nobody has labelled anything in it.
    aged_out: bool


def classify(workspace: Workspace, now: float) -> Classification:
    settings = workspace.settings()
    cutoff = now - settings.retention_days * DAY
    rows, pinned = workspace.snapshots.outlines(), workspace.snapshots.pinned()
    unfinished = {
        snapshot
        for stored in workspace.plans.with_status(Status.APPLYING, Status.INTERRUPTED)
        for snapshot in (stored.safety, stored.snapshot)
    }
    known, vanished = workspace.registration, None
    missing = not known.origin and not workspace.root.is_dir()
    if missing and missing_folders.disk_is_here(known):
        vanished = workspace.facts.get(VANISHED) or now
        if vanished < cutoff and missing_folders.was_moved(known, workspace.home.user_home):
            vanished = now  # The wait starts again, so that the search is seldom made.
    last_state = (
        workspace.changes.last_that_did_not_only_delete() if missing else rows[0].seq if rows else 0
    )

    aged_out = vanished is not None and vanished < cutoff and not pinned
    classified, counted = Classification([], [], [], cutoff, vanished, aged_out), 0
    for row in rows:
        young = row.time > cutoff
        among_last = counted < settings.keep_last
        counted += not row.ignored_only
        needed_for_redo = young and row.cause in (Cause.SAFETY, Cause.RESTORE)
        if row.seq >= last_state or row.id in pinned or row.id in unfinished or needed_for_redo:
            classified.protected.append(row)
        elif young or (among_last and not row.ignored_only):
            classified.evictable.append(row)
        else:
            classified.expired.append(row)
    return classified


def eviction_order(row: Outline) -> tuple[bool, float]:
    """Least first: changes to ignored files alone, then the oldest."""
    return not row.ignored_only, row.time

"""An undo that leaves nothing standing since some point gives that point's files, byte for byte.

Of two equal lines side by side, no diff can tell which one a change deleted. So undos made out
of order may leave a blank line too many, or one line off its place. The last of them mends that.
"""

from agent_time_machine.store.model.entries import Entry, Kind, is_chunked, is_sealed
from agent_time_machine.store.model.timeline import Cause, Snapshot
from agent_time_machine.store.plans.draft import Want
from agent_time_machine.store.plans.work import Work


def return_exactly(work: Work) -> None:
    """For a draft that takes all of the work back."""
    draft, blobs = work.draft, work.timeline.blobs
    is_redo = work.choice.again or any(p.snapshot.cause is Cause.RESTORE for p in work.parts)
    if is_redo or (oldest := _oldest_cancelled(work)) is None:
        return
    start = draft.trees.root(oldest.before)
    for path, was, _ in draft.trees.diff(start, draft.present, expand=True):
        merged = draft.current(path)
        if was and merged and _is_plain(was) and _is_plain(merged) and was.oid != merged.oid:
            lines = [{b"", *blobs.data(side.oid).splitlines()} for side in (was, merged)]
            if lines[0] == lines[1]:
                draft.want(path, Want(merged._replace(oid=was.oid), start))


def _oldest_cancelled(work: Work) -> Snapshot | None:
    """From it on there is only this work, undone work and its undos, of which there are some."""
    snapshots = work.draft.tracker.workspace.snapshots
    awaited, has_undos, state = set(work.files), False, None
    for one in snapshots.where(page=16):
        targets = {target.partition(":")[0] for target in (*one.undoes, *one.taken_back)}
        if one.cause is Cause.RESTORE and targets:
            awaited, has_undos = awaited | targets, True
        elif not (one.id in work.files or one.before == one.after or snapshots.undone(one.id)):
            return None
        if state not in (None, one.after):  # What lay between the two was pruned.
            return None
        awaited.discard(one.id)
        if not awaited:
            return one if has_undos else None
        state = one.before
    return None


def _is_plain(entry: Entry) -> bool:
    return entry.kind is Kind.FILE and not is_sealed(entry) and not is_chunked(entry.oid)

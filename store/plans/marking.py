"""What a plan will have taken back of each snapshot, from which that snapshot's state is read."""

from collections import Counter
from collections.abc import Collection, Iterator

from agent_time_machine.store.changes import Action, Hunk
from agent_time_machine.store.changes.patches import Patch, shifted
from agent_time_machine.store.model.plans import Plan, TakenBack, file_mark
from agent_time_machine.store.model.timeline import ALL, BROUGHT_BACK, SOME
from agent_time_machine.store.plans.outcome import Outcome
from agent_time_machine.store.plans.work import Work


def marked(
    plan: Plan, work: Work, outcome: Outcome, undo: Collection[Hunk], done: set[str]
) -> Plan:
    """`done` are the hunks that are out of the files once the plan is applied."""
    if work.choice.again:
        marks = [BROUGHT_BACK, *([SOME] if outcome.hunks.keys() - done else [])]
        return plan._replace(taken_back=tuple(TakenBack(id, m) for id in work.files for m in marks))
    by_path: dict[bytes, set[str]] = {}
    for id, names in outcome.hunks.items():
        for path in names:
            by_path.setdefault(path, set()).add(id)
    taken: list[TakenBack] = []
    unfinished: set[str] = set()
    for path, ids in by_path.items():
        parts = work.nets[path].parts if path in work.nets else work.parts
        snapshots = [part.snapshot.id for part in parts]
        if ids <= done:
            taken += [TakenBack(one, file_mark(path), path) for one in snapshots]
        elif len(snapshots) == 1 or not ids & done:
            taken += [TakenBack(snapshots[0], id, path) for id in sorted(ids & done)]
            unfinished.update(snapshots)
        else:
            own_ids = _own_ids(work, snapshots, path, undo)
            own = {one: set(own_ids[one]) for one in snapshots}
            # A hunk of the sum that is no one snapshot's comes from those that edited one another.
            mixed = [one for one in snapshots if own[one] - ids] or snapshots
            for id in sorted(ids & done):
                owners = [one for one in snapshots if id in own[one]] or mixed
                taken += [TakenBack(one, own_ids[one].get(id, id), path) for one in owners]
            joint = ids.difference(*own.values())
            # They are finished together, once their joint hunks and their separate ones are done.
            needed = joint.union(*(own[one] & ids for one in mixed))
            finished = mixed if joint and needed <= done else []
            left = (one for one in snapshots if not own[one] or own[one] - done)
            unfinished.update(one for one in left if one not in finished)
            if joint - done:
                unfinished.update(mixed)
    unfinished = _with_entangled(work, unfinished, by_path.keys() | work.ignored.keys())
    undone = [id for id in reversed(work.files) if id not in unfinished]
    for later, hunk, _ in outcome.cancelled:
        taken.append(TakenBack(later, hunk.id))
    taken += [TakenBack(later, SOME) for later, id in outcome.overridden if id in done]
    undone += _wholly_cancelled(work, outcome)
    taken += [TakenBack(id, ALL) for id in undone]
    return plan._replace(undoes=tuple(undone), taken_back=tuple(dict.fromkeys(taken)))


def _own_ids(
    work: Work, snapshots: list[str], path: bytes, undo: Collection[Hunk]
) -> dict[str, dict[str, str]]:
    """For each snapshot, its hunks' ids by their ids in the sum. Equal hunks go by their place."""
    own = {one: [h for h in work.hunks_of(one) if path in h.file[:2]] for one in snapshots}
    counts = Counter((h.removed, h.added) for hunks in own.values() for h in hunks)
    summed: dict[tuple[bytes, bytes], list[Hunk]] = {}
    for hunk in (hunk.inverse() for hunk in undo if path in hunk.file[:2]):
        summed.setdefault((hunk.removed, hunk.added), []).append(hunk)

    def in_sum(hunk: Hunk) -> str:
        texts = hunk.removed, hunk.added
        if hunk.action is not Action.EDIT or counts[texts] == 1:
            return hunk.id
        place = Patch((), hunk.offset, hunk.offset + len(hunk.added), b"", b"")
        for equal in summed.get(texts, ()):
            spans = work.timeline.blobs.spans(hunk.file.after, equal.file.after)
            if shifted(place, spans).start == equal.offset:
                return equal.id
        return f"{hunk.id} is not in the sum"

    return {one: {in_sum(hunk): hunk.id for hunk in hunks} for one, hunks in own.items()}


def _with_entangled(work: Work, unfinished: set[str], accounted: set[bytes]) -> set[str]:
    """A path with no hunk was changed and changed back, or went by another name in the end.

    Its snapshots are finished only together: the pop of a stash must not be left to undo alone.
    """
    groups = []
    for path in {c.path for each in work.files.values() for c in each} - accounted:
        net = work.nets[path]
        groups.append({part.snapshot.id for part in net.parts})
        if unfinished and not net.is_nothing:
            unfinished = unfinished | groups[-1]
    while more := [group for group in groups if group & unfinished and group - unfinished]:
        unfinished = unfinished.union(*more)
    return unfinished


def _wholly_cancelled(work: Work, outcome: Outcome) -> Iterator[str]:
    snapshots, trees = work.draft.tracker.workspace.snapshots, work.draft.trees
    for later in dict.fromkeys(id for id, _, _ in outcome.cancelled):
        snapshot = snapshots.get(later)
        assert snapshot is not None
        changes = trees.diff(trees.root(snapshot.before), trees.root(snapshot.after))
        if any(c.before and c.after and c.before.mode != c.after.mode for c in changes):
            continue
        marks = snapshots.taken_back(later) | {
            h.id for id, h, _ in outcome.cancelled if id == later
        }
        if all(hunk.id in marks or file_mark(hunk.path) in marks for hunk in work.hunks_of(later)):
            yield later

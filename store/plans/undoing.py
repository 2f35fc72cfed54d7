"""Plans that take back some changes and keep all that was done since."""

from collections.abc import Callable, Iterator, Sequence

from agent_time_machine.store.changes import Oid, OnConflict, file_changes
from agent_time_machine.store.model.entries import Entry, is_folder
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Conflict, Hint
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.model.timeline import Cause, Snapshot
from agent_time_machine.store.objects.database import EMPTY_BLOB
from agent_time_machine.store.plans.contents import Contents
from agent_time_machine.store.plans.draft import Draft, drafted
from agent_time_machine.store.plans.exact_return import return_exactly
from agent_time_machine.store.plans.left_alone import LeftAlone, cautions
from agent_time_machine.store.plans.marking import marked
from agent_time_machine.store.plans.outcome import Outcome
from agent_time_machine.store.plans.whole_entries import WholeEntries
from agent_time_machine.store.plans.work import Choice, Work
from agent_time_machine.store.recording.build_folders import hidden_changes
from agent_time_machine.store.recording.capture import CaptureRequest, capture
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.repositories.known import Known

_ALL = Choice()


def plan_undo(
    tracker: Tracker,
    present: Entry | None,
    title: str,
    snapshots: Sequence[Snapshot],
    choice: Choice = _ALL,
) -> Plan:
    """`snapshots` are newest first."""
    if not snapshots:
        return Plan(title)

    if hidden := hidden_changes(tracker, present, snapshots):
        present = capture(tracker, CaptureRequest(doomed=hidden, flush=True)).present

    def make(draft: Draft) -> Plan:
        draft.forced = {
            d.path for d in choice.decisions if d.how is OnConflict.OVERRIDE and not d.hunk
        }
        for snapshot in snapshots:
            draft.warnings += cautions(tracker, snapshot)
        work, known = Work(draft, snapshots, choice), Known.load(tracker.workspace)
        states = {state for one in snapshots for state in (one.git_before, one.git_after)}
        if states == {known.state if known else b""} or not any(states):
            return _plan(work, title)
        from agent_time_machine.store.plans.git.undoing import plan_with_git

        return plan_with_git(work, lambda drafted: _plan(work, title, drafted))

    plan = drafted(tracker, present, make, force=choice.conflicts is OnConflict.OVERRIDE)
    copies = {id for one in snapshots for id in one.copies}
    restores = (one for one in snapshots if one.id not in copies)
    is_redo = choice.again or all(s.cause is Cause.RESTORE and not s.is_redo for s in restores)
    return plan._replace(is_redo=is_redo)


def _plan(work: Work, title: str, once_drafted: Callable[[], None] = lambda: None) -> Plan:
    draft, outcome, left_alone = work.draft, Outcome(), LeftAlone()
    contents = Contents(work, outcome, left_alone)
    contents.take_back()
    WholeEntries(work, contents, outcome, left_alone).take_back()
    once_drafted()
    _refuse_unknown_hunks(work, contents, outcome)
    if outcome.hunks.keys() <= outcome.planned.keys() | outcome.settled and not draft.conflicts:
        return_exactly(work)
    outcome.moves += _same_content(work)
    plan = _finished(draft, title, contents, outcome)
    written = {step.path for step in plan.steps}
    if not written and not draft.force:
        # With nothing written, nothing is recorded, and the later call's undo brings this back.
        for id, _, path in outcome.cancelled:
            if (later := draft.tracker.workspace.snapshots.get(id)) and later.call:
                outcome.conflicts[path] = Conflict.ALREADY_REVERSED(id)
    going = outcome.planned.keys() - _blocked(plan, outcome)
    hunks = [h for id, (h, at) in outcome.planned.items() if id in going and written & set(at)]
    # A file that stands where a folder has to be made is later work too, and the reverse.
    for step in plan.steps:
        if step.expected and step.wanted and is_folder(step.expected) != is_folder(step.wanted):
            net = work.nets.get(step.path)
            if not (net and net.change.after and net.change.after.kind is step.expected.kind):
                left_alone.overridden.append(step.path)
    left_alone.last_copies += _last_copies(work, plan)
    plan = plan._replace(
        conflicts=tuple(sorted((outcome.conflicts | dict(plan.conflicts)).items())),
        warnings=(*plan.warnings, *left_alone.warnings(plan)),
        hunks=tuple(sorted(hunks, key=lambda hunk: (hunk.path, hunk.line))),
        clashes=tuple(outcome.clashes),
        moves=tuple(move for move in dict.fromkeys(outcome.moves) if written.issuperset(move)),
    )
    return marked(plan, work, outcome, contents.hunks.values(), going | outcome.settled)


def _refuse_unknown_hunks(work: Work, contents: Contents, outcome: Outcome) -> None:
    left = outcome.hunks.keys() - work.taken_back
    if unknown := [id for id in work.choice.hunks if id not in left]:
        raise BadInput(
            f"That work has no hunk {', '.join(unknown)} left to take back. Nothing was written.",
            hint=Hint.SEE_HUNKS(work.parts[-1].snapshot.id),
        )
    reached = outcome.planned.keys() | outcome.settled
    if outside := [
        id
        for id in work.choice.hunks
        if id not in reached and not work.is_chosen(*outcome.hunks[id], *contents.paths_of(id))
    ]:
        raise BadInput(
            f"Hunk {', '.join(outside)} is not in those paths. Nothing was written.",
            hint="Give the hunks without the paths.",
        )


def _finished(draft: Draft, title: str, contents: Contents, outcome: Outcome) -> Plan:
    """What the draft cannot write keeps back whatever is tied to it."""
    while True:
        plan = draft.finish(title)
        blocked = {path for path, _ in (*plan.conflicts, *plan.gaps)}
        held = dict(contents.held_by(_blocked(plan, outcome)))
        for emptied, filled in outcome.moves if blocked else ():
            if filled in blocked:
                held[emptied] = Conflict.CANNOT_MOVE_BACK(path_text(filled))
            elif emptied in blocked and contents.renamed.get(emptied) == filled:
                held[filled] = Conflict.TIED_TO(path_text(emptied))
        paths = held.keys() & {step.path for step in plan.steps} - blocked
        if not paths:
            return plan
        for path in paths:
            draft.conflict(path, held[path])


def _blocked(plan: Plan, outcome: Outcome) -> set[str]:
    blocked = {path for path, _ in (*plan.conflicts, *plan.gaps)}
    return {id for id, (_, at) in outcome.planned.items() if not blocked.isdisjoint(at)}


def _same_content(work: Work) -> Iterator[tuple[bytes, bytes]]:
    """Moves that are no rename: over another file, or of a database."""
    changes = [net.change for net in work.nets.values() if not net.is_nothing]
    went = {c.before.oid: c.path for c in changes if c.before and c.before.is_content}
    for path, _, after in changes:
        if after and after.oid != EMPTY_BLOB and went.get(after.oid, path) != path:
            yield path, went[after.oid]


def _last_copies(work: Work, plan: Plan) -> Iterator[bytes]:
    """Files that go, and hold what another path had before the work and has no longer.

    After `cp a b`, someone removed `a`. To take back the copy would leave neither, and
    it is the same if `b` has been edited.
    """
    going = {s.path: s.expected.oid for s in plan.steps if s.expected and s.expected.is_content}
    if not going:
        return
    differing = [*work.draft.trees.diff(work.parts[0].before, work.draft.present)]
    originals = {c.before.oid: c.path for c in differing if c.before}
    kept = {c.after.oid for c in differing if c.after and c.path not in going}
    kept |= {step.wanted.oid for step in plan.steps if step.wanted} | {EMPTY_BLOB}
    unique = {path: oid for path, oid in going.items() if oid not in kept}
    yield from (path for path, oid in unique.items() if originals.get(oid, path) != path)
    version, steps = work.timeline.version, {step.path: step for step in plan.steps}
    changes: dict[bytes, tuple[Oid, Oid]] = {
        path: (version(path, before), None)
        for path, before, after in differing
        if before and before.is_content and not (after or before.oid in kept or path in steps)
    }
    for path in unique if changes else ():
        if steps[path].wanted is None and unique[path] not in originals:
            changes[path] = None, version(path, steps[path].expected)
    yield from (c.path for c in file_changes(changes, work.timeline.blobs) if c.path != c.old_path)

"""Takes back what some work did to files and links, hunk by hunk, by way of `store.changes`."""

from collections.abc import Iterator
from functools import cache

from agent_time_machine.store.changes import (
    Action,
    Carried,
    CarriedHunk,
    ConflictKind,
    Delta,
    Hunk,
    Oid,
    OnConflict,
    Resolved,
    carry,
    held_back,
    is_in_place,
    resolve,
    ties,
    total,
    whole_moves,
)
from agent_time_machine.store.changes.patches import Patch
from agent_time_machine.store.history.steps import is_opaque
from agent_time_machine.store.model.entries import Entry, Kind, is_folder, is_gap, is_sealed
from agent_time_machine.store.model.git_changes import GitPart
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.model.timeline import Cause, Snapshot, Standing
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.plans.copied_lines import CopiedLines
from agent_time_machine.store.plans.describing import Describer, why_held
from agent_time_machine.store.plans.draft import Want
from agent_time_machine.store.plans.left_alone import LeftAlone
from agent_time_machine.store.plans.outcome import Outcome
from agent_time_machine.store.plans.work import Net, Work
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.repositories.known import Known

_NOT_BY_HAND = (Cause.CALL, Cause.RESTORE)
# Conflicts that have no lines to show.
_REASONS: dict[ConflictKind | None, Message] = {
    ConflictKind.PRIVATE: Conflict.PRIVATE_LINES_MOVED(),
    ConflictKind.ADOPTED: Conflict.CREATED_THEN_MOVED(),
}


class Contents:
    def __init__(self, work: Work, outcome: Outcome, left_alone: LeftAlone) -> None:
        self._work, self._outcome, self._left_alone = work, outcome, left_alone
        self._draft, self._blobs = work.draft, work.timeline.blobs
        self._describer = Describer(self._draft.tracker, self._blobs)
        self._privacy = Privacy(self._draft.tracker.workspace)
        did, self.since = total(work.steps, work.summed.keys(), self._blobs)
        undo, self._taken_out = did.inverse(), did.taken_out
        outcome.hunks |= {hunk.id: hunk.file[:2] for hunk in undo.hunks}
        self._undo = undo._replace(hunks=tuple(map(self._in_todays_folder, undo.hunks)))
        self.hunks = {hunk.id: hunk for hunk in self._undo.hunks}
        # The work's own name for each path that a hunk leads to.
        self._own_names = {h.path: outcome.hunks[id][1] for id, h in self.hunks.items()}
        outcome.settled |= work.taken_back & self.hunks.keys()
        # For a file that the draft renames: today's path to the one that it gets.
        self.renamed: dict[bytes, bytes] = {}
        self._decided = {hunk or path: how for path, hunk, how in work.choice.decisions}

    def take_back(self) -> None:
        carried = self._reconsidered(carry(self._chosen(), self.since))
        resolved = resolve(carried, self._blobs, self._work.choice.conflicts, self._decision)
        self._want(resolved)
        for action, path, patch in self._taken_out if not self._work.choice.hunks else ():
            self._cancel_taking_out(action, path, patch)
        for one in resolved.conflicts:
            if reason := _REASONS.get(one.patch.conflict):
                self._conflict(one.path, reason, resolved)
                continue
            self._outcome.clashes.append(self._describer.clash(one))
            for path, reason in self._describer.reasons(one):
                self._conflict(path, reason, resolved)
        for one in (*carried.clean, *carried.conflicts):
            for tie in filter(None, map(resolved.held.get, one.patch.ids)):
                self._conflict(one.path, why_held(tie, self.hunks[tie.needs]), resolved)

    def place_now(self, path: bytes, oid: Oid) -> bytes:
        """Where the file is today that the work left at this path."""
        legs = [*self.since.history(path, oid)] if oid else []
        return legs[-1].change.path if legs else path

    def paths_of(self, id: str) -> tuple[bytes, ...]:
        """The names that choose a hunk: the work's own, and today's."""
        if (hunk := self.hunks.get(id)) is None:
            return ()
        return *hunk.file[:2], self.place_now(hunk.file.old_path, hunk.file.before)

    def held_by(self, staying: set[str]) -> Iterator[tuple[bytes, Message]]:
        """The paths that have to stay too, if the draft cannot write these hunks."""
        planned = self._outcome.planned
        going = [hunk for id, hunk in self.hunks.items() if id in planned]
        if staying & self.hunks.keys() and not self._draft.force:
            for id, tie in held_back(staying, ties(going, self._blobs)).items():
                yield planned[id][1][0], why_held(tie, self.hunks[tie.needs])

    def _decision(self, one: CarriedHunk) -> OnConflict | None:
        by_hunk = filter(None, map(self._decided.get, one.patch.ids))
        return next(by_hunk, self._decided.get(one.path))

    def _in_todays_folder(self, hunk: Hunk) -> Hunk:
        """The engine follows a file that is there. One that comes back has to be told where."""
        work, file = self._work, hunk.file
        if file.old_path != file.path:
            return hunk._replace(file=file._replace(path=work.place(file.path)))
        # A redo deletes the file where its undo put it.
        if hunk.action is Action.CREATE or (hunk.action is Action.DELETE and work.choice.again):
            place = work.place(file.path)
            if hunk.action is Action.CREATE or self.since.touching(place):
                return hunk._replace(file=file._replace(old_path=place, path=place))
        return hunk

    def _chosen(self) -> Delta:
        work, settled = self._work, self._outcome.settled
        left = [hunk for hunk in self._undo.hunks if hunk.id not in settled]
        ids = {hunk.id for hunk in left}
        if work.choice.hunks:
            ids &= set(work.choice.hunks)
        if work.named:
            ids &= {
                hunk.id
                for hunk in left
                if work.is_chosen(*self._outcome.hunks[hunk.id])
                or work.is_chosen(*self.paths_of(hunk.id))
            }
        chosen = self._undo.select(ids=whole_moves(ids, left, self._blobs))
        staying = (hunk for hunk in chosen.unselected if hunk.id not in settled)
        return chosen._replace(unselected=() if self._draft.force else tuple(staying))

    def _would_leak(self, one: CarriedHunk) -> bool:
        """A private file's lines do not follow its text to another file."""
        names = self._outcome.hunks[one.hunks[0].id]
        if one.path in names or not one.patch.wanted:
            return False
        net = self._work.nets.get(names[-1])
        if not (net and self._privacy.of_entry(names[-1], net.change.before)):
            return False
        # It may come back into a renamed folder, if the rules make it private there too.
        return one.action is not Action.CREATE or not self._privacy.of_any_version(one.path)

    def _reconsidered(self, carried: Carried) -> Carried:
        """With what the engine cannot know: who made a later step, and what was never saved."""
        kept = Carried([], [], [], carried.unselected)
        out_already = self._outcome.settled.union(*(one.patch.ids for one in carried.gone))
        copies = CopiedLines(self._work, [h for h in self._undo.hunks if h.id not in out_already])
        for one in carried.gone:
            if one.patch.conflict and (self._is_still_undone(one) or self._has_returned(one)):
                # Edited while it was undone, or as it came back, so it is not known to be gone.
                out = one._replace(patch=one.patch.applied_by(None))
                kind = ConflictKind.PRIVATE if self._would_leak(out) else ConflictKind.EDITED
                kept.conflicts.append(_disputed(out, kind))
            elif (later := self._snapshot(one.patch.caused_by)) and self._has_stash(later):
                self._outcome.conflicts[one.path] = Conflict.IN_STASH(later.id)
            elif self._may_have_moved(one, later) and (place := copies.place_of(one)):
                self._outcome.conflicts[one.path] = Conflict.LIVES_ON(path_text(place))
            else:
                self._outcome.settled.update(one.patch.ids)
        clean = [*self._without_deleted_blocks(carried)]
        for one in carried.gone:
            if self._outcome.settled.issuperset(one.patch.ids):
                self._cancel_reversal(one)
        unmade = {one.path for one in carried.gone if one.action is Action.DELETE}
        for one in (*clean, *carried.conflicts):
            now, file = self._draft.now(one.path), one.hunks[0].file
            if self._would_leak(one):
                kept.conflicts.append(_disputed(one, ConflictKind.PRIVATE))
            elif one.action is Action.RENAME and one.oid is None:
                self._moved_then_deleted(one, kept, is_own=one.path in unmade)
            elif one.action is Action.RENAME and self._went_with_its_folder(one):
                kept.clean.append(one._replace(patch=one.patch._replace(conflict=None)))
            elif is_gap(now):
                # The draft saves the path after all, or reports the gap.
                self._draft.want(one.path, Want(self._entry(one.path, file.after, one.path), None))
                if file.after is None:
                    self._plan(one)
            elif self._work.timeline.version(one.path, now) != one.oid:
                self._draft.conflict(one.path, Conflict.CANNOT_MERGE())
            elif one.action is Action.DELETE and not one.patch.conflict and self._was_adopted(one):
                kept.conflicts.append(_disputed(one, ConflictKind.ADOPTED))
            else:
                (kept.conflicts if one.patch.conflict else kept.clean).append(one)
        return kept

    def _snapshot(self, step: str | None) -> Snapshot | None:
        return self._draft.tracker.workspace.snapshots.get(step) if step else None

    def _may_have_moved(self, gone: CarriedHunk, remover: Snapshot | None) -> bool:
        """An undo moves nothing, and a person may have said that a copy is to stay."""
        choice = self._work.choice
        is_decided = choice.conflicts is not OnConflict.LEAVE or self._draft.forces(gone.path)
        return not (choice.again or is_decided or (remover and remover.cause is Cause.RESTORE))

    def _has_returned(self, gone: CarriedHunk) -> bool:
        """Its undo holds no longer, and its lines are at their place, with others' edits."""
        undo, snapshots = (
            self._snapshot(gone.patch.caused_by),
            self._draft.tracker.workspace.snapshots,
        )
        if self._work.choice.again or undo is None or undo.cause is not Cause.RESTORE:
            return False
        return snapshots.standing(undo.id) is not Standing.STANDING and any(
            is_in_place(gone.oid, hunk.inverse(), self._blobs) for hunk in gone.hunks
        )

    def _has_stash(self, snapshot: Snapshot) -> bool:
        """Whether it made a stash that is still there."""
        if not any(one.part is GitPart.STASH for one in snapshot.git_changes):
            return False
        from agent_time_machine.store.repositories.state import States

        workspace = self._draft.tracker.workspace
        states, known = States(workspace.objects.read), Known.load(workspace)
        before, after, today = (
            {entry.new for one in states.get(state).dirs.values() for entry in one.stash}
            for state in (snapshot.git_before, snapshot.git_after, known.state if known else b"")
        )
        return bool(today & (after - before))

    def _is_still_undone(self, one: CarriedHunk) -> bool:
        """In a redo of partly undone work, it is if an undo reversed any of its lines."""
        if self._work.is_undone or not self._work.choice.again:
            return self._work.is_undone
        later = (self._snapshot(self.since.steps[at].id) for at in self.since.touching(one.path))
        return any(
            _solid(back.removed) & _solid(hunk.added) or _solid(back.added) & _solid(hunk.removed)
            for undo in later
            if undo and undo.cause is Cause.RESTORE and not undo.is_redo
            for back in self._work.hunks_of(undo.id)
            if back.path == one.path
            for hunk in one.hunks
        )

    def _undid_earlier_work(self, step: str | None) -> bool:
        undo, first = self._snapshot(step), self._work.parts[0].snapshot
        targets = (*undo.undoes, *undo.taken_back) if undo else ()
        found = (self._snapshot(target.partition(":")[0]) for target in targets)
        return any(target and target.seq < first.seq for target in found)

    def _without_deleted_blocks(self, carried: Carried) -> Iterator[CarriedHunk]:
        """The clean hunks. Lines that the work moved, and that went since, do not return.

        If they went as their writing was undone, that settles it. Otherwise it is a conflict.
        """
        undid = cache(self._undid_earlier_work)
        causes = {
            line: one.patch.caused_by
            for one in carried.gone
            for hunk in one.hunks
            for line in _solid(hunk.removed) - _solid(hunk.added)
        }
        gone = {id for one in carried.gone for id in one.patch.ids}
        tied = whole_moves(gone, self._undo.hunks, self._blobs) if carried.clean else gone
        for one in carried.clean:
            coming = _solid(one.patch.wanted) - _solid(one.patch.base)
            steps = [causes[line] for line in sorted(coming) if line in causes]
            if tied.isdisjoint(one.patch.ids) or not steps:
                yield one
            elif len(steps) == len(coming) and all(map(undid, steps)) and not one.patch.base:
                self._outcome.settled.update(one.patch.ids)
            else:
                self._outcome.settled -= whole_moves(
                    {*one.patch.ids}, self._undo.hunks, self._blobs
                )
                disputed = one.patch._replace(conflict=ConflictKind.EDITED, caused_by=steps[0])
                yield one._replace(patch=disputed)

    def _went_with_its_folder(self, one: CarriedHunk) -> bool:
        """After `mv d/a d/b` and `mv d e`, the file can still get its old name back."""
        old_path, path, _, _ = one.hunks[0].file
        return old_path != one.path == self._work.place(old_path) and not self._draft.now(path)

    def _was_adopted(self, one: CarriedHunk) -> bool:
        """Whether a person has moved a file that the work created, and so made it their own."""
        file = one.hunks[0].file
        if one.oid is None or one.path == file.old_path:
            return False
        legs = self.since.history(file.old_path, file.before)
        moves = (leg for leg in legs if leg.change.old_path != leg.change.path)
        movers = (self._snapshot(self.since.steps[leg.at].id) for leg in moves)
        return not all(mover and mover.cause in _NOT_BY_HAND for mover in movers)

    def _moved_then_deleted(self, one: CarriedHunk, kept: Carried, *, is_own: bool) -> None:
        """After the calls `mv b c` and `rm c`, taking back the move brings back `b`."""
        file = one.hunks[0].file
        legs = [*self.since.history(file.old_path, file.before)]
        is_plain = file.before == file.after and not self._draft.now(file.path)
        deleter = self._snapshot(one.patch.caused_by)
        if is_own or self._undid_earlier_work(one.patch.caused_by):
            # This undo or an earlier one takes back the file's creation, so nothing is to move.
            self._outcome.settled.update(one.patch.ids)
        elif len(legs) == 1 and is_plain and deleter and deleter.cause in _NOT_BY_HAND:
            kept.clean.append(one._replace(patch=one.patch._replace(conflict=None)))
            self._cancel_reversal(one)
        else:
            kept.conflicts.append(one)

    def _cancel_reversal(self, one: CarriedHunk) -> None:
        """Notes the hunks of a later change that did what this undo would have done."""
        cause = self._snapshot(one.patch.caused_by)
        if cause is None or self._work.choice.again or (cause.plan and not cause.is_redo):
            return
        # A redo stands for the call that it brought back, which is among the file's earlier steps.
        touching = [self.since.steps[at] for at in reversed(self.since.touching(one.path))]
        snapshots, patch = self._draft.tracker.workspace.snapshots, one.patch
        for step in (step for step in touching if cause.is_redo or step.id == cause.id):
            later = self._snapshot(step.id)
            if later is None or later.plan or snapshots.undone(later.id):
                continue
            if self._cancel(later.id, one.action if one.oid else Action.DELETE, one.path, patch):
                return

    def _cancel_taking_out(self, action: Action, path: bytes, patch: Patch) -> None:
        """The same, for a change that came between two of the work's calls."""
        work, later = self._work, self._snapshot(patch.caused_by)
        if later is None or later.plan or work.choice.again or not work.is_chosen(path):
            return
        if later.id not in work.summed and any(step.id == later.id for step in work.steps):
            self._cancel(later.id, action, path, patch)

    def _cancel(self, later: str, action: Action, path: bytes, patch: Patch) -> bool:
        found = [
            (later, hunk, path)
            for hunk in self._work.hunks_of(later)
            if hunk.path == path
            if (_reverses(hunk, patch) if hunk.action is Action.EDIT else hunk.action is action)
        ]
        self._outcome.cancelled += found
        return bool(found)

    def _want(self, resolved: Resolved) -> None:
        draft = self._draft
        own = {one.path: one.hunks[0].path for one in resolved.applied}
        for path, oid in resolved.files.items():
            net = self._net(own.get(path, path))
            entry = self._entry(path, oid, resolved.renamed.get(path, path))
            known = [side.oid for side in (draft.now(path), net and net.change.before) if side]
            merged = entry is not None and oid in self._blobs.made and entry.oid not in known
            source = net.parts[0].before if net else None
            if oid or not is_folder(draft.now(path)):
                draft.want(path, Want(entry, source, net.note if net else None, merged))
        for one in resolved.applied:
            self._plan(one)
        self.renamed = {today: to for to, today in resolved.renamed.items()}
        self._left_alone.overridden += [
            self.renamed.get(o.path, o.path) for o in resolved.overridden
        ]
        self._outcome.overridden += [
            (one.patch.caused_by, one.patch.ids[0])
            for one in resolved.overridden
            if (later := self._snapshot(one.patch.caused_by)) and one.patch.caused_by and later.call
        ]
        self._outcome.moves += self.renamed.items()

    def _net(self, path: bytes) -> Net | None:
        return self._work.nets.get(self._own_names.get(path, path))

    def _plan(self, one: CarriedHunk) -> None:
        for hunk in one.hunks:
            written = (one.path, hunk.path) if hunk.action is Action.RENAME else (one.path,)
            self._outcome.planned[hunk.id] = self._describer.hunk(hunk, one), written

    def _entry(self, path: bytes, oid: Oid, today_at: bytes) -> Entry | None:
        """A file keeps today's mode. One that comes back has the mode that it had."""
        if oid is None:
            return None
        timeline, net = self._work.timeline, self._net(path)
        sides = self._draft.now(today_at), net and net.change.before, timeline.entries.get(oid)
        known = [side for side in sides if side]
        if is_opaque(oid):
            return next((s for s in known if timeline.version(path, s) == oid), known[-1])
        if oid in self._blobs.made:
            oid = self._draft.tracker.writer.add(BLOB, self._blobs.made[oid])
        plain = (side for side in known if side.kind is Kind.FILE and not is_sealed(side))
        return next(plain, Entry(Kind.FILE, 0o644))._replace(oid=oid)

    def _conflict(self, path: bytes, reason: Message, resolved: Resolved) -> None:
        if path in resolved.files:
            self._outcome.conflicts.setdefault(self.renamed.get(path, path), reason)
        elif path not in self._draft.conflicts:
            self._draft.conflict(path, reason)


def _disputed(one: CarriedHunk, kind: ConflictKind) -> CarriedHunk:
    return one._replace(patch=one.patch._replace(conflict=kind))


def _solid(text: bytes) -> set[bytes]:
    """The lines that are not blank, stripped."""
    return set(map(bytes.strip, text.splitlines())) - {b""}


def _reverses(hunk: Hunk, patch: Patch) -> bool:
    """A blank line is in too many texts to say that it is this patch's, unless it is all of it."""
    if not (hunk.removed + hunk.added).strip():
        return (hunk.removed, hunk.added) == (patch.wanted, patch.base)
    return hunk.removed in patch.wanted and hunk.added in patch.base

"""The plan of a replay."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from agent_time_machine.store.changes import (
    Action,
    Carried,
    CarriedHunk,
    ConflictKind,
    Hunk,
    Lineage,
    OnConflict,
    Resolved,
    Step,
    carry,
    resolve,
)
from agent_time_machine.store.history.points import Point
from agent_time_machine.store.history.relatives import Relatives
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, is_gap
from agent_time_machine.store.model.kinds import Conflict, Warn
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import path_text, some_names
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.model.replays import Replay
from agent_time_machine.store.objects.layout import encode_state
from agent_time_machine.store.plans.describing import Describer
from agent_time_machine.store.plans.draft import Draft, Want, drafted
from agent_time_machine.store.plans.replay.attributing import attributed
from agent_time_machine.store.plans.replay.choosing import Chosen
from agent_time_machine.store.plans.replay.entries import Entries
from agent_time_machine.store.plans.replay.work import Work
from agent_time_machine.store.recording.tracker import Tracker


def plan_replay(
    tracker: Tracker,
    present: Entry | None,
    relatives: Relatives,
    chosen: Chosen,
    conflicts: OnConflict | None,
) -> Plan:
    """Unless `conflicts` says what to do with them, a plan that has any writes nothing."""
    if not chosen.snapshots:
        return Plan(chosen.title, warnings=chosen.warnings, replay=Replay((), False))
    work = Work(relatives, chosen)

    def make(draft: Draft) -> Plan:
        draft.warnings += [*chosen.warnings, *work.warnings()]
        return _Planner(draft, work, conflicts).plan(chosen.title)

    plan = drafted(tracker, present, make, force=conflicts is OnConflict.OVERRIDE)
    tracker.writer.commit()
    return plan


class _Planner:
    def __init__(self, draft: Draft, work: Work, conflicts: OnConflict | None) -> None:
        self._draft, self._work, self._conflicts = draft, work, conflicts
        self._blobs, writer = work.relatives.blobs, draft.tracker.writer
        self._today = encode_state(draft.present, writer.add)
        self._lineage = self._way_here()
        self._entries = Entries(draft, work, self._lineage)
        self._describer = Describer(draft.tracker, self._blobs)
        self._folder_here = cache(self._folder_today)

    def plan(self, title: str) -> Plan:
        draft, work = self._draft, self._work
        delta = work.delta._replace(hunks=tuple(map(self._in_todays_folder, work.delta.hunks)))
        carried = self._reconsidered(carry(delta, self._lineage))
        resolved = resolve(carried, self._blobs, self._conflicts or OnConflict.LEAVE)
        self._entries.want(resolved)
        # Conflicts in files that are written all the same.
        partly: dict[bytes, Message] = {}
        for path, reason in self._reasons(carried, resolved):
            if path in resolved.files:
                partly.setdefault(path, reason)
            elif path not in draft.conflicts:
                draft.conflict(path, reason)
        moves = tuple((today, to) for to, today in resolved.renamed.items())
        plan = self._finished(title, moves)
        plan = plan._replace(conflicts=tuple(sorted((partly | dict(plan.conflicts)).items())))
        if plan.conflicts and self._conflicts is None:
            held = (Warn.REPLAY_HELD_BACK(),) * bool(plan.steps)
            plan = plan._replace(steps=(), warnings=(*held, *plan.warnings))
        elif plan.is_empty and not plan.warnings:
            plan = plan._replace(warnings=(Warn.ALREADY_HERE(),))
        return self._described(plan._replace(moves=moves), resolved)

    def _way_here(self) -> Lineage:
        """Step by step where there is a history in common, and otherwise in one leap.

        The way back takes out all that came before the work in its own workspace, though some of
        that may be here as well, by a replay or a merge. So it is a leap, too, if the work rests
        on those lines, or meets them only as the way on puts them in again.
        """
        work, relatives = self._work, self._work.relatives
        since, start = work.since, Point(work.snapshots[0], True)

        def through(*steps: Step) -> Lineage:
            return Lineage([*since.steps, *steps], self._blobs, since.between)

        leap = through(relatives.leap(start.state, self._today))
        if (way := relatives.way(work.source, start, self._today)) is None:
            return leap
        own, back = (carry(work.delta, through(*steps)) for steps in ((), way.back))
        if not _ids(own.clean) <= _ids(back.clean):
            return leap
        whole = through(*way.back, *way.on)
        stuck = carry(work.delta, whole).conflicts if way.back else []
        may_be_detour = all(
            one.patch.conflict is ConflictKind.EDITED
            and any(one.hunks[0].file.old_path in step.changes for step in way.back)
            for one in stuck
        )
        return leap if stuck and may_be_detour and not carry(work.delta, leap).conflicts else whole

    def _in_todays_folder(self, hunk: Hunk) -> Hunk:
        """The engine follows a file that is there. A new one has to be told where its folder is."""
        file = hunk.file
        if hunk.action is not Action.CREATE and file.old_path == file.path:
            return hunk
        known = self._work.relatives.trees.lookup
        folder = next(
            up for up in paths.parents(file.path) if not up or known(self._work.start, up)
        )
        place = self._folder_here(folder) + file.path[len(folder) :]
        self._entries.own_names[place] = file.path
        old_path = place if hunk.action is Action.CREATE else file.old_path
        return hunk._replace(file=file._replace(old_path=old_path, path=place))

    def _folder_today(self, folder: bytes) -> bytes:
        """A folder that is not here is the one to which most of its files have gone."""
        if not folder or self._draft.now(folder):
            return folder
        relatives, votes = self._work.relatives, Counter[bytes]()
        inside = relatives.trees.walk(relatives.trees.lookup(self._work.start, folder), folder)
        files = [(path, entry) for path, entry in inside if entry.is_content]
        for path, entry in files:
            legs = [*self._lineage.history(path, relatives.across.version(path, entry))]
            rest = path[len(folder) :]
            if legs and legs[-1].change.after and legs[-1].change.path.endswith(rest):
                votes[legs[-1].change.path.removesuffix(rest)] += 1
        return next((to for to, count in votes.items() if 2 * count > len(files)), folder)

    def _reconsidered(self, carried: Carried) -> Carried:
        """With what the engine cannot know: what is private, and what is not saved here."""
        draft, work, kept = self._draft, self._work, Carried([], [], [], ())
        # It was here once, and its lines have been edited since. Nothing says that it still is.
        edited = [
            _disputed(one._replace(patch=one.patch.applied_by(None)), ConflictKind.EDITED)
            for one in carried.gone
            if one.patch.conflict
        ]
        for one in (*carried.clean, *carried.conflicts, *edited):
            now, file = draft.now(one.path), one.hunks[0].file
            names = {file.old_path, self._entries.own_names.get(file.path, file.path)}
            if (
                names & work.private
                and one.path not in names
                and not work.is_private_here(one.path)
            ):
                kept.conflicts.append(_disputed(one, ConflictKind.PRIVATE))
            elif is_gap(now):
                # The draft saves the path after all, or reports the gap.
                draft.want(one.path, Want(Entry(Kind.FILE), None))
            elif work.relatives.across.version(one.path, now) != one.oid:
                draft.conflict(one.path, Conflict.DIFFERS_HERE(0, ""))
            elif one.action is Action.EDIT and one.oid is None and draft.force:
                # A few lines are no file, so there is nothing to force.
                draft.conflict(one.path, Conflict.NOT_HERE())
            else:
                (kept.conflicts if one.patch.conflict else kept.clean).append(one)
        return kept

    def _reasons(self, carried: Carried, resolved: Resolved) -> Iterator[tuple[bytes, Message]]:
        for one in resolved.conflicts:
            kind = one.patch.conflict
            if kind is ConflictKind.PRIVATE:
                yield one.path, Conflict.PRIVATE_LINES_MOVED()
            elif one.oid is None:
                yield one.path, Conflict.NOT_HERE()
            elif kind is ConflictKind.OCCUPIED:
                yield one.hunks[0].path, Conflict.OTHER_FILE_HERE()
            elif kind in (ConflictKind.MOVED, ConflictKind.RENAMED, ConflictKind.SYNTAX):
                cause = one.patch.caused_by or ""
                moved = kind is ConflictKind.MOVED
                yield one.path, (Conflict.MOVED_SINCE if moved else Conflict.MISFITS_HERE)(cause)
            else:
                line = one.line if one.action is Action.EDIT else 0
                yield one.path, Conflict.DIFFERS_HERE(line, one.patch.caused_by or "")
        places = {id: o.path for o in (*carried.clean, *carried.conflicts) for id in o.patch.ids}
        for id, tie in resolved.held.items():
            if id in places and tie.needs in places:
                yield places[id], Conflict.COMES_WITH(path_text(places[tie.needs]))

    def _finished(self, title: str, moves: tuple[tuple[bytes, bytes], ...]) -> Plan:
        """A file leaves its old name only if it can be written under the new one."""
        plan = self._draft.finish(title)
        blocked = {path for path, _ in (*plan.conflicts, *plan.gaps)}
        stuck = [(old, new) for old, new in moves if new in blocked and old not in blocked]
        for old, new in stuck:
            self._draft.conflict(old, Conflict.COMES_WITH(path_text(new)))
        return self._draft.finish(title) if stuck else plan

    def _described(self, plan: Plan, resolved: Resolved) -> Plan:
        describer, written = self._describer, {step.path for step in plan.steps}
        going = (one for one in resolved.applied if one.path in written)
        hunks = [describer.hunk(hunk, one) for one in going for hunk in one.hunks]
        shown = (one for one in resolved.conflicts if one.patch.conflict != ConflictKind.PRIVATE)
        # The describer speaks of an undo, whose hunk leads from after the work to before it.
        clashes = [c._replace(before=c.after, after=c.before) for c in map(describer.clash, shown)]
        excerpts = [side for one in hunks for side in (one.added_lines, one.removed_lines)]
        excerpts += [side for one in clashes for side in (one.before, one.after)]
        for excerpt in filter(None, excerpts):
            self._entries.copy(excerpt.oid)
        overridden = sorted({one.path for one in resolved.overridden} & written)
        warnings = (Warn.LATER_WORK_OVERWRITTEN(some_names(overridden)),) * bool(overridden)
        is_whole = not (plan.conflicts or plan.gaps or self._work.withheld)
        calls = attributed(self._work, self._entries, plan.steps, self._today) if written else ()
        return plan._replace(
            warnings=(*plan.warnings, *warnings),
            hunks=tuple(sorted(hunks, key=lambda hunk: (hunk.path, hunk.line))),
            clashes=tuple(clashes),
            moves=tuple(move for move in plan.moves if written.issuperset(move)),
            replay=Replay(calls, is_whole),
        )


def _ids(hunks: list[CarriedHunk]) -> set[str]:
    return {id for one in hunks for id in one.patch.ids}


def _disputed(one: CarriedHunk, kind: ConflictKind) -> CarriedHunk:
    return one._replace(patch=one.patch._replace(conflict=kind))

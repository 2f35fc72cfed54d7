"""One undo for work that wrote in several workspaces.

Each workspace plans its own part, as it would alone. The plan of the one where the agent works
leads: it holds the others, and it alone is shown, staged and approved.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from agent_time_machine.store.history import elsewhere, ownership
from agent_time_machine.store.history.branches import refuse_other_branch
from agent_time_machine.store.history.git_moves import is_passed_over
from agent_time_machine.store.history.selection import Selection
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.git_changes import GitAction, GitPart
from agent_time_machine.store.model.kinds import Conflict, Warn
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.places import Place, Reach
from agent_time_machine.store.model.plans import Plan, Step, TakenBack
from agent_time_machine.store.model.timeline import BROUGHT_BACK, Snapshot, Standing
from agent_time_machine.store.plans.crossings import Crossings, with_other_ends
from agent_time_machine.store.plans.narrowing import narrow
from agent_time_machine.store.plans.work import Choice
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.workspace import Workspace

# Plans the part of one workspace, whose lock is held.
PlanPart = Callable[[Tracker, Selection, Choice], Plan]
_MOST_NAMED = 100


class NeedsLocks(Exception):
    """The work reaches into these workspaces too. Release every lock, and begin again with them."""

    def __init__(self, roots: Iterable[str]) -> None:
        self.roots = set(roots)


class Options(NamedTuple):
    reach: Reach = None
    force: bool = False
    # A prompt's or a session's undo passes over a switch, a pull or a rebase.
    skips_git_moves: bool = False


class SpanningUndo:
    def __init__(
        self, lead: Tracker, locked: Mapping[str, Tracker], options: Options, plan_part: PlanPart
    ) -> None:
        self._workspace, self._locked = lead.workspace, locked
        self._here = Place(str(lead.workspace.root), str(lead.workspace.root))
        self._options, self._plan_part = options, plan_part

    def plan(self, selected: Selection, choice: Choice) -> Plan:
        pointing = [elsewhere.with_sources(self._workspace, one) for one in selected.snapshots]
        selected = selected._replace(snapshots=pointing)
        roots = [*dict.fromkeys(r for one in selected.snapshots for r in elsewhere.roots_of(one))]
        removals = self._removals(selected, choice)
        emptied = [os.fsencode(root) for root in removals]
        choice = choice._replace(may_touch=self._may_touch, emptied_worktrees=emptied)
        if not (roots or removals):
            return self._part(self._here, selected, choice)
        crossings = Crossings()
        work, left = self._divide(selected, choice, roots, crossings)
        crossings.find(self._workspace, selected.snapshots, again=choice.again)
        choice = choice._replace(paths=with_other_ends(choice.paths, crossings.ties))
        plans = {place: self._part(place, own, choice._replace(hunks=())) for place, own in work}
        if choice.hunks:
            plans = self._only_hunks(dict(work), plans, choice, crossings)
        plans = _without_renamed_roots(dict(work), plans, again=choice.again)
        plans |= self._emptying(plans, removals)
        for place, plan in [*plans.items()]:
            # Later work may have taken a file out of reach.
            if not place.is_within(self._options.reach, touched := plan.paths):
                left[place] = dict.fromkeys(touched, Conflict.OUT_OF_REACH())
                del plans[place]
        for place, why in left.items():
            plan = plans.get(place, Plan(selected.title))
            conflicts = (*_chosen(place, why, choice, crossings), *plan.conflicts)
            plans[place] = plan._replace(conflicts=conflicts)
        return self._joined(selected, choice, crossings.held(plans), crossings)

    def _may_touch(self, folder: bytes) -> bool:
        place = Place(os.fsdecode(folder), self._here.root)
        is_inside = paths.within(folder, [self._here.absolute(b"")])
        return is_inside or place.is_within(self._options.reach)

    def _removals(self, selected: Selection, choice: Choice) -> dict[str, tuple[bytes, Plan]]:
        """By its folder, the git directory and the plan of each added worktree that can go."""
        if not choice.git or choice.again or choice.paths or choice.hunks:
            return {}
        from agent_time_machine.store.plans.git.added_worktrees import added_by, plan_removal

        added = added_by(self._workspace, selected.snapshots)
        roots = [root for root in added if self._may_touch(os.fsencode(root))]
        if missing := set(roots) - self._locked.keys():
            raise NeedsLocks(missing)
        title, work, force = selected.title, selected.snapshots, self._options.force
        plans = {root: plan_removal(self._locked[root], title, work, force=force) for root in roots}
        return {root: (added[root], plan) for root, plan in plans.items() if plan}

    def _emptying(
        self, plans: Mapping[Place, Plan], removals: Mapping[str, tuple[bytes, Plan]]
    ) -> Iterator[tuple[Place, Plan]]:
        """A worktree's files go only if its git directory does."""
        step = plans[self._here].git
        going = GitPart.WORKTREE, GitAction.DELETED
        gone = {one.git_dir for one in step.changes if one[:2] == going} if step else set()
        for root, (git_dir, plan) in removals.items():
            if git_dir in gone:
                place = Place(root, self._here.root)
                undoes = plans[place].undoes if place in plans else ()
                yield place, _without_root(self._locked[root], plan._replace(undoes=undoes))

    def _divide(
        self, selected: Selection, choice: Choice, roots: Sequence[str], crossings: Crossings
    ) -> tuple[list[tuple[Place, Selection]], dict[Place, dict[bytes, Message]]]:
        """The work that each workspace has to plan, and the paths that none can."""
        # What is out of the files already stays out of the plan, unless that is all there is.
        done = Standing.STANDING if choice.again else Standing.UNDONE
        is_all_done = all(
            elsewhere.standing_of(self._workspace, s) is done for s in selected.snapshots
        )

        def to_do(workspace: Workspace, snapshots: Iterable[Snapshot]) -> list[Snapshot]:
            found = sorted({one.seq: one for one in snapshots}.values(), key=lambda one: -one.seq)
            return [
                s for s in found if is_all_done or workspace.snapshots.standing(s.id) is not done
            ]

        own = [s for s in selected.snapshots if not (s.call and elsewhere.only_points(s))]
        own = to_do(self._workspace, own)
        crossings.add(self._here, self._workspace, own)
        work, left = [(self._here, selected._replace(snapshots=own))], {}
        for root in roots:
            place = Place(root, self._here.root)
            pointing = [one for one in selected.snapshots if root in elsewhere.roots_of(one)]
            with elsewhere.opened(self._workspace, root) as other:
                found = [(one, elsewhere.parts_in(other, one) if other else []) for one in pointing]
                if any(not (parts or elsewhere.wrote_nothing(other, one)) for one, parts in found):
                    left[place] = {b"": Conflict.PART_PRUNED()}
                if other is None:
                    continue
                parts = to_do(other, (part for _, parts in found for part in parts))
                if self._options.skips_git_moves:
                    parts = [one for one in parts if not is_passed_over(other, one, git=choice.git)]
                crossings.add(place, other, parts)
                changed = {row.path for part in parts for row in other.snapshots.changes(part)}
                changed |= {change.path for part in parts for change in part.git_changes}
                if not place.is_within(self._options.reach, changed or [b""]):
                    left[place] = dict.fromkeys(sorted(changed), Conflict.OUT_OF_REACH())
                elif _is_away(other):
                    left[place] = {b"": Conflict.DELETED_SINCE()} if parts else {}
                elif parts or root not in self._locked:
                    work.append((place, Selection(selected.title, parts)))
        if missing := {place.root for place, _ in work} - self._locked.keys():
            raise NeedsLocks(missing)
        return work, left

    def _part(self, place: Place, selected: Selection, choice: Choice) -> Plan:
        tracker, inner = self._locked[place.root], place.inner(choice.paths)
        if choice.paths and not inner:
            selected = selected._replace(snapshots=[])
        if not place.is_here:
            workspace = tracker.workspace
            if not (self._options.force or choice.again):
                refuse_other_branch(workspace, selected.snapshots)
            calls = [one.call for one in selected.snapshots if one.call]
            selected = ownership.with_ignored_files(workspace, selected)
            if not choice.again:
                selected = ownership.with_changes_in_doubt(workspace, selected, calls, inner)
        plan = self._plan_part(tracker, selected, choice._replace(paths=inner))
        told = (w for w in plan.warnings if getattr(w, "kind", "") != Warn.WROTE_ELSEWHERE.name)
        plan = plan._replace(warnings=tuple(told))
        return plan if place.is_here else _with_root(tracker, plan, selected.snapshots, choice)

    def _only_hunks(
        self,
        work: Mapping[Place, Selection],
        whole: Mapping[Place, Plan],
        choice: Choice,
        crossings: Crossings,
    ) -> dict[Place, Plan]:
        offered = {p.hunk_id(h.id): (p, h) for p, plan in whole.items() for h in plan.hunks}
        at = {id: place.outer(hunk.path) for id, (place, hunk) in offered.items()}
        picked = {at[id] for id in choice.hunks if id in at}
        tied = {*with_other_ends(picked, crossings.ties)} - picked
        ids: dict[Place, list[str]] = {}
        for id in [*choice.hunks, *(id for id in at if at[id] in tied)]:
            # An id that nobody offers is for this workspace's planner to explain.
            place, own = (offered[id][0], offered[id][1].id) if id in offered else (self._here, id)
            ids.setdefault(place, []).append(own)
        plans = {self._here: Plan(work[self._here].title, warnings=work[self._here].warnings)}
        for place, own_ids in ids.items():
            if not work[place].snapshots or (choice.paths and not place.inner(choice.paths)):
                raise BadInput(
                    f"That work has no hunk {', '.join(own_ids)} left to take back"
                    f"{' in those paths' * bool(choice.paths)}. Nothing was written.",
                    hint="Preview the undo: its plan lists the ids.",
                )
            plans[place] = self._part(place, work[place], choice._replace(hunks=own_ids))
        return plans

    def _joined(
        self, selected: Selection, choice: Choice, plans: dict[Place, Plan], crossings: Crossings
    ) -> Plan:
        is_redo = any(plan.is_redo for plan in plans.values())
        lead = plans.pop(self._here)
        others = tuple(
            (place.root, plan._replace(part_of=self._here.root))
            for place, plan in plans.items()
            if not plan.is_empty
            or ((plan.undoes or plan.taken_back or plan.warnings) and not choice.paths)
        )
        lead = lead._replace(elsewhere=others, is_redo=is_redo, ties=tuple(crossings.ties))
        if choice.again or choice.paths or choice.hunks or lead.falls_short:
            return lead
        pointing = [s.id for s in selected.snapshots if s.call and elsewhere.only_points(s)]
        return lead._replace(undoes=(*lead.undoes, *pointing))


def narrow_all(plan: Plan, root: str, picked: Iterable[bytes]) -> Plan:
    """Part of a plan, as a person picked it by the paths that it shows."""
    chosen = set(with_other_ends(picked, plan.ties))

    def part(place: Place, whole: Plan) -> Plan:
        return narrow(whole, [path for path in whole.paths if place.outer(path) in chosen])

    others = [(other, part(Place(other, root), whole)) for other, whole in plan.elsewhere]
    lead = narrow(plan, chosen)
    if others == [*plan.elsewhere]:
        return lead
    title = f"part of {plan.title.removeprefix('part of ')}"
    undoes = tuple(id for id in lead.undoes if any(t.snapshot == id for t in lead.taken_back))
    kept = tuple((other, one) for other, one in others if one.writes)
    return lead._replace(title=title, undoes=undoes, elsewhere=kept)


def _is_away(other: Workspace) -> bool:
    """Its folder is missing, and no snapshot saw it go. It may be moved, or on another disk."""
    if other.home.registry.is_unmounted(other.registration):
        return True
    latest = None if other.root.is_dir() else other.snapshots.latest()
    return latest is not None and other.trees.root(latest.after) is not None


def _with_root(tracker: Tracker, plan: Plan, snapshots: Sequence[Snapshot], choice: Choice) -> Plan:
    """No plan removes the folder that it is asked in. A redo of `rm -r ../B` does remove B."""
    if not (snapshots and plan.writes) or choice.paths or choice.hunks:
        return plan
    wanted = tracker.trees.root(snapshots[0].after if choice.again else snapshots[-1].before)
    return plan if wanted else _without_root(tracker, plan)


def _without_root(tracker: Tracker, plan: Plan) -> Plan:
    """The folder itself goes too, if the plan leaves nothing in it."""
    today, going = tracker.recorded(), {step.path for step in plan.steps if step.wanted is None}
    going |= {change.path for change in plan.git.changes} if plan.git else set()
    if not today or not going.issuperset(tracker.trees.children(today)):
        return plan
    return plan._replace(steps=(Step(b"", Entry(Kind.FOLDER, today.mode), None), *plan.steps))


def _without_renamed_roots(
    work: Mapping[Place, Selection], plans: Mapping[Place, Plan], *, again: bool
) -> dict[Place, Plan]:
    """After `mv ../B ../old`, the workspace around B renames it back, so B writes nothing."""
    renamed = {
        place.absolute(end)
        for place, plan in plans.items()
        for step in plan.steps
        for end in (step.path, step.moved_from)
        if step.moved_from
    }
    changes = (change for plan in plans.values() if plan.git for change in plan.git.changes)
    renamed |= {end for change in changes if change.is_move for end in (change.old, change.new)}
    kept = dict(plans)
    for place, plan in plans.items():
        if place.is_here or not paths.within(place.absolute(b""), renamed):
            continue
        ids = tuple(one.id for one in work[place].snapshots)
        if len(ids) > 1:
            kept[place] = Plan(plan.title, conflicts=((b"", Conflict.MOVED_WITH_EDITS()),))
        elif again:
            kept[place] = Plan(
                plan.title, taken_back=tuple(TakenBack(i, BROUGHT_BACK) for i in ids)
            )
        else:
            kept[place] = Plan(plan.title, undoes=ids)
    return kept


def _chosen(
    place: Place, why: Mapping[bytes, Message], choice: Choice, crossings: Crossings
) -> tuple[tuple[bytes, Message], ...]:
    """Those of the paths that the request means, with a folder standing for all that is in it."""
    if choice.hunks:  # Only the other end of a move can be meant, and that end names it.
        ends = {end for tie in crossings.ties for end in tie}
        why = {path: one for path, one in why.items() if place.outer(path) in ends}
    if choice.paths:
        inner = place.inner(choice.paths)
        why = {p: one for p, one in why.items() if paths.within(p, inner) or (inner and not p)}
    outermost = [path for path in why if not path or paths.split(path)[0] not in why]
    if len(outermost) > _MOST_NAMED:
        return ((os.path.commonpath(outermost), why[outermost[0]]),)
    return tuple((path, why[path]) for path in outermost)

"""Keeps the names of one file together.

A plan writes each file anew, and never through a link: another name may lie outside the workspace.
So it links the names that are ours afterwards, and tells of those that it cannot.
"""

from collections.abc import Mapping

from agent_time_machine.store.model.entries import Entry, Kind, alike, is_sealed
from agent_time_machine.store.model.former import Former, Link, version_of
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.model.plans import Plan, Step
from agent_time_machine.store.model.timeline import BROUGHT_BACK
from agent_time_machine.store.recording.tracker import Tracker


def with_links(tracker: Tracker, plan: Plan) -> Plan:
    files = [s for s in plan.steps if s.wanted and s.wanted.kind is Kind.FILE and not s.moved_from]
    if not files:
        return plan._replace(links=())
    then, today = _linked_then(tracker, plan), tracker.hard_links()
    concerned = [step for step in files if step.path in then or step.path in today]
    return _Linker(tracker, plan, then, today).plan(concerned) if concerned else plan


def _linked_then(tracker: Tracker, plan: Plan) -> dict[bytes, Former]:
    """For each path that had other names when it last held what the plan puts there."""
    marks = {one.mark for one in plan.taken_back}
    is_undo = bool(plan.hunks) and BROUGHT_BACK not in marks
    undone = {*plan.undoes, *(one.snapshot for one in plan.taken_back)}
    steps, found = {step.path: step for step in plan.steps}, dict[bytes, Former]()
    for id, path, former in tracker.workspace.formers.linked():
        step = steps.get(path)
        if step and step.wanted and (id in undone or not is_undo):
            is_that_version = former.version == version_of(step.wanted)
            if is_that_version or (is_undo and step.merged):
                found.setdefault(path, former)
    return found


class _Linker:
    def __init__(
        self,
        tracker: Tracker,
        plan: Plan,
        then: Mapping[bytes, Former],
        today: Mapping[bytes, Former],
    ) -> None:
        self._plan, self._then, self._today = plan, then, today
        self._trees, self._present = tracker.trees, tracker.recorded()
        self._steps = {step.path: step for step in plan.steps}
        self._stuck = {path for path, _ in (*plan.conflicts, *plan.gaps)}
        self._links: dict[bytes, Link] = {}
        self._parted: set[bytes] = set()
        self._outside: set[bytes] = set()

    def plan(self, concerned: list[Step]) -> Plan:
        done: set[bytes] = set()
        for step in concerned:
            if step.path not in done:
                done.update(self._link(step))
        warnings = [*self._plan.warnings]
        if self._parted:
            warnings.append(Warn.LINK_NOT_KEPT(some_names(sorted(self._parted))))
        if self._outside:
            warnings.append(Warn.LINKED_OUTSIDE(some_names(sorted(self._outside))))
        return self._plan._replace(
            steps=tuple(step for _, step in sorted(self._steps.items())),
            links=tuple(self._links.values()),
            warnings=tuple(dict.fromkeys(warnings)),
        )

    def _link(self, step: Step) -> list[bytes]:
        """Returns the names that will be one file with this step's."""
        path, wanted, is_copy = step.path, step.wanted, bool(self._plan.destination)
        assert wanted is not None
        then, today = self._then.get(path), self._today.get(path)
        if is_copy and today and alike(self._now(path), wanted):
            then = then or today
        sharing = today.other_names if today and not is_copy else ()
        names = [path]
        for name in dict.fromkeys([*(then.other_names if then else ()), *sharing]):
            own, now = self._steps.get(name), None if is_copy else self._now(name)
            if then and alike(own.wanted if own else now, wanted):
                names.append(name)
            elif own or now is None:
                continue
            # A write through one name reached this one too, whoever's change it was taken for.
            elif then and name in sharing and self._can_follow(name, now, wanted):
                self._steps[name] = Step(name, now, wanted._replace(area=now.area))
                names.append(name)
            else:
                self._parted.add(name)
        # A name that is not written keeps the file itself, and so its links outside too.
        target = next((name for name in names if name not in self._steps), path)
        kept = self._today.get(target) if target not in self._steps else None
        has_outside = bool(kept and kept.names_outside)
        # A name that had not been scanned yet was counted as one outside.
        found = len({*names} - {path, *(then.other_names if then else ())})
        is_parted = (then and then.names_outside > found) or (today and today.names_outside)
        if is_parted and not (is_copy or has_outside):
            self._outside.add(path)
        for name in names:
            if name != target and (own := self._steps.get(name)):
                is_new = own.expected is not None and own.expected.oid != wanted.oid
                self._links[name] = Link(name, target, is_new and not has_outside)
        return names

    def _can_follow(self, name: bytes, now: Entry, wanted: Entry) -> bool:
        same_kind = now.kind is Kind.FILE and is_sealed(now) == is_sealed(wanted)
        return same_kind and name not in self._stuck

    def _now(self, path: bytes) -> Entry | None:
        return self._trees.lookup(self._present, path)

"""Applies a plan that has parts in other workspaces. All of their locks are held.

1. Every part is checked. Nothing has changed.
2. The leading plan is marked "applying", and then each part, under the same id in its own ledger.
3. Every part is written.
4. Each part is recorded, and the leading plan last.

So after a crash at any point the leading plan is interrupted, and says what the whole was to be.
To finish it is to apply it again, which passes over the parts that were recorded.
"""

from collections.abc import Mapping

from agent_time_machine.store.model.errors import StalePlan
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.model.places import Place
from agent_time_machine.store.model.plans import Plan, Status, StoredPlan
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.plans import applying
from agent_time_machine.store.plans.applying import Application
from agent_time_machine.store.plans.lookup import PathChanged, note_stale, spent
from agent_time_machine.store.recording.tracker import Tracker


def roots_to_lock(stored: StoredPlan) -> list[str]:
    return [] if stored.status is Status.APPLIED else [*stored.plan.applied_in]


def check(lead: Tracker, locked: Mapping[str, Tracker], stored: StoredPlan) -> None:
    """Refuses a plan of which any part is stale already."""
    applying.check(lead, stored)
    for root in roots_to_lock(stored):
        try:
            applying.check(locked[root], _part(locked[root], stored))
        except StalePlan as stale:
            raise _stale_in(root, stale, lead, stored) from None


def apply(
    lead: Tracker, locked: Mapping[str, Tracker], stored: StoredPlan, progress: Progress | None
) -> None:
    if stored.status is Status.APPLIED:
        raise spent(stored.id)
    if not stored.plan.applied_in:
        applying.apply(lead, stored, progress)
        return
    here = str(lead.workspace.root)
    first, others = Application(lead, stored, progress), {}
    for root in stored.plan.applied_in:
        if (part := _part(locked[root], stored)).status is not Status.APPLIED:
            try:
                others[root] = Application(locked[root], part, progress)
            except StalePlan as stale:
                raise _stale_in(root, stale, lead, stored) from None
    first.journal()
    for root, other in others.items():
        locked[root].workspace.plans.adopt(other.stored)
        other.journal()
    _write({Place(root, here): one for root, one in {here: first, **others}.items()}, stored.plan)
    for other in others.values():
        other.record()
    outcomes = tuple(
        (root, _part(locked[root], stored).plan if root in stored.plan.applied_in else plan)
        for root, plan in stored.plan.elsewhere
    )
    first.stored = first.stored._replace(plan=stored.plan._replace(elsewhere=outcomes))
    first.record()


def _part(tracker: Tracker, lead: StoredPlan) -> StoredPlan:
    """As its own ledger has it, if it was begun."""
    plan = dict(lead.plan.elsewhere)[str(tracker.workspace.root)]
    begun = tracker.workspace.plans.get(lead.id)
    return begun or StoredPlan(lead.id, lead.time, Status.PREVIEWED, "", "", plan)


def _write(parts: Mapping[Place, Application], plan: Plan) -> None:
    """A moved file arrives first, and leaves its other path only if it has arrived."""
    filled = {filled for _, filled in plan.ties}

    def fills(place: Place) -> bool:
        return bool(filled) and any(place.outer(s.path) in filled for s in parts[place].steps)

    refused: set[bytes] = set()
    for place in sorted(parts, key=lambda place: (not fills(place), place.root)):
        part = parts[place]
        stranded = {emptied: filled for emptied, filled in plan.ties if filled in refused}
        for step in part.steps if stranded else ():
            if (other := stranded.get(place.outer(step.path))) is not None:
                part.disk.refused[step.path] = Conflict.CANNOT_MOVE_BACK(path_text(other))
        part.write()
        refused.update(map(place.outer, part.disk.refused))


def _stale_in(root: str, stale: StalePlan, lead: Tracker, stored: StoredPlan) -> StalePlan:
    path = stale.path if isinstance(stale, PathChanged) else b""
    note_stale(lead.workspace, stored, Place(root, str(lead.workspace.root)).outer(path))
    return StalePlan(f"In {root}, {stale.message}", hint=stale.hint)

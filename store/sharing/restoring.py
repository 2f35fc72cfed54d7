"""Restoring a workspace from a timeline that was pulled."""

import contextlib
from collections.abc import Sequence

from agent_time_machine.store.history.points import Point, resolve
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.registry import Registration
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.errors import BadInput, TimeMachineError
from agent_time_machine.store.model.ids import ID_PREFIX
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.plans.restoring import plan_restore
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.sharing.state_filter import filter_into
from agent_time_machine.store.workspace import Workspace

_SHORTEST_PREFIX = 4


def pulled_with(home: Home, text: str) -> Registration | None:
    """The pulled timeline that has a snapshot with this id or prefix."""
    prefix = text.removesuffix("^")
    if len(prefix) < _SHORTEST_PREFIX or not ID_PREFIX.fullmatch(prefix):
        return None
    found: dict[str, Registration] = {}
    for registration in filter(lambda one: one.origin, home.registry.all()):
        with (
            contextlib.suppress(TimeMachineError),
            contextlib.closing(Workspace(home, registration)) as pulled,
        ):
            found |= dict.fromkeys(pulled.snapshots.ids(prefix, 2), registration)
    if len(found) > 1:
        raise BadInput(f"{prefix!r} begins {', '.join(found)}.", hint="Give more of the id.")
    return next(iter(found.values()), None)


def plan_from_pulled(
    tracker: Tracker,
    present: Entry | None,
    text: str,
    chosen: Sequence[bytes],
    *,
    force: bool,
) -> Plan:
    """The state is copied into this workspace's store, so the plan is like any other."""
    home = tracker.workspace.home
    registration = pulled_with(home, text)
    if registration is None:
        raise BadInput(f"No pulled timeline has {text}.", hint=Hint.PULL_AGAIN())
    with contextlib.closing(Workspace(home, registration)) as pulled:
        point = resolve(pulled, text)
        state = filter_into(tracker.writer, pulled.objects.read).state(point.state)
    tracker.writer.commit()
    point = Point(point.snapshot._replace(before=state, after=state), point.before)
    plan = plan_restore(tracker, present, point, chosen, force=force, foreign=True)
    caution = Warn.PULLED(point.id, registration.origin)
    return plan._replace(warnings=(caution, *plan.warnings))

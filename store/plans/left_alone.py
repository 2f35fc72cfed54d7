"""What an undo has to own up to, though it is no conflict."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from agent_time_machine.store.history.selection import is_uncertain
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.model.timeline import Effect, Snapshot
from agent_time_machine.store.plans.draft import left_out
from agent_time_machine.store.recording.tracker import Tracker


@dataclass
class LeftAlone:
    ignored: list[bytes] = field(default_factory=list)
    # Ignored too, and with no earlier copy to go back to.
    unsaved: list[bytes] = field(default_factory=list)
    regenerable: list[bytes] = field(default_factory=list)
    overridden: list[bytes] = field(default_factory=list)
    last_copies: list[bytes] = field(default_factory=list)

    def warnings(self, plan: Plan) -> Iterator[Message]:
        written = {step.path for step in plan.steps}
        if overridden := written.intersection(self.overridden):
            yield Warn.LATER_WORK_OVERWRITTEN(some_names(sorted(overridden)))
        if self.last_copies:
            yield Warn.LAST_COPY(some_names(self.last_copies))
        for credentials, names in left_out(set(self.ignored) - written):
            yield Warn.IGNORED_NOT_UNDONE(credentials, names)
        if self.unsaved:
            yield Warn.UNSAVED_NOT_UNDONE(some_names(sorted(set(self.unsaved))))
        if self.regenerable:
            yield Warn.REGENERABLE_NOT_SAVED(some_names(sorted(set(self.regenerable))))


def cautions(tracker: Tracker, snapshot: Snapshot) -> list[Message]:
    found = []
    call = snapshot.call
    if is_uncertain(tracker.workspace, snapshot):
        found.append(Warn.UNCERTAIN_AUTHOR(snapshot.id))
    if call and call.partial:
        found.append(Warn.PARTLY_PROTECTED(snapshot.id))
    for root in call.elsewhere if call else ():
        found.append(Warn.WROTE_ELSEWHERE(snapshot.id, root))
    if not snapshot.git_after and ((call and call.effect is Effect.SHELL) or snapshot.git_move):
        previous = tracker.workspace.snapshots.before(snapshot.seq)
        old = (call and call.head) or (previous.position.head if previous else "")
        new = snapshot.position.head
        if old and new and old != new:
            found.append(Warn.HEAD_MOVED(old, new))
    return found

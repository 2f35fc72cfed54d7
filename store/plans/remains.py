"""What an undo has to own up to, though it is no conflict."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from agent_time_machine.store.history.selection import is_uncertain
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.model.timeline import Effect, Snapshot
from agent_time_machine.store.plans.draft import left_out, some_names
from agent_time_machine.store.plans.restoring import head_moved
from agent_time_machine.store.recording.tracker import Tracker


@dataclass
class LeftAlone:
    ignored: list[bytes] = field(default_factory=list)
    # Ignored too, and with no earlier copy to go back to.
    unsaved: list[bytes] = field(default_factory=list)
    regenerable: list[bytes] = field(default_factory=list)
    # Files that the change created, under the names that someone has given them since.
    moved: list[bytes] = field(default_factory=list)
    overridden: list[bytes] = field(default_factory=list)

    def warnings(self, plan: Plan) -> Iterator[str]:
        written = {step.path for step in plan.steps}
        if overridden := written.intersection(self.overridden):
            names = some_names(sorted(overridden))
            yield f"Later work is overwritten where it conflicts, after being saved: {names}."
        for kind, names in left_out(set(self.ignored) - written):
            yield (
                f"{kind} changed meanwhile, and stay as they are: {names}. "
                "To take them back too, name them after `--`."
            )
        if self.unsaved:
            names = some_names(sorted(set(self.unsaved)))
            yield f"Files that are not saved changed meanwhile, and stay as they are: {names}."
        if self.regenerable:
            yield (
                "What git ignores and a tool can make again was not saved, and does not come "
                f"back: {some_names(sorted(set(self.regenerable)))}."
            )
        if self.moved:
            yield (
                "Files that this change created have been moved since, and stay: "
                f"{some_names(sorted(self.moved))}."
            )


def cautions(tracker: Tracker, snapshot: Snapshot) -> list[str]:
    found = []
    call = snapshot.call
    if is_uncertain(tracker.workspace, snapshot):
        found.append(f"Another call, or a person, may have made some of {snapshot.id}.")
    if call and call.partial:
        found.append(f"{snapshot.id} was only partly protected: it may have changed more.")
    for root in call.elsewhere if call else ():
        found.append(f"{snapshot.id} also wrote in {root}. Undo that part from there.")
    if (call and call.effect is Effect.SHELL) or snapshot.git_move:
        previous = tracker.workspace.snapshots.before(snapshot.seq)
        old = (call and call.head) or (previous.position.head if previous else "")
        new = snapshot.position.head
        if old and new and old != new:
            found.append(head_moved(old, new))
    return found

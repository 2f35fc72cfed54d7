"""The snapshots that a piece of work is made of."""

from typing import NamedTuple

from agent_time_machine.store.model.entries import Change, Entry
from agent_time_machine.store.model.timeline import Snapshot


class Part(NamedTuple):
    """One snapshot of the work. For a redo, its two states are swapped."""

    snapshot: Snapshot
    before: Entry | None
    after: Entry | None
    changes: list[Change]

    def inverse(self) -> "Part":
        changes = [Change(path, after, before) for path, before, after in self.changes]
        return Part(self.snapshot, self.after, self.before, changes)

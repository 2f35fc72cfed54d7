"""What becomes of each hunk of an undo, gathered while its plan is drafted."""

from dataclasses import dataclass, field

from agent_time_machine.store.changes import Hunk
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.plans import Clash, PlannedHunk


@dataclass
class Outcome:
    # For every hunk of the work, the paths that the work changed for it.
    hunks: dict[str, tuple[bytes, ...]] = field(default_factory=dict)
    # Those that the draft takes back, each with the paths that it writes.
    planned: dict[str, tuple[PlannedHunk, tuple[bytes, ...]]] = field(default_factory=dict)
    # Those that need nothing written.
    settled: set[str] = field(default_factory=set)
    # Hunks of later changes that only reversed this work, by snapshot, with today's path.
    # Once this work is undone, to undo one of them must not bring this work back.
    cancelled: list[tuple[str, Hunk, bytes]] = field(default_factory=list)
    # Later changes whose lines give way, each with the hunk that takes their place.
    overridden: list[tuple[str, str]] = field(default_factory=list)
    # Conflicts in files that are written all the same.
    conflicts: dict[bytes, Message] = field(default_factory=dict)
    clashes: list[Clash] = field(default_factory=list)
    # Moved files: the path that is emptied, and the one that its content goes back to.
    moves: list[tuple[bytes, bytes]] = field(default_factory=list)

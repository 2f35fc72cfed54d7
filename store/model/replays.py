"""What a replay's plan knows beyond its steps: whose work each of them is."""

from typing import NamedTuple

from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.timeline import Call


class ReplayedCall(NamedTuple):
    """One snapshot of the work, as it would have been had it been made here."""

    # The snapshot that first recorded it, in whichever workspace that was.
    original: str
    # None for a change that no agent made.
    call: Call | None
    uncertain: bool
    # What it leaves at each path that it changes, sorted by path.
    entries: tuple[tuple[bytes, Entry | None], ...]


class Replay(NamedTuple):
    # Oldest first.
    calls: tuple[ReplayedCall, ...]
    # No conflict, gap or choice leaves any of the work out.
    is_whole: bool

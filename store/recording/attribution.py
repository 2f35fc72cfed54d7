"""Who made a change, as far as the calls that were open can tell."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import (
    ROUTINE_GAPS,
    Change,
    Entry,
    Reason,
    alike,
    is_folder,
    is_gap,
)
from agent_time_machine.store.model.timeline import Call, Effect
from agent_time_machine.store.scanning.sqlite_files import with_logs

_UNSEEN = (Reason.PENDING, Reason.UNWALKED)
_QUIET = (*ROUTINE_GAPS, Reason.EXCLUDED, Reason.UNWALKED)


class Owner(NamedTuple):
    # None for a person or a background job.
    call: Call | None = None
    uncertain: bool = False


OUTSIDE = Owner()


class Attribution:
    def __init__(self, calls: Sequence[Call], ending: Container[str]) -> None:
        """`calls` are open, oldest first. `ending` has the ids of those that close now."""
        # Where several could own a change, the one that ends has the best claim, then the newest.
        ranked = sorted(calls, key=lambda call: call.id in ending)[::-1]
        self._namers = [
            (call, with_logs(call.named), {up for path in call.named for up in paths.parents(path)})
            for call in ranked
            if call.named
        ]
        self._shells = [call for call in ranked if call.effect is Effect.SHELL]

    def namer(self, change: Change) -> Owner | None:
        came_or_went = is_folder(change.before) != is_folder(change.after)
        namers = [
            call
            for call, named, above in self._namers
            if paths.within(change.path, named)
            or (came_or_went and change.path in above and not is_gap(change.before))
        ]
        if not namers:
            return None
        return Owner(namers[0], len({(call.agent, call.session) for call in namers}) > 1)

    def owner(self, change: Change) -> Owner:
        if (namer := self.namer(change)) is not None:
            return namer
        if not self._shells or is_coverage(change):
            return OUTSIDE
        # After a hook that ran out of time, the change may be older than the call.
        return Owner(self._shells[0], len(self._shells) > 1 or self._shells[0].partial)


def is_coverage(change: Change) -> bool:
    """Whether only our knowledge changed, because a path was read for the first time."""
    return _unseen(change.before) or _unseen(change.after)


def is_minor(change: Change) -> bool:
    """Whether it is too small for a snapshot: a cache appeared, or a file became ignored."""
    before, after = change.before, change.after
    if before is None:
        quiet = after is not None and after.reason in _QUIET
        return quiet and is_gap(after)
    if after is None:
        return before.reason in (Reason.SHARED_MEMORY, Reason.NOT_BRAIN)
    if before.reason is after.reason is Reason.UNWALKED and is_gap(after):
        return True  # The last name that it listed has left.
    return alike(before, after) and before.reason == after.reason


def _unseen(entry: Entry | None) -> bool:
    return entry is not None and entry.reason in _UNSEEN

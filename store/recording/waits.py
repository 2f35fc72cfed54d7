"""The time in which a call was open, and its tool did not run.

That is while the agent asked for permission, and from the tool's end until we look at the disk.
"""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.timeline import Run
from agent_time_machine.store.platform.stamps import changed_ns

# A hook starts this long after its command ended, at most.
_HOOK_DELAY_SECONDS = 0.5
# The clock that stamps files lags by a tick.
_TICK_SECONDS = 0.01


class Wait(NamedTuple):
    call: str
    start: float
    end: float
    # When the tool stopped, if that was before now.
    stopped: float = math.inf

    def saw_change(self, absolute: Callable[[bytes], bytes], path: bytes) -> bool:
        """Whether the path last changed in this time. For one that is gone, its folder tells.

        A file that is older than the wait came with a folder that was moved, at an unknown time.
        """
        for one in (path, *paths.parents(path)):
            try:
                changed = changed_ns(absolute(one)) / 1e9
            except OSError:
                continue
            waited = self.start - _TICK_SECONDS <= changed < self.end
            # A time in the future is a file server's, whose clock is ahead of ours.
            return waited or self.stopped + _TICK_SECONDS < changed <= time.time()
        return False


def wait_of(run: Run, began: float | None, stopped: float | None) -> Wait | None:
    """`began` is when the tool itself started, going by how long the agent says that it ran."""
    end = 0 if began is None else began - _HOOK_DELAY_SECONDS
    if end <= run.started:
        return None if stopped is None else Wait(run.call.id, 0, 0, stopped)
    return Wait(run.call.id, run.started, end, stopped or math.inf)


def fence(moment: float) -> float:
    """Returns a `stopped` that puts every write from now on after this moment, which is past."""
    time.sleep(min(max(moment + _TICK_SECONDS - time.time(), 0), _TICK_SECONDS))
    return moment - _TICK_SECONDS

"""Waiting for a connection or another thread. What is waited for is an event's handle."""

import _winapi
import math
import sys

from agent_time_machine.store.platform.windows import api

assert sys.platform == "win32"


class Waker:
    """Ends another thread's wait. It stays ready until it is cleared."""

    def __init__(self) -> None:
        self.source: int = api.create_event(None, True, False, None)

    def wake(self) -> None:
        if self.source:
            api.set_event(self.source)

    def clear(self) -> None:
        api.reset_event(self.source)

    def close(self) -> None:
        source, self.source = self.source, 0
        api.close(source)

    def wait(self, other: int | None, seconds: float = math.inf) -> list[int]:
        """The first of `source` and `other` that is ready. Neither, if the time ran out."""
        events = [self.source] if other is None else [self.source, other]
        limit = _winapi.INFINITE if seconds == math.inf else max(math.ceil(seconds * 1000), 0)
        first = _winapi.WaitForMultipleObjects(events, False, limit)
        return events[first : first + 1]


def wait_for_typing() -> None:
    """Ctrl-C ends a console's read by itself."""

"""Waiting on descriptors, with `poll`."""

import contextlib
import math
import os
import select
import sys

assert sys.platform != "win32"


class Waker:
    """Ends another thread's wait. It stays ready until it is cleared."""

    def __init__(self) -> None:
        self.source, self._sink = os.pipe()
        os.set_blocking(self._sink, False)

    def wake(self) -> None:
        with contextlib.suppress(OSError):
            os.write(self._sink, b".")

    def clear(self) -> None:
        os.read(self.source, 4096)

    def close(self) -> None:
        os.close(self.source)
        os.close(self._sink)

    def wait(self, other: int | None, seconds: float = math.inf) -> list[int]:
        """Which of `source` and `other` are ready. Neither, if the time ran out."""
        waiter = select.poll()
        for source in (self.source,) if other is None else (self.source, other):
            waiter.register(source, select.POLLIN)
        limit = None if seconds == math.inf else max(math.ceil(seconds * 1000), 0)
        return [source for source, _ in waiter.poll(limit)]


def wait_for_typing() -> None:
    """Python would not see a Ctrl-C that came just as a read began until that read ended."""
    while not select.select([sys.stdin], [], [], 0.5)[0]:
        pass

"""File locks. They die with their process, so none is ever stale."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.model.kinds import Hint


@contextmanager
def file_lock(path: str | Path, timeout: float | None, *, shared: bool = False) -> Iterator[int]:
    """With no timeout, it waits its turn. The file stays, and may hold data."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        deadline = time.monotonic() + (timeout or 0)
        while True:
            try:
                fcntl.flock(fd, kind | (0 if timeout is None else fcntl.LOCK_NB))
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise Busy(
                        f"Another process has held {path} for over {timeout:.0f} s.",
                        hint=Hint.WAIT_OR_STOP(),
                    ) from None
                time.sleep(0.003)
        yield fd
    finally:
        os.close(fd)

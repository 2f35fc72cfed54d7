"""File locks. They die with their process, so none is ever stale."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.platform import fs

if sys.platform == "win32":
    from agent_time_machine.store.platform.windows.locks import lock as lock
else:
    import fcntl

    def lock(fd: int, *, shared: bool = False, wait: bool = True) -> None:
        """Until the file is closed. Without `wait`, it raises BlockingIOError if it is taken."""
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(fd, kind if wait else kind | fcntl.LOCK_NB)


@contextmanager
def file_lock(path: str | Path, timeout: float | None, *, shared: bool = False) -> Iterator[int]:
    """With no timeout, it waits its turn. The file stays, and may hold data."""
    fd = fs.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + (timeout or 0)
        while True:
            try:
                lock(fd, shared=shared, wait=timeout is None)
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

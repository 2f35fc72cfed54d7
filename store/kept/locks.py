"""A pool's two locks. A pool can be erased while someone waits for one."""

import contextlib
import os
from collections.abc import Iterator

from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.platform.locking import file_lock


@contextlib.contextmanager
def locked(path: bytes, timeout: float | None) -> Iterator[int]:
    """Locks the file that has this name now. Raises FileNotFoundError if its folder is gone."""
    while True:
        with file_lock(os.fsdecode(path), timeout) as fd:
            if os.path.samestat(os.fstat(fd), os.stat(path)):
                yield fd
                return


@contextlib.contextmanager
def holding_files(pool: PoolFolder, timeout: float | None) -> Iterator[None]:
    """No other process deletes from the pool meanwhile, or brings anything back from it.

    Keeping goes on. Its lock is `pool.stamps`, which is held for moments, and taken after this one.
    """
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(FileNotFoundError):
            stack.enter_context(locked(pool.file(b"info/lock"), timeout))
        yield

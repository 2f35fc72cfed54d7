"""A note for each fork that is being made. One that nobody holds is of a fork that was killed."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.locking import file_lock

_FOLDER = "forking"
_PATIENCE_SECONDS = 30


class Begun(NamedTuple):
    """All that a fork's folder may get before it is finished."""

    source: str
    # In hex.
    state: str
    # Empty where the fork is a plain folder.
    commit: str
    branch: str | None
    # Of the folder, since another may take its name.
    inode: int
    born_ns: int


class Note:
    def __init__(self, home: Home, root: Path) -> None:
        self._root = root
        self._path = home.path / _FOLDER / hashlib.sha256(bytes(root)).hexdigest()[:32]
        # It stays: whoever waits for it must get the same file as whoever comes later.
        self._lock = self._path.with_suffix(".lock")

    def read(self) -> Begun | None:
        try:
            return Begun(**json.loads(self._path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def write(self, begun: Begun) -> None:
        durable.replace(self._path, json.dumps(begun._asdict()).encode(), synced=False)

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def held(self) -> Iterator[int]:
        """Gives the lock's descriptor. A child that has it holds the lock even if we are killed."""
        self._path.parent.mkdir(0o700, exist_ok=True)
        with contextlib.ExitStack() as stack:
            try:
                lock = stack.enter_context(file_lock(self._lock, _PATIENCE_SECONDS))
            except Busy:
                raise Busy(
                    f"A fork is still being made in {self._root}; nothing was written.",
                    hint="Wait for it and its git to end, or give another folder.",
                ) from None
            yield lock

    def is_held(self) -> bool:
        if os.path.exists(self._path):
            try:
                with file_lock(self._lock, 0, shared=True):
                    pass
            except Busy:
                return True
        return False

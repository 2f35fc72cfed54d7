"""Hearing of changes: each one by name on Linux, and elsewhere only that there was one."""

from __future__ import annotations

import os
import re
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.store.model.paths import slashed

if TYPE_CHECKING:
    from agent_time_machine.store.platform.inotify import NameWatcher as NameWatcher
    from agent_time_machine.store.platform.inotify import Watcher as Watcher

_GITS_REFS = re.compile(r"/(?:HEAD$|packed-refs$|refs/|reftable/)")


def exact_watcher(root: Path) -> Watcher | None:
    if sys.platform != "linux":
        return None
    from agent_time_machine.store.platform.inotify import Watcher

    return Watcher(os.fsencode(root))


def name_watcher() -> NameWatcher | None:
    """None without inotify, or when the user's instances are used up."""
    if sys.platform != "linux":
        return None
    from agent_time_machine.store.platform.inotify import NameWatcher

    try:
        return NameWatcher()
    except OSError:
        return None


class PortableWatcher:
    """Reports that something changed, but not what. A scan then finds out."""

    def __init__(
        self, root: Path, home: Path, wake: Callable[[], None], log: Callable[[str], None]
    ) -> None:
        self._log = log
        # On the monotonic clock: the first and last event since `first_event` was cleared.
        self.first_event = self.last_event = 0.0
        self.works = True
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=(root, home, wake), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _watch(self, root: Path, home: Path, wake: Callable[[], None]) -> None:
        import watchfiles

        in_home = slashed(f"{home}/")

        def matters(_: object, path: str) -> bool:
            path = slashed(path)
            is_gits = "/.git/" in path and not _GITS_REFS.search(path)
            return not is_gits and not path.startswith(in_home)

        try:
            for _ in watchfiles.watch(root, watch_filter=matters, stop_event=self._closing):
                self.last_event = time.monotonic()
                self.first_event = self.first_event or self.last_event
                wake()
        except (OSError, RuntimeError) as error:
            self._log(f"not watching {root}: {error}")
        self.works = False
        wake()

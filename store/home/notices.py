"""Notices: problems that are reported to the user once, and can be looked up afterwards.

A workspace has at most one notice of each topic, as a file in its timeline's folder. A new episode
also leaves an empty file in `<home>/untold/`, and the process that deletes it reports it. So a hook
with nothing to report only lists that one folder. These are plain files, since they matter
most when a ledger cannot be written. Failing to write one never stops the work that it is about.
"""

import contextlib
import json
import math
import os
import time
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from agent_time_machine.store.model.codec import decode, encode
from agent_time_machine.store.platform import durable

# The same trouble, back within this long of its start, is still the same episode.
_RELAPSE_SECONDS = 3600


class Topic(StrEnum):
    EVICTED = "evicted"  # history went to keep the quota, though it was inside `retention_days`
    NO_ROOM = "no-room"  # the quota turned new content away
    GIT_NOT_KEPT = "git-not-kept"  # git's objects had to be copied, and did not all fit
    NO_KEY = "no-key"  # a credential was not saved, because the vault has no key that works
    NEW_KEY = "new-key"  # the vault's key was gone, so another was made
    FAILURE = "failure"  # the recorder's background work failed
    FILES_LOST = "files-lost"  # a backup found most of an agent's memories and skills gone
    SESSIONS_LOST = "sessions-lost"  # a backup found most of its conversations gone


BACKUP_LOSSES = (Topic.FILES_LOST, Topic.SESSIONS_LOST)


class Notice(NamedTuple):
    topic: Topic
    # When the episode began, and when the trouble was last met.
    began: float
    latest: float
    details: dict[str, Any]
    ended: bool = False


class Notices:
    def __init__(self, home: Path, timelines: Path) -> None:
        self._untold = f"{home}/untold"
        self._timelines = timelines

    def get(self, workspace_id: str, topic: Topic) -> Notice | None:
        try:
            return Notice(topic, *decode(json.loads(durable.read(self._file(workspace_id, topic)))))
        except (OSError, ValueError, TypeError):
            return None

    def current(self, workspace_id: str, topics: Iterable[Topic], days: float) -> list[Notice]:
        """A failure is current until it ends, and any other notice for `days` at most."""
        oldest = time.time() - max(days, 1) * 86400
        found = (self.get(workspace_id, topic) for topic in topics)
        return [
            one
            for one in found
            if one and not one.ended and (one.topic is Topic.FAILURE or one.latest > oldest)
        ]

    def post(
        self, workspace_id: str, topic: Topic, details: dict[str, Any], *, lasts: float = math.inf
    ) -> None:
        """Begin an episode, or update the one under way. It is over at `end`, or after `lasts`."""
        now, old = time.time(), self.get(workspace_id, topic)
        began = now
        if old is not None and now - old.began < lasts:
            relapse = old.details == details and now - old.began < _RELAPSE_SECONDS
            began = old.began if relapse or not old.ended else now
        with contextlib.suppress(OSError):
            self._write(workspace_id, Notice(topic, began, now, details))
            if began == now:
                os.makedirs(self._untold, 0o700, exist_ok=True)
                Path(self._marker(workspace_id, topic)).touch(0o600)

    def end(self, workspace_id: str, topic: Topic, *, withdraw: bool = False) -> None:
        """With `withdraw`, a notice that has not been reported yet is deleted."""
        if (notice := self.get(workspace_id, topic)) and not notice.ended:
            with contextlib.suppress(OSError):
                if withdraw and self.claim(workspace_id, topic):
                    os.unlink(self._file(workspace_id, topic))
                else:
                    self._write(workspace_id, notice._replace(ended=True))

    def untold(self) -> list[tuple[str, Topic]]:
        try:
            names = [name.partition(".") for name in sorted(os.listdir(self._untold))]
        except OSError:
            return []
        return [(owner, topic) for owner, _, name in names for topic in Topic if topic == name]

    def claim(self, workspace_id: str, topic: Topic) -> bool:
        """True for one caller in each episode, who must then tell it."""
        try:
            os.unlink(self._marker(workspace_id, topic))
        except OSError:
            return False
        return True

    def _write(self, workspace_id: str, notice: Notice) -> None:
        record = json.dumps(encode(notice[1:])).encode()
        durable.replace(self._file(workspace_id, notice.topic), record, synced=False)

    def _file(self, workspace_id: str, topic: Topic) -> str:
        return f"{self._timelines}/{workspace_id}/{topic}.notice"

    def _marker(self, workspace_id: str, topic: Topic) -> str:
        return f"{self._untold}/{workspace_id}.{topic}"

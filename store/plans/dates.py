"""The dates that a plan's files get.

A deleted file comes back with the date that it had. Any other content is new at its path, and gets
today's date, or `make` would keep what it built from the content that is taken back.
"""

import contextlib
from collections.abc import Iterator

from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.former import version_of
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.platform import fs
from agent_time_machine.store.recording.tracker import Tracker


def dates_of(tracker: Tracker, plan: Plan) -> Iterator[tuple[bytes, int]]:
    formers = tracker.workspace.formers
    is_noted, today = formers.exist(), tracker.recorded() if plan.destination else None
    for step in plan.steps:
        if step.expected is not None or step.wanted is None or step.moved_from:
            continue
        version = version_of(step.wanted)
        deletions = formers.deletions(step.path) if is_noted else []
        # Nothing was built from another version in a new folder, so there any deletion will do.
        known = deletions if plan.destination else deletions[:1]
        date = _on_disk(tracker, today, step.path, version) if today else None
        if date := date or next((when for was, when in known if was == version and when), None):
            yield step.path, date


def _on_disk(tracker: Tracker, today: Entry, path: bytes, version: bytes) -> int | None:
    """For a copy of a file that the workspace still has."""
    now = tracker.trees.lookup(today, path)
    if now is not None and not now.reason and version_of(now) == version:
        with contextlib.suppress(OSError):
            return fs.lstat(tracker.rules.absolute(path)).st_mtime_ns
    return None

"""Work that needs the writers of several workspaces at once."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from agent_time_machine.server.operations import Job
from agent_time_machine.store.plans.spanning import NeedsLocks
from agent_time_machine.store.recording.tracker import Tracker

_Result = TypeVar("_Result")


def with_writers(job: Job, work: Callable[[Tracker, Mapping[str, Tracker]], _Result]) -> _Result:
    """Calls `work` with the job's own writer, and with all that are locked, by their roots.

    If it raises `NeedsLocks`, it is called again with those too. Locks are always taken in the
    order of their roots, and none is kept between two tries, so two such jobs cannot deadlock.
    """
    roots = {str(job.root)}
    while True:
        writers = {root: job._replace(root=Path(root)).writer() for root in sorted(roots)}
        with contextlib.ExitStack() as stack:
            locked = {root: stack.enter_context(writer) for root, writer in writers.items()}
            try:
                return work(locked[str(job.root)], locked)
            except NeedsLocks as needed:
                roots |= needed.roots

"""Snapshots that no call is behind: one that is asked for, and a burst of outside changes."""

import time
from collections.abc import Callable

from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Cause, Effect, Label, Snapshot
from agent_time_machine.store.recording.capture import LONGEST_CALL_SECONDS, CaptureRequest, capture
from agent_time_machine.store.recording.pausing import is_paused
from agent_time_machine.store.recording.tracker import Tracker

# A command's changes wait for its end, but no longer than this. It may have been refused or
# interrupted with no word to us, and then they are the person's.
PART_SECONDS = 15.0


def take(tracker: Tracker, progress: Progress | None = None) -> tuple[Snapshot, bool]:
    """The snapshot of the present state, and whether it is new."""
    request = CaptureRequest(flush=True, outside=Cause.MANUAL, progress=progress)
    made, present, _ = capture(tracker, request)
    if present is None:
        raise BadInput(
            f"{tracker.workspace.root} no longer exists.",
            hint=Hint.RESTORE_ROOT(),
        )
    head = tracker.head
    if head is None:  # A folder that is never scanned, before any call has named a path in it.
        head = tracker.writer.queue(Cause.MANUAL, present, present)
        tracker.writer.commit()
        return head, True
    return head, bool(made)


def label_newest(tracker: Tracker, label: Label | None) -> Snapshot:
    head = tracker.head
    assert head is not None
    if label and label not in head.labels and label._replace(pinned=True) not in head.labels:
        others = (other for other in head.labels if other.name != label.name)
        head = head._replace(labels=(*others, label))
        tracker.writer.requeue(head)
        tracker.writer.commit()
    return head


def record_burst(tracker: Tracker, stop: Callable[[], bool] | None = None) -> bool:
    """Record what has changed by itself. Says False if it should be tried again soon."""
    if is_paused(tracker):
        return True
    now, head = time.time(), tracker.head
    ages = [now - r.started for r in tracker.workspace.runs.open() if r.call.effect is Effect.SHELL]
    if running := [age for age in ages if age < LONGEST_CALL_SECONDS]:
        recorded_lately = head is not None and 0 <= now - head.time < PART_SECONDS
        if min(running) < PART_SECONDS or recorded_lately:
            return False
    capture(tracker, CaptureRequest(background=True, flush=bool(running), stop=stop))
    return not tracker.fell_short

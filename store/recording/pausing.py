"""While recording is paused, only what a person asks for is recorded. Needs the lock."""

import time

from agent_time_machine.store.model.timeline import Cause, Marker, Snapshot
from agent_time_machine.store.recording.capture import CaptureRequest, Claim, capture
from agent_time_machine.store.recording.tracker import Tracker


def is_paused(tracker: Tracker) -> bool:
    """A pause whose time is up ends here."""
    paused = tracker.workspace.facts.get("paused")
    if paused and paused["until"] is not None and paused["until"] <= time.time():
        resume(tracker)
        return False
    return bool(paused)


def pause(tracker: Tracker, until: float | None) -> None:
    if is_paused(tracker):
        tracker.workspace.facts.put("paused", {"until": until})
    else:
        _mark(tracker, Marker.PAUSED, {"until": until})


def resume(tracker: Tracker) -> bool:
    """Says whether it was paused."""
    paused = bool(tracker.workspace.facts.get("paused"))
    if paused:
        _mark(tracker, Marker.RESUMED, None)
    return paused


def _mark(tracker: Tracker, marker: Marker, fact: object) -> None:
    def then(_: Snapshot) -> None:
        tracker.workspace.facts.put("paused", fact)

    claim = Claim(Cause.MANUAL, lambda _: False, lambda _: {"marker": marker}, then)
    ending = tracker.workspace.runs.open()
    capture(
        tracker, CaptureRequest(ending=ending, unconfirmed=True, missing_root=True, claim=claim)
    )

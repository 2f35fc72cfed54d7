"""After a test command fails, tell the model that the edit behind it can be found."""

from agent_time_machine.server.events.listeners import RecordedEvent
from agent_time_machine.store.model.timeline import Verdict

HINT = (
    "tm: if this passed before, time_machine_recover (or `tm recover`) names the edit that most "
    "likely broke it."
)


def on_event(recorded: RecordedEvent) -> str | None:
    failed = recorded.call is not None and recorded.call.verdict is Verdict.FAILED
    return HINT if failed and recorded.tests and recorded.root else None

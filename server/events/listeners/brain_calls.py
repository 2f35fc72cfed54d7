"""A call that can change nothing but an agent's brain is shown in the brain's history alone."""

from pathlib import Path

from agent_time_machine.server.agents.base.events import EventKind
from agent_time_machine.server.events.listeners import RecordedEvent
from agent_time_machine.store.model.timeline import Effect


def on_event(recorded: RecordedEvent) -> None:
    call, root = recorded.call, recorded.root
    if recorded.event.kind is not EventKind.BEFORE or not (root and call and call.elsewhere):
        return
    brain_at = recorded.pool.home.registry.brain_at
    alone = call.effect is Effect.FILES and not call.named
    if alone and all(brain_at(Path(other)) for other in call.elsewhere):
        # The project's own record stays, unlisted: it leads the after-event to the brain.
        recorded.pool.handle(root).workspace.runs.mark_changed(call.id)

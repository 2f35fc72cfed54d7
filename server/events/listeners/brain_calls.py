"""A call that can change nothing but an agent's brain is shown in the brain's history alone."""

from pathlib import Path

from agent_time_machine.server.agents.base.events import Moment
from agent_time_machine.server.events.listeners import RecordedEvent
from agent_time_machine.store.model.timeline import Effect


def hear(heard: RecordedEvent) -> None:
    call, root = heard.call, heard.root
    if heard.event.moment is not Moment.BEFORE or not (root and call and call.elsewhere):
        return
    brain_at = heard.pool.home.registry.brain_at
    alone = call.effect is Effect.FILES and not call.named
    if alone and all(brain_at(Path(other)) for other in call.elsewhere):
        # The project's own record stays, unlisted: it leads the after-event to the brain.
        heard.pool.handle(root).workspace.runs.mark_changed(call.id)

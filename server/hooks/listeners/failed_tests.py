"""After a test command fails, tell the model that the edit behind it can be found."""

from agent_time_machine.server.hooks.events import Moment
from agent_time_machine.server.hooks.listeners import Heard

HINT = (
    "tm: if this passed before, time_machine_recover (or `tm recover`) names the edit that most "
    "likely broke it."
)
# A runner's summary is at the end.
_TAIL = 4000


def hear(heard: Heard) -> str | None:
    tool = heard.event.tool
    if heard.event.moment is not Moment.AFTER or not (heard.tests and tool and heard.root):
        return None
    from agent_time_machine.store.finding.failures import has_failed

    return HINT if has_failed(tool.exit_status, tool.output[-_TAIL:]) else None

"""The notices that this hook should pass on to the person."""

import time

from agent_time_machine.resources.escaping import printable, valid_text
from agent_time_machine.resources.notices import notice_text
from agent_time_machine.server.agents.base.events import Event
from agent_time_machine.server.events.protocol import Request
from agent_time_machine.server.events.routing import Router
from agent_time_machine.store.home.home import Home

# A notice waits this long for a session in its own workspace. Then any session tells it.
_OWN_SESSION_SECONDS = 600


def take_notices(home: Home, request: Request, event: Event) -> list[str]:
    if not (untold := home.notices.untold()):
        return []
    root = Router(home, event, request.fields.get("workspace", ""), request.agent).root
    folders = {known.id: known.path for known in home.registry.all()}
    lines = []
    for owner, topic in untold:
        notice = home.notices.get(owner, topic)
        if notice is None or owner not in folders:  # Its timeline was erased.
            home.notices.claim(owner, topic)
            continue
        due = folders[owner] == str(root) or time.time() - notice.began > _OWN_SESSION_SECONDS
        if due and home.notices.claim(owner, topic):
            lines.append(printable(valid_text(f"tm, in {folders[owner]}: {notice_text(notice)}")))
    return lines

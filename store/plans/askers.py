"""Who is staging a plan."""

import re

from agent_time_machine.store.model.plans import Asker
from agent_time_machine.store.recording.calls import undoing_session
from agent_time_machine.store.workspace import Workspace

_OURS = re.compile(r"\btm\b|time[-_]machine")


def find_asker(workspace: Workspace, client: str, session: str = "") -> Asker:
    """`client` and `session` are what the request says of itself. Hooks may know more."""
    calls = (run.call for run in workspace.runs.open())
    at_work = {Asker(c.agent, c.session) for c in calls if _OURS.search(c.command or c.tool)}
    if not session and len(at_work) == 1:
        return at_work.pop()
    session = session or (client and undoing_session(workspace)) or ""
    known = (one.agent for one in workspace.runs.sessions() if session and one.session == session)
    return Asker(next(known, client), session)

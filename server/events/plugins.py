"""A plugin's hook steps aside where `tm setup` has given the agent one, so a call counts once."""

import contextlib
import json
from pathlib import Path

from agent_time_machine.server.agents import agents
from agent_time_machine.server.agents.base.scope import JsonHooks, Scope, hook_script, python
from agent_time_machine.server.events.protocol import Request
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.platform.installed_commands import hook_line


def is_set_up(home: Home, request: Request) -> bool:
    """With this home and the plugin's Python: a project's settings may be another machine's."""
    if not hook_script(home.path).exists():
        return False
    agent, fields = agents()[request.agent], request.fields
    user = Scope(home, None, fields)
    variable = next((name for name in agent.hook_variables if name.endswith("_PROJECT_DIR")), "")
    project = Path(fields.get(variable) or fields.get("cwd", ""))
    line = hook_line([python(fields["plugin"]), *user.hook_words(agent.name)[1:]])
    # Without its quotes, since an agent's file may put the line in braces.
    wanted = json.dumps(line, ensure_ascii=False)[1:-1].encode(errors="replace")
    for scope in (user, user._replace(project=project)):
        for entry in agent.setup(scope).entries:
            with contextlib.suppress(OSError):
                if isinstance(entry, JsonHooks) and wanted in entry.path.read_bytes():
                    return True
    return False

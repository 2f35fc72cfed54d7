"""A real agent after `tm setup`, on a scripted model, with nothing else to reach."""

import contextlib

from agent_time_machine.server.agents.base.scope import TIMEOUT_SECONDS, hook_script
from tests.hosts.models import Model
from tests.hosts.network import loopback_only
from tests.waiting import let_wait


@contextlib.contextmanager
def hooked(agent, project, *arguments):
    """Gives the model. `arguments` go to `tm setup` in place of the agent's name."""
    with loopback_only(), Model() as model:
        agent.prepare(model.url, project.root)
        project.tm("setup", *(arguments or [agent.name]), "--yes")
        let_wait(hook_script(project.home.path), TIMEOUT_SECONDS - 1)
        yield model

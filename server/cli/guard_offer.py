"""The question about the guard that `tm setup` asks in a terminal."""

from agent_time_machine.server.actions import guard
from agent_time_machine.server.cli import asking
from agent_time_machine.server.cli.invocation import Invocation
from agent_time_machine.server.cli.terminal import folder, warning
from agent_time_machine.store.model.errors import CannotWrite


def offer_guard(tm: Invocation) -> None:
    if tm.ctx.home.config().shared.guard == "ask":
        return
    about = "A few commands cannot be undone, such as a force-push, or deleting what is not saved."
    asking.present(tm, [about])
    if asking.agrees("Have your agent ask you before those?"):
        try:
            guard.turn_on(tm.ctx)
        except CannotWrite as error:  # The rest of the setup does not depend on it.
            asking.present(tm, [warning(f"The guard is still off. {error.message}")])
    else:
        settings = folder(str(tm.ctx.home.config_file))
        asking.present(tm, [f'To do that later, put `guard = "ask"` in {settings}.'])

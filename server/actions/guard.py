"""Turning the guard on."""

from agent_time_machine.server.actions.context import Context
from agent_time_machine.store.home import settings
from agent_time_machine.store.model.errors import writing_in


def turn_on(ctx: Context) -> None:
    ctx.home.create()
    with writing_in(ctx.home.path):
        settings.put(ctx.home.config_file, {"guard": "ask"})

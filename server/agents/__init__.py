"""One module for each agent, found by its name: `gemini-cli` is gemini_cli.py. It has

    HOME                      the agent's own folder, relative to the user's home
    parse(payload, fields)    its JSON and the request's fields as an Event; None to pass it over
    reply(event, notices)     the JSON object to answer with

Modules that start with "_" hold what several of them share.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from typing import Protocol, cast

from agent_time_machine.server.agents.base.events import Event, Notices
from agent_time_machine.server.agents.base.payloads import Payload


class Adapter(Protocol):
    HOME: str

    def parse(self, payload: Payload, fields: Mapping[str, str]) -> Event | None: ...
    def reply(self, event: Event, notices: Notices) -> Mapping[str, object]: ...


@functools.cache
def adapters() -> dict[str, Adapter]:
    names = [found.name for found in pkgutil.iter_modules(__path__) if not found.ispkg]
    return {
        name.replace("_", "-"): cast(Adapter, importlib.import_module(f"{__name__}.{name}"))
        for name in names
    }

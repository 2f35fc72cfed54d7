"""Code that reacts to agents' events.

A listener is a module here with `on_event(recorded)`. It runs once the event is recorded, with no
lock held and while the agent waits, so it must be quick. It may return one line for the model.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from agent_time_machine.server.agents.base.events import Event
    from agent_time_machine.server.handles import HandlePool
    from agent_time_machine.store.model.timeline import Call


class RecordedEvent(NamedTuple):
    pool: HandlePool
    agent: str
    event: Event
    # The workspace. None in the home of an agent whose brain is not known to us.
    root: Path | None
    # Redacted, and with its prompt. None unless the call can change files.
    call: Call | None = None
    # The call is a command that runs tests.
    tests: bool = False


@functools.cache
def listeners() -> list[Callable[[RecordedEvent], str | None]]:
    names = [f"{__name__}.{found.name}" for found in pkgutil.iter_modules(__path__)]
    return [importlib.import_module(name).on_event for name in names]

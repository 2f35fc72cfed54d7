"""What the recorder does for a workspace once it has gone quiet.

A chore is a module here with `run(handle)`. It shares the process with the hooks, so it
takes the lock only briefly, and leaves heavy work to `children.run_niced`.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent_time_machine.server.handles import WorkspaceHandle


def chores() -> Iterator[Callable[[WorkspaceHandle], None]]:
    for module in pkgutil.iter_modules(__path__):
        yield importlib.import_module(f"{__name__}.{module.name}").run

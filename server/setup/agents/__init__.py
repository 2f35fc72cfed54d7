"""One module for each agent, found by its name: `gemini-cli` is gemini_cli.py. It has

VARIABLES          the environment variables that move its settings
is_present(scope)   whether the user seems to have it
pieces(scope)       what goes into which of its files
steps(scope)        what only the person can do afterwards, in sentences
tidy(scope)         if it needs one: clears up after a removal
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from agent_time_machine.server.agents.base.scope import Scope
    from agent_time_machine.server.setup.edits import Edit

# The hook lets go well before this. It only matters if the interpreter itself hangs.
TIMEOUT_SECONDS = 15


class Target(Protocol):
    VARIABLES: tuple[str, ...]

    def is_present(self, scope: Scope) -> bool: ...
    def edits(self, scope: Scope) -> list[Edit]: ...
    def steps(self, scope: Scope) -> list[str]: ...


def names() -> list[str]:
    return [found.name.replace("_", "-") for found in pkgutil.iter_modules(__path__)]


@functools.cache
def targets() -> dict[str, Target]:
    return {
        name: cast(Target, importlib.import_module(f"{__name__}.{name.replace('-', '_')}"))
        for name in names()
    }

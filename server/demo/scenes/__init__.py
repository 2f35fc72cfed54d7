"""The story: one module for each feature, found by itself.

A module has `SCENES`, a list of titles with their functions, and `PLACE`, a number that orders it
among the others. Each scene checks what it claims. The first module makes the project, and every
module leaves it passing its test, so that none depends on another but the first.
"""

import importlib
import pkgutil
from collections.abc import Awaitable, Callable

from agent_time_machine.server.demo.stage import Stage

Scenes = list[tuple[str, Callable[[Stage], Awaitable[None]]]]


def discover() -> Scenes:
    names = [f"{__name__}.{found.name}" for found in pkgutil.iter_modules(__path__)]
    modules = sorted(map(importlib.import_module, names), key=lambda module: module.PLACE)
    return [scene for module in modules for scene in module.SCENES]

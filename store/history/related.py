"""The workspaces of one project: a repository's checkouts, and the forks of any of them."""

import os
from pathlib import Path

from agent_time_machine.store.git.worktrees import checkouts_of
from agent_time_machine.store.home.registry import Registration, Registry


def related(registry: Registry, root: Path) -> list[Registration]:
    """With the root's own, if it is recorded, and with those whose folders are gone."""
    known = [one for one in registry.all() if not one.origin]
    own = registry.find(root)
    family = {str(root), *registry.ancestors(own.parent if own else "")}
    for path in [*family]:
        if found := checkouts_of(os.fsencode(path)):
            family.update(os.fsdecode(one) for one in (found.main, *found.linked) if one)
    others = (
        one
        for one in known
        if not (own and one.id == own.id) and not family.isdisjoint(registry.ancestors(one.path))
    )
    return [*filter(None, [own]), *others]

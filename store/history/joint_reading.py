"""Comparing states that are of different workspaces."""

import copy
from collections.abc import Sequence

from agent_time_machine.store.history.comparison import Comparison, compare
from agent_time_machine.store.objects.database import Database, Object
from agent_time_machine.store.objects.trees import Trees
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace


class _Joint(Database):
    def __init__(self, databases: Sequence[Database]) -> None:
        super().__init__(databases[0].path, lambda _: None)
        self._databases = databases

    def find(self, oid: bytes) -> Object | None:
        return next(filter(None, (one.find(oid) for one in self._databases)), None)


def reading_all(own: Workspace, workspaces: Sequence[Workspace]) -> Workspace:
    """`own`, able to read the objects of them all. It is only for reading, and is never closed."""
    if all(one is own for one in workspaces):
        return own
    view = copy.copy(own)
    view.objects = _Joint([one.objects for one in dict.fromkeys([own, *workspaces])])
    view.trees = Trees(view.objects.read)
    return view


def compare_across(
    workspaces: Sequence[Workspace],
    old: bytes,
    new: bytes,
    within: Sequence[bytes],
    *,
    private: bool,
) -> Comparison:
    """What is private in any of them is withheld."""
    first, *others = (reading_all(one, workspaces) for one in dict.fromkeys(workspaces))
    found = compare(first, old, new, within, private=private)
    for privacy in map(Privacy, others):
        reasons = [(one, privacy.withholds(one, asked=private)) for one in found.changes]
        found.withheld.extend((change.path, why) for change, why in reasons if why)
        found.changes[:] = [change for change, why in reasons if not why]
    return found

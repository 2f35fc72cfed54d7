"""What a prune removes, as it is reported and as the person is told of it."""

import time
from collections import Counter
from dataclasses import dataclass, field

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.notices import Topic
from agent_time_machine.store.home.registry import Registration
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.upkeep.retention import DAY


@dataclass
class WorkspaceLoss:
    """What a prune removes from one workspace."""

    registration: Registration
    expired: list[str] = field(default_factory=list)
    evicted: list[str] = field(default_factory=list)
    # How many old versions of each path became gaps in snapshots that stay.
    versions: Counter[bytes] = field(default_factory=Counter)
    erased: bool = False


@dataclass
class Report:
    quota: int
    before: int
    after: int
    losses: list[WorkspaceLoss] = field(default_factory=list)
    # One workspace's trouble does not keep the others from being pruned.
    problems: list[TimeMachineError] = field(default_factory=list)


def post_eviction(home: Home, workspace_id: str, **lost: object) -> None:
    """Call it before evicting, so that the user is told even if we crash halfway."""
    details = {"path": "", "snapshots": False}
    # One notice sums up the evictions of a day.
    earlier = home.notices.get(workspace_id, Topic.EVICTED)
    if earlier is not None and time.time() - earlier.began < DAY:
        details = earlier.details
    home.notices.post(workspace_id, Topic.EVICTED, details | lost, lasts=DAY)

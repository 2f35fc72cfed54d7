"""What a fork will be, and what it will lack."""

import contextlib
import os

from agent_time_machine.resources import results
from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.resources.fork_models import ForkResult
from agent_time_machine.server.actions.forks import going_on
from agent_time_machine.server.actions.forks.planning import Fork
from agent_time_machine.store.history.coverage import gaps_in
from agent_time_machine.store.history.points import Point
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, Reason
from agent_time_machine.store.model.file_names import holds_dependencies, is_log_or_cache
from agent_time_machine.store.workspace import Workspace


def preview(fork: Fork) -> ForkResult:
    source = fork.source.workspace
    gaps = _missing(source, fork.point)
    return {
        "workspace": valid_text(str(fork.root)),
        "source": fork.source.root_text,
        "from_id": fork.point.id,
        "commit": fork.commit or None,
        "branch": fork.branch,
        "applied": False,
        "snapshot": None,
        "gaps": results.gap_results(source, gaps),
        "gap_count": len(gaps),
        **going_on.conversation(source, fork.point),
        "hooks": [],
        "steps": [],
        "warnings": fork.warnings,
    }


def _missing(source: Workspace, point: Point) -> list[tuple[bytes, Entry]]:
    """That a dependency folder appears makes no snapshot, so the state may not know of one."""
    gaps = dict(gaps_in(source, point.state))
    with contextlib.suppress(OSError):
        for name in filter(holds_dependencies, os.listdir(bytes(source.root))):
            if source.trees.at(point.state, name) is None:
                gaps[name] = Entry(Kind.GAP, reason=Reason.REGENERABLE)
    return [gap for gap in sorted(gaps.items()) if _is_missed(*gap)]


def _is_missed(path: bytes, gap: Entry) -> bool:
    """Nobody misses a cache, and the fork has a `.git` of its own."""
    is_cache = is_log_or_cache(path) and not holds_dependencies(paths.split(path)[1])
    is_gits = paths.within(path, [b".git"])
    return not (is_gits or is_cache) and gap.reason not in (Reason.STORE, Reason.WORKTREE)

"""The whole timeline at a glance: when things happened, and in which sessions."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.timeline import Cause
from agent_time_machine.store.workspace import Workspace

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_WIDTHS = (1, 5, 15, _MINUTE, 5 * _MINUTE, 15 * _MINUTE, _HOUR, 3 * _HOUR, 6 * _HOUR, _DAY)


@dataclass
class Span:
    """A stretch of time in which something happened."""

    first: float
    last: float
    snapshots: int = 0
    failures: int = 0
    restores: int = 0
    mass_deletions: int = 0
    # The highest sequence numbers up to its end, where a listing of it starts.
    snapshot_seq: int = 0
    run_seq: int = 0


class SessionSummary(NamedTuple):
    agent: str
    session: str
    snapshots: int
    first_prompt: str
    last: float


def spans(workspace: Workspace, most: int, mass_deletion: int) -> list[Span]:
    """Oldest first, and of one length. Idle time is left out, since agents work in bursts."""
    snapshots, runs = workspace.snapshots.outlines(), workspace.runs.endings()
    by_git = workspace.snapshots.outlines(SnapshotQuery(git_move=True))
    emptied = workspace.changes.mass_deletions(mass_deletion) - {one.seq for one in by_git}
    width = _width({int(one.time) for one in snapshots} | {int(run[1]) for run in runs}, most)
    found: dict[int, Span] = {}

    def span_at(time: float) -> Span:
        if (span := found.get(int(time) // width)) is None:
            span = found[int(time) // width] = Span(time, time)
        span.first, span.last = min(span.first, time), max(span.last, time)
        return span

    for seq, _, _, time, cause, _ in snapshots:
        span = span_at(time)
        span.snapshots += 1
        span.restores += cause == Cause.RESTORE
        span.mass_deletions += seq in emptied
        span.snapshot_seq = max(span.snapshot_seq, seq)
    for seq, time, failed in runs:
        span = span_at(time)
        span.failures += failed
        span.run_seq = max(span.run_seq, seq)
    ordered = [found[key] for key in sorted(found)]
    for earlier, span in pairwise(ordered):
        span.snapshot_seq = max(span.snapshot_seq, earlier.snapshot_seq)
        span.run_seq = max(span.run_seq, earlier.run_seq)
    return ordered


def session_summaries(workspace: Workspace, most: int) -> list[SessionSummary]:
    """The sessions that changed something, the most recently active first."""
    summaries = []
    for agent, session, count, first_seq, last in workspace.snapshots.sessions(most):
        first = workspace.snapshots.at(first_seq)
        prompt = first.call.prompt if first and first.call else ""
        summaries.append(SessionSummary(agent, session, count, prompt, last))
    return summaries


def _width(seconds: set[int], most: int) -> int:
    width = 0
    widths = iter(_WIDTHS)
    while True:
        width = next(widths, width * 2)
        if len({second // width for second in seconds}) <= most:
            return width

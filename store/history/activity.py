"""The whole timeline at a glance: when things happened, and in which sessions."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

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
    query = workspace.sql.query
    snapshots = query("SELECT seq, time, cause = 'restore' FROM snapshots")
    runs = workspace.runs.endings()
    emptying = query(
        "SELECT seq FROM snapshots WHERE seq IN (SELECT seq FROM changes WHERE change = 'deleted' "
        "AND kind != 'folder' GROUP BY seq HAVING count(*) >= ?) "
        "AND coalesce(json_extract(record, '$.divider'), '') = ''",
        mass_deletion,
    )
    emptied = {seq for (seq,) in emptying}
    width = _width({int(row[1]) for row in (*snapshots, *runs)}, most)
    found: dict[int, Span] = {}

    def span_at(time: float) -> Span:
        if (span := found.get(int(time) // width)) is None:
            span = found[int(time) // width] = Span(time, time)
        span.first, span.last = min(span.first, time), max(span.last, time)
        return span

    for seq, time, is_restore in snapshots:
        span = span_at(time)
        span.snapshots += 1
        span.restores += is_restore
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
    rows = workspace.sql.query(
        "SELECT agent, session, count(*), min(seq), max(time) FROM snapshots "
        "WHERE session IS NOT NULL AND session != '' GROUP BY agent, session "
        "ORDER BY max(seq) DESC LIMIT ?",
        most,
    )
    summaries = []
    for agent, session, count, first_seq, last in rows:
        first = workspace.snapshots.newest("seq = ?", first_seq)
        prompt = first.call.prompt if first and first.call else ""
        summaries.append(SessionSummary(agent, session, count, prompt, last))
    return summaries


def undone_by(workspace: Workspace, most: int) -> dict[str, str]:
    """For the snapshots that were taken back most recently, the newest restore that did so."""
    rows = workspace.sql.query(
        "SELECT target, id FROM undoings JOIN snapshots USING (seq) ORDER BY seq DESC LIMIT ?", most
    )
    return dict(reversed(rows))


def _width(seconds: set[int], most: int) -> int:
    width = 0
    widths = iter(_WIDTHS)
    while True:
        width = next(widths, width * 2)
        if len({second // width for second in seconds}) <= most:
            return width

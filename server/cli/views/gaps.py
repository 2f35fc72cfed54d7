"""What was not saved, in words."""

from collections.abc import Sequence

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.models import GapResult
from agent_time_machine.resources.text import gap_reason
from agent_time_machine.server.cli.terminal import dim, table
from agent_time_machine.store.model.entries import ROUTINE_GAPS


def notable(gaps: Sequence[GapResult]) -> list[GapResult]:
    return [gap for gap in gaps if gap["reason"] not in ROUTINE_GAPS]


def gap_lines(gaps: Sequence[GapResult], *, unlisted: int = 0, most: int = 10) -> list[str]:
    rows = [[printable(gap["path"] or "."), dim(printable(gap_reason(gap)))] for gap in gaps[:most]]
    if more := len(gaps) - len(rows) + unlisted:
        rows.append([dim(f"and {more:,} more")])
    return table(rows, indent="  ")

"""What was not saved, in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.text import gap_reason
from agent_time_machine.server.cli.terminal import dim, table, yellow
from agent_time_machine.store.model.entries import ROUTINE_GAPS

if TYPE_CHECKING:
    from agent_time_machine.resources.models import GapResult, ShowResult, TakenResult


def notable(gaps: list[GapResult]) -> list[GapResult]:
    return [gap for gap in gaps if gap["reason"] not in ROUTINE_GAPS]


def gap_lines(gaps: Sequence[GapResult], unlisted: int = 0) -> list[str]:
    rows = [[printable(gap["path"] or "."), dim(printable(gap_reason(gap)))] for gap in gaps]
    if unlisted:
        rows.append([dim(f"and {unlisted:,} more")])
    return table(rows, indent="  ")


def unsaved_lines(result: TakenResult | ShowResult, most: int | None = 10) -> list[str]:
    """The gaps that are not routine, under a heading."""
    gaps = notable(result["gaps"])
    unlisted = result["unsaved_count"] - len(gaps[:most])
    return [yellow("Not saved:"), *gap_lines(gaps[:most], unlisted)] if gaps else []

"""What was not saved, in words."""

from collections.abc import Sequence

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.models import GapResult, ShowResult, TakenResult
from agent_time_machine.resources.results import notable
from agent_time_machine.resources.text import gap_reason
from agent_time_machine.server.cli.terminal import dim, table, yellow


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

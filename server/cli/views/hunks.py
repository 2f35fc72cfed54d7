"""A plan's hunks, and the lines of its conflicts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agent_time_machine.resources import text
from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.hunk_results import HunkText
from agent_time_machine.server.cli.terminal import bold, dim, green, ident, red, table

if TYPE_CHECKING:
    from agent_time_machine.resources.models import ConflictResult, HunkResult

_ROWS = 40


def hunk_list(hunks: Sequence[HunkResult], *, is_replay: bool = False) -> list[str]:
    rows = [[dim("hunk"), *_hunk_row(hunk, is_replay)] for hunk in text.worth_listing(hunks)]
    if len(rows) > _ROWS:
        rows[_ROWS:] = [[dim("hunk"), dim(f"and {len(rows) - _ROWS:,} more, which --json lists")]]
    return table(rows, indent="  ")


def hunk_lines(hunk: HunkResult, shown: HunkText | None) -> list[str]:
    """As a patch: what the undo takes out has a minus, and what it puts back has a plus."""
    heading = "  ".join(_hunk_row(hunk))
    if shown is None:
        hidden = hunk["added"] or hunk["removed"]
        return [heading, *[dim("Its lines are private, and are not shown.")] * bool(hidden)]
    return [
        heading,
        *(f" {line}" for line in _lines(shown.above)),
        *(red(f"-{line}") for line in _lines(shown.removed)),
        *(green(f"+{line}") for line in _lines(shown.added)),
        *(f" {line}" for line in _lines(shown.below)),
    ]


def clash_lines(conflicts: Sequence[ConflictResult]) -> Iterator[str]:
    for conflict in conflicts:
        for clash in conflict["clashes"]:
            if rows := text.clash_rows(clash):
                yield bold(printable(text.clash_heading(conflict["path"], clash)))
                cells = ([dim(label), f"{dim('│')} {printable(line)}"] for label, line in rows)
                yield from table(cells, indent="  ")


def _hunk_row(hunk: HunkResult, is_replay: bool = False) -> list[str]:
    effect = hunk["action"] if is_replay and hunk["action"] != "edit" else text.hunk_effect(hunk)
    return [ident(hunk["id"]), printable(text.hunk_place(hunk)), effect]


def _lines(part: str) -> list[str]:
    return [*map(printable, text.split_lines(part))]

"""Lists of changed paths."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agent_time_machine.resources import timeline
from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.wording import count
from agent_time_machine.server.cli.terminal import cyan, dim, green, red, table, yellow

if TYPE_CHECKING:
    from agent_time_machine.resources.models import ChangeResult

_COLOURS = {"added": green, "deleted": red, "modified": cyan, "saved": green, "unsaved": yellow}


def line_counts(added: int | None, removed: int | None) -> str:
    return (
        f"{green(f'+{added:,}' if added else '')} {red(f'-{removed:,}' if removed else '')}".strip()
    )


def change_lines(changes: Sequence[ChangeResult], *, most: int | None = None) -> list[str]:
    listed = timeline.leaves(changes)
    rows = [
        [
            _COLOURS[change["change"]]("renamed" if "renamed_from" in change else change["change"]),
            printable(_name(change)),
            _remark(change),
        ]
        for change in listed[:most]
    ]
    lines = table(rows, indent="  ")
    if more := len(listed) - len(rows):
        lines.append(dim(f"  and {more:,} more; a pipe or --json gets them all"))
    return lines


def _name(change: ChangeResult) -> str:
    source = f"{change['renamed_from']} → " if "renamed_from" in change else ""
    return source + timeline.path_name(change)


def _remark(change: ChangeResult) -> str:
    if change["kind"] == "gap":
        return yellow("not saved")
    counts = line_counts(change["lines_added"], change["lines_removed"])
    return f"{counts} {dim('ignored' * change['ignored'])}".strip()


def total_line(changes: Sequence[ChangeResult]) -> str:
    added = sum(change["lines_added"] or 0 for change in changes)
    removed = sum(change["lines_removed"] or 0 for change in changes)
    files = count(len(timeline.leaves(changes)), "file")
    return f"{files} changed  {line_counts(added, removed)}".rstrip()

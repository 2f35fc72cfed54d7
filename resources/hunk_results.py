"""A plan's hunks, and the places where later work is in its way, as results."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from agent_time_machine.resources import results, text
from agent_time_machine.resources.escaping import path_text
from agent_time_machine.resources.readers import Reader
from agent_time_machine.resources.wording import count
from agent_time_machine.store.model.plans import Clash, Plan, PlannedHunk
from agent_time_machine.store.privacy.excerpts import Excerpts, Passage
from agent_time_machine.store.privacy.rule import Privacy

if TYPE_CHECKING:
    from agent_time_machine.resources.models import ClashResult, HunkResult

_HUNKS_IN_A_REPLY = 50
_CLASHES_WITH_TEXT = 10
_LINES_OF_A_CLASH, _LINES_OF_A_HUNK, _LINES_AROUND = 12, 200, 3
_ON_THE_PAGE = 200, 200
_LONGEST_LINE = 240


class HunkText(NamedTuple):
    above: str
    removed: str
    added: str
    below: str


def hunk_results(privacy: Privacy, plan: Plan, reader: Reader) -> list[HunkResult]:
    if reader in (Reader.TERMINAL, Reader.CHAT):
        return [*map(_hunk, plan.hunks)]
    # An id is a hash of the hunk's lines, against which guesses at a private line could be tested.
    excerpts = Excerpts(privacy, plan)
    public = (
        hunk
        for hunk in plan.hunks
        if not excerpts.are_private(hunk.path, (hunk.removed_lines, hunk.added_lines))
    )
    return [*map(_hunk, islice(public, _HUNKS_IN_A_REPLY))]


def hunk_text(excerpts: Excerpts, hunk: PlannedHunk) -> HunkText | None:
    """None if it has no lines that may be shown."""
    sides = excerpts.read(hunk.path, hunk.removed_lines, hunk.added_lines, around=_LINES_AROUND)
    if not any(sides):
        return None
    removed, added = (side or Passage(b"", b"", b"") for side in sides)
    parts = removed.above, removed.lines, added.lines, removed.below
    return HunkText(*(_shortened(part, _LINES_OF_A_HUNK) for part in parts))


def clash_results(
    privacy: Privacy, plan: Plan, reader: Reader = Reader.TERMINAL
) -> dict[bytes, list[ClashResult]]:
    """By path. The timeline has room for more of their lines."""
    if not plan.clashes:
        return {}
    is_page = reader in (Reader.PAGE, Reader.APP)
    most, lines = _ON_THE_PAGE if is_page else (_CLASHES_WITH_TEXT, _LINES_OF_A_CLASH)
    excerpts = Excerpts(privacy, plan)
    causes = {id: _cause(privacy, id) for id in {clash.caused_by for clash in plan.clashes}}
    found: dict[bytes, list[ClashResult]] = {}
    for number, clash in enumerate(plan.clashes):
        before, after, today = _texts(excerpts, clash, lines) if number < most else [None] * 3
        found.setdefault(clash.path, []).append(
            {
                "line": clash.line or None,
                "caused_by": clash.caused_by or None,
                "cause": causes[clash.caused_by],
                "before": before,
                "after": after,
                "today": today,
            }
        )
    return found


def _hunk(hunk: PlannedHunk) -> HunkResult:
    return {
        "id": hunk.id,
        "path": path_text(hunk.path),
        "line": hunk.line,
        "added": hunk.added,
        "removed": hunk.removed,
        "action": cast(Any, str(hunk.action)),
    }


def _texts(excerpts: Excerpts, clash: Clash, most_lines: int) -> list[str | None]:
    passages = excerpts.read(clash.path, clash.before, clash.after, clash.today)
    return [_shortened(one.lines, most_lines) if one else None for one in passages]


def _cause(privacy: Privacy, snapshot_id: str) -> str | None:
    snapshot = privacy.workspace.snapshots.get(snapshot_id) if snapshot_id else None
    return text.cause(results.snapshot_result(privacy, snapshot, 0)) if snapshot else None


def _shortened(data: bytes, most_lines: int) -> str:
    *lines, rest = data.split(b"\n", most_lines)
    kept = [line + b"\n" for line in lines]
    if rest and len(lines) < most_lines:
        kept, rest = [*kept, rest], b""
    shown = "".join(
        line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…\n"
        for line in (each.decode("utf-8-sig", "backslashreplace") for each in kept)
    )
    more = rest.count(b"\n") + (not rest.endswith(b"\n"))
    return f"{shown}… and {count(more, 'more line')}\n" if rest else shown

"""Which changes added or removed a text, and which prompts and commands hold it."""

import functools
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from agent_time_machine.store.history.edits import Edit
from agent_time_machine.store.ledger.call_texts import CallTexts
from agent_time_machine.store.ledger.queries import Changed, RunQuery, SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.timeline import Call
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.search.index import Index, Part
from agent_time_machine.store.search.queries import Query

_LONGEST_EXCERPT = 300
_LEAD = 80

Side = Literal["added", "removed"]
Where = Literal["prompt", "command"]


class Match(NamedTuple):
    seq: int
    snapshot: str
    path: bytes
    # In the file after the change if it was added, and before it if it was removed.
    line: int
    change: Side
    text: str


class Mention(NamedTuple):
    """A prompt or a command that holds the text."""

    where: Where
    text: str
    call: Call
    time: float
    # The newest snapshot that came of it, if any did.
    snapshot: str | None


def matches(
    privacy: Privacy,
    index: Index,
    query: Query,
    within: Sequence[bytes] = (),
    session: str | None = None,
    newest: int = 1 << 62,
) -> Iterator[Match]:
    """Newest first, from the snapshot with the sequence number `newest`."""
    folders, workspace = set(within), privacy.workspace
    outlines = workspace.snapshots.outlines(
        _chosen(within, session)._replace(before_seq=newest + 1)
    )
    for outline, parts in index.sifted(outlines, query.may_match):
        for part in parts:
            if found := list(query.in_lines(part.lines)):
                for path, oid, line, change, text in _placed(part, found):
                    chosen = not folders or paths.within(path, folders)
                    if chosen and not privacy.of_version(path, oid):
                        yield Match(outline.seq, outline.id, path, line, change, text)


def mentions(
    privacy: Privacy, query: Query, within: Sequence[bytes] = (), session: str | None = None
) -> list[Mention]:
    """Newest first. A prompt is given once, however many calls it led to."""
    sources: list[SnapshotQuery | RunQuery] = [_chosen(within, session)]
    if not any(within):
        sources.append(RunQuery(session=session, changed=False))
    rows = []
    for source in sources:
        texts = CallTexts(privacy.workspace.sql, source, query.required)
        rows += texts.calls_with({text for text in texts.distinct() if query.in_prose(text) >= 0})
    found: dict[tuple[str, ...], Mention] = {}
    place_in = functools.cache(query.in_prose)
    for stored, time, snapshot in sorted(rows, key=lambda row: row.time, reverse=True):
        # The stored text matches. What may be shown of it has to match too.
        call = public_call(privacy, stored)
        places: list[tuple[Where, str, tuple[str, ...]]] = [
            ("command", call.command, (call.id,)),
            ("prompt", call.prompt, (call.session, call.turn, call.prompt)),
        ]
        for where, text, key in places:
            known = found.get(key)
            if (
                text
                and place_in(text) >= 0
                and (known is None or (snapshot and not known.snapshot))
            ):
                shown = _line_with(query, text) or excerpt(text, place_in(text))
                found[key] = Mention(where, shown, call, time, snapshot)
    return sorted(found.values(), key=lambda mention: mention.time, reverse=True)


def excerpt(text: str, at: int = 0) -> str:
    """A long line, cut down to the part around a place in it."""
    if len(text) <= _LONGEST_EXCERPT:
        return text
    start = max(0, min(at - _LEAD, len(text) - _LONGEST_EXCERPT))
    end = start + _LONGEST_EXCERPT
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def _line_with(query: Query, text: str) -> str:
    """The first line that matches by itself. A place in the whole text is only approximate."""
    lines = text.rstrip().split("\n")
    for number, line in enumerate(lines):
        if (at := query.in_prose(line)) >= 0:
            shown = excerpt(line.rstrip("\r"), at)
            cut_before = number > 0 and not shown.startswith("…")
            cut_after = number < len(lines) - 1 and not shown.endswith("…")
            return "…" * cut_before + shown + "…" * cut_after
    return ""


def _chosen(within: Sequence[bytes], session: str | None) -> SnapshotQuery:
    return SnapshotQuery(
        session=session, changed=Changed(within) if all(within) and within else None
    )


def _placed(
    part: Part, found: list[tuple[int, str, int]]
) -> Iterator[tuple[bytes, bytes, int, Side, str]]:
    """Each found line's path, blob, number, side and text."""
    runs = (run for edit in part.edits() for run in _runs(edit))
    end = 0
    for number, text, at in found:
        while number >= end:
            path, oid, change, first, length = next(runs)
            end += length
        yield path, oid, first + number - (end - length) + 1, change, excerpt(text, at)


def _runs(edit: Edit) -> Iterator[tuple[bytes, bytes, Side, int, int]]:
    for old_start, old_end, new_start, new_end in edit.hunks:
        yield edit.old_path, edit.before, "removed", old_start, old_end - old_start
        yield edit.path, edit.after, "added", new_start, new_end - new_start

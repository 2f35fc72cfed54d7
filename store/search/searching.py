"""Which changes added or removed a text, and which prompts and commands hold it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from agent_time_machine.store import records
from agent_time_machine.store.history.edits import Edit
from agent_time_machine.store.ledger.snapshots import touching
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.timeline import Call
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.redaction.redacting import redact
from agent_time_machine.store.search.index import Index, Part, stamps
from agent_time_machine.store.search.queries import Query

_LONGEST_EXCERPT = 300
_LEAD = 80
_MOST_PATHS_IN_SQL = 50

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
    condition, values = _chosen(within, session)
    folders, workspace = set(within), privacy.workspace
    for stamp, parts in index.sifted(
        stamps(workspace, f"seq <= ? AND {condition}", newest, *values), query.may_match
    ):
        for part in parts:
            if found := list(query.in_lines(part.lines)):
                for path, oid, line, change, text in _placed(part, found):
                    chosen = not folders or paths.within(path, folders)
                    if chosen and not privacy.of_version(path, oid):
                        yield Match(stamp.seq, stamp.id, path, line, change, text)


def mentions(
    privacy: Privacy, query: Query, within: Sequence[bytes] = (), session: str | None = None
) -> list[Mention]:
    """Newest first. A prompt is given once, however many calls it led to."""
    workspace = privacy.workspace
    chosen, values = _chosen(within, session)
    sieve, needle = _sieve(query)
    tables = {"snapshots": ("$.call", "time, id", "call IS NOT NULL")}
    if not any(within):
        tables["runs"] = "$", "started, NULL", "changed = 0"
    places: dict[str, int] = {}
    rows = []
    for table, (call, columns, own) in tables.items():
        source = f"FROM {table} WHERE {own} AND {chosen} AND {sieve}"
        # Calls share their prompts, so the few different texts are tried before any call is read.
        texts = f"CAST(json_extract(record, '{call}.prompt', '{call}.command') AS BLOB)"
        for (pair,) in workspace.sql.query(f"SELECT DISTINCT {texts} {source}", *values, *needle):
            places |= {
                text: query.in_prose(text) for text in map(redact, filter(None, json.loads(pair)))
            }
        if max(places.values(), default=-1) >= 0:
            whole = f"CAST(json_extract(record, '{call}') AS BLOB), {columns}"
            rows += workspace.sql.query(f"SELECT {whole} {source}", *values, *needle)
    found: dict[tuple[str, ...], Mention] = {}
    wheres: tuple[Where, ...] = ("command", "prompt")
    for record, time, snapshot in sorted(rows, key=lambda row: row[1], reverse=True):
        fields = json.loads(record)
        for where in wheres:
            if not (text := redact(fields.get(where, ""))):
                continue
            if text not in places:
                places[text] = query.in_prose(text)
            if places[text] < 0:
                continue
            # The stored text matches. What may be shown of it has to match too.
            public = public_call(privacy, records.call_from(fields))
            text = getattr(public, where)
            if (place := query.in_prose(text)) < 0:
                continue
            key = (
                (fields["id"],) if where == "command" else (fields["session"], fields["turn"], text)
            )
            known = found.get(key)
            if known is None or (snapshot and not known.snapshot):
                shown = _line_with(query, text) or excerpt(text, place)
                found[key] = Mention(where, shown, public, time, snapshot)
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


def _chosen(within: Sequence[bytes], session: str | None) -> tuple[str, list[Any]]:
    terms = ["1"]
    values: list[Any] = []
    if session is not None:
        terms.append("session = ?")
        values.append(session)
    if within and all(within) and len(within) <= _MOST_PATHS_IN_SQL:
        each = [touching(path) for path in within]
        terms.append(f"seq IN (SELECT seq FROM changes WHERE {' OR '.join(c for c, _ in each)})")
        values += [value for _, own in each for value in own]
    return " AND ".join(terms), values


def _sieve(query: Query) -> tuple[str, list[str]]:
    """SQL that passes every record that could match. LIKE ignores the case of ASCII."""
    if not query.required:
        return "1", []
    if not query.required.isascii():
        return r"instr(record, '\u')", []
    spelt = json.dumps(query.required)[1:-1]
    return "record LIKE ?", [f"%{spelt}%"]  # Its own % and _ only let more through.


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

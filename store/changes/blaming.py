"""The step that wrote each line, found by following the lines backwards."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from agent_time_machine.store.changes.blobs import Oid
from agent_time_machine.store.changes.correspondence import correspondence
from agent_time_machine.store.changes.deltas import delta
from agent_time_machine.store.changes.lineage import Leg, Lineage
from agent_time_machine.store.changes.moves import FileChange
from agent_time_machine.store.changes.renames import replaced_words
from agent_time_machine.store.changes.tokens import letters
from agent_time_machine.store.text.diffing import Span
from agent_time_machine.store.text.lines import split_lines

# How many changes to a file may lie between an undo and its redo.
_LONGEST_DETOUR = 20


class Origin(NamedTuple):
    # None if the line is older than the lineage, or its step has no id.
    step: str | None
    # Where that step left it, from 1.
    path: bytes
    line: int
    # Its hunk in that step's delta.
    hunk: str | None = None


# For a line of the version that the walk has reached, from 0, the lines of today that it became.
_Lines = dict[int, list[int]]


def blame(path: bytes, oid: Oid, lines: Iterable[int], lineage: Lineage) -> dict[int, Origin]:
    """For these lines of today's file, from 1. The lineage ends at today."""
    back = lineage.reversed()
    origins: dict[int, Origin] = {}
    waiting: list[tuple[int, bytes, Oid, _Lines]] = [(0, path, oid, {n - 1: [n] for n in lines})]
    seen: set[tuple[int, bytes, int]] = set()
    while waiting:
        start, path, oid, pending = waiting.pop()
        leg = back.next_leg(path, oid, start)
        if leg is None:
            origins |= {n: Origin(None, path, at + 1) for at, own in pending.items() for n in own}
            continue
        onward: dict[tuple[int, bytes, Oid], _Lines] = {}
        for until, change, line, at in _sources(leg, back, sorted(pending)):
            if until >= leg.at or (leg.at, path, at) not in seen:
                seen.update([(leg.at, path, at)] * (until < leg.at))
                there = onward.setdefault((until + 1, change.path, change.after), {})
                there.setdefault(line, []).extend(pending.pop(at))
        waiting += [(*place, some) for place, some in onward.items()]
        if pending:
            old_path, _, now, was = leg.change
            hunks = delta({leg.change.path: was}, {old_path: now}, back.blobs).hunks
            for at, own in pending.items():
                hunk = next((h.id for h in reversed(hunks) if h.added and h.line <= at + 1), None)
                origins |= dict.fromkeys(own, Origin(back.steps[leg.at].id, path, at + 1, hunk))
    return origins


def _sources(
    leg: Leg, back: Lineage, lines: list[int]
) -> Iterator[tuple[int, FileChange, int, int]]:
    """For those that are older than the step: the step to go on after, the change, both lines."""
    blobs, change = back.blobs, leg.change
    newer, older = blobs.data(change.before), blobs.data(change.after)
    spans = blobs.spans(change.before, change.after)
    changed: dict[int, tuple[Span, int]] = {}
    shift = done = first = offset = 0
    for span in [*spans, None]:
        first += newer.count(b"\n", offset, span[0]) if span else len(newer) + 1
        above = bisect_left(lines, first)
        yield from ((leg.until, change, at + shift, at) for at in lines[done:above])
        if span:
            size = len(split_lines(newer[span[0] : span[1]]))
            done = bisect_left(lines, first + size)
            changed |= {at: (span, at - first) for at in lines[above:done]}
            shift += len(split_lines(older[span[2] : span[3]])) - size
            first, offset = first + size, span[1]
    if not changed or not blobs.has_tokens(change.before, change.after):
        return
    text = blobs.text(change.path, change.before)
    targets = back.arrivals(leg, {text.lines[at].strip() for at in changed})
    edits = [(newer[a:b], older[c:d]) for a, b, c, d in spans]
    is_plain = len(targets) == 1 and _is_all_new(edits)
    matches = {} if is_plain else correspondence(change, list(targets), blobs).matches
    for at, (span, within) in changed.items():
        # A blank line goes with the line above it, if that only moved or was only formatted.
        solid = text.solid[max(bisect_left(text.solid, at + 1) - 1, 0)] if text.solid else at
        match = matches.get(solid)
        is_spacing = not newer[span[0] : span[1]].strip() or solid in changed
        if match and not match.is_edited and (solid == at or is_spacing):
            line = match.new[min(max(at - match.old.start, 0), len(match.new) - 1)]
            yield targets[match.target], match.target, line, at
        elif taken_out := _taken_out(leg, back, span):
            yield taken_out[0], taken_out[1], taken_out[2] + within, at


def _is_all_new(edits: list[tuple[bytes, bytes]]) -> bool:
    """A quick look, which spares most steps from being tokenized."""
    removed = b"".join(letters(older) for _, older in edits)
    for newer, _ in edits:
        lines = [*filter(None, map(letters, split_lines(newer)))]
        if (newer and not lines) or any(line in removed for line in lines):
            return False
    return not replaced_words(edits)


def _taken_out(leg: Leg, back: Lineage, span: Span) -> tuple[int, FileChange, int] | None:
    """An older step that did the exact opposite, as an undo before its redo, and the line."""
    blobs, (_, path, newer, older) = back.blobs, leg.change
    put_in, put_out = blobs.data(newer)[slice(*span[:2])], blobs.data(older)[slice(*span[2:])]
    for at in islice((at for at in back.touching(path) if at > leg.until), _LONGEST_DETOUR):
        change = FileChange(path, path, *back.steps[at].changes[path])
        after, before = blobs.data(change.before), blobs.data(change.after)
        for a, b, c, d in blobs.spans(change.before, change.after) if put_in.strip() else ():
            if before[c:d] == put_in and after[a:b] == put_out:
                return at, change, before.count(b"\n", 0, c)
    return None

"""The lines that differ, as byte ranges. What is equal is skipped without being split."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from agent_time_machine.store.text.lines import Hunk, common_lines, hunks, is_binary, split_lines

_CONTEXT_LINES = 24
_MOST_LINES = 5000
_ANCHOR_BYTES = 400
_MOST_EDITS = 300
_SAMPLES = 16


class Span(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def changed_spans(old: bytes, new: bytes, *, by_indent: bool = True) -> list[Span]:
    """In order, each of whole lines. `by_indent` is as for `hunks`."""
    if old == new:
        return []
    whole = Span(0, len(old), 0, len(new))
    if not old or not new:
        return [whole]
    spans: list[Span] = []
    for core, (a, b, c, d) in _regions(old, new, whole):
        if _is_fixed(old, new, core):
            spans.append(core)
            continue
        # With context, a change among repeated lines goes where git's diff would show it.
        start, end = core[:2]
        for _ in range(_CONTEXT_LINES):
            start, end = line_start(old, start), line_end(old, end)
        start, end = max(start, a), min(end, b)
        sides = split_lines(old[start:end]), split_lines(new[start - a + c : end - b + d])
        spans += spans_between(*sides, start, start - a + c, by_indent=by_indent)
    return spans


def _is_fixed(old: bytes, new: bytes, span: Span) -> bool:
    """Whether it is one change that has only one place: no line is in it twice, or beside it."""
    a, b, c, d = span
    if b - a + d - c > _ANCHOR_BYTES:
        return False
    lines = split_lines(old[line_start(old, a) : line_end(old, b)]) + split_lines(new[c:d])
    return len(set(lines)) == len(lines)


def spans_between(
    old: list[bytes],
    new: list[bytes],
    old_at: int = 0,
    new_at: int = 0,
    *,
    by_indent: bool = True,
    keys: Sequence[list[bytes]] = (),
) -> list[Span]:
    """For texts that are cut into lines or words already, and start at these offsets.

    `keys` are compared in place of the pieces of `old` and `new`.
    """
    olds = list(accumulate(map(len, old), initial=old_at))
    news = list(accumulate(map(len, new), initial=new_at))
    found = hunks(*(keys or (old, new)), by_indent=by_indent)
    return [Span(olds[a], olds[b], news[c], news[d]) for a, b, c, d in found]


def line_hunks(old: bytes, new: bytes, *, by_indent: bool = True) -> list[Hunk]:
    """The same changes as `changed_spans`, counted in lines."""
    return in_lines(old, new, changed_spans(old, new, by_indent=by_indent))


def in_lines(old: bytes, new: bytes, spans: list[Span]) -> list[Hunk]:
    found = []
    old_line = new_line = done = 0
    for a, b, c, d in spans:
        same = old.count(b"\n", done, a)
        starts = old_line + same, new_line + same
        old_line, new_line = starts[0] + _line_count(old[a:b]), starts[1] + _line_count(new[c:d])
        found.append(Hunk(starts[0], old_line, starts[1], new_line))
        done = b
    return found


def count_lines(old: bytes, new: bytes) -> tuple[int, int] | None:
    """How many lines were added and removed, or None if either side is binary."""
    if is_binary(old) or is_binary(new):
        return None
    if not old or not new:
        return _line_count(new), _line_count(old)
    added = removed = 0
    for (a, b, c, d), _ in _regions(old, new, Span(0, len(old), 0, len(new))):
        before, after = split_lines(old[a:b]), split_lines(new[c:d])
        common = common_lines(before, after)
        added, removed = added + len(after) - common, removed + len(before) - common
    return added, removed


def _line_count(data: bytes) -> int:
    return data.count(b"\n") + (data[-1:] not in (b"", b"\n"))


def line_end(data: bytes, at: int) -> int:
    return data.find(b"\n", at) + 1 or len(data)


def line_start(data: bytes, at: int) -> int:
    """The start of the line that ends at `at`."""
    return data.rfind(b"\n", 0, max(at - 1, 0)) + 1


def with_neighbours(data: bytes, start: int, end: int) -> tuple[int, int]:
    """The range with the nearest line on each side that is not blank."""
    above, below = line_start(data, start), line_end(data, end)
    while above and not data[above:start].strip():
        above = line_start(data, above)
    while below < len(data) and not data[end:below].strip():
        below = line_end(data, below)
    return above, below


def _regions(old: bytes, new: bytes, within: Span) -> Iterator[tuple[Span, Span]]:
    """The stretches to compare line by line, each with how far its context may reach."""
    a, b, c, d = within
    head = _equal_lines(old, new, within)
    tail = _equal_bytes(old, new, b, d, min(b - a, d - c) - head, backwards=True)
    tail = max(b - line_end(old, b - tail), 0)
    if head == b - a == d - c:
        return
    core = Span(a + head, b - tail, c + head, d - tail)
    if max(old.count(b"\n", *core[:2]), new.count(b"\n", *core[2:])) > _MOST_LINES:
        if anchor := _anchor(old, new, core):
            yield from _regions(old, new, Span(core[0], anchor[0], core[2], anchor[1]))
            yield from _regions(old, new, Span(anchor[0], core[1], anchor[1], core[3]))
            return
        if (few := _few_edits(old, new, core)) is not None:
            yield from zip(few, few, strict=True)
            return
    yield core, within


def _equal_bytes(old: bytes, new: bytes, x: int, y: int, limit: int, backwards: bool) -> int:
    done, stride = 0, 64
    while stride := min(stride, limit - done):
        at = -done - stride if backwards else done
        if old[x + at : x + at + stride] == new[y + at : y + at + stride]:
            done, stride = done + stride, min(2 * stride, 1 << 16)
        else:
            limit, stride = done + stride - 1, stride // 2
    return done


def _equal_lines(old: bytes, new: bytes, within: Span) -> int:
    """How many bytes of whole lines both ranges start with."""
    a, b, c, d = within
    size = _equal_bytes(old, new, a, c, min(b - a, d - c), backwards=False)
    return size if size == b - a == d - c else max(old.rfind(b"\n", a, a + size) + 1 - a, 0)


def _anchor(old: bytes, new: bytes, within: Span) -> tuple[int, int] | None:
    """A line's start in each, near the middle, whose text each range has only once."""
    a, b, c, d = within
    for eighths in (4, 3, 5):
        at = old.find(b"\n", a + (b - a) * eighths // 8, b - _ANCHOR_BYTES)
        text = old[at : at + _ANCHOR_BYTES]
        if at >= 0 and old.find(text, a, b) == at and old.find(text, at + 1, b) < 0:
            place = new.find(text, c, d)
            if place >= 0 and new.find(text, place + 1, d) < 0:
                return at + 1, place + 1
    return None


def _few_edits(old: bytes, new: bytes, within: Span) -> list[Span] | None:
    """Ukkonen's furthest-reaching paths, which need no line to be unique."""
    a, b, c, d = within
    # In a file that was rewritten, the search would take all its rounds to fail.
    starts = (line_start(old, a + 1 + (b - a) * n // _SAMPLES) for n in range(_SAMPLES))
    are_in_new = (new.find(old[at : line_end(old, at)], c, d) >= 0 for at in starts)
    if sum(are_in_new) < _SAMPLES // 4:
        return None
    reached: dict[int, tuple[int, int, tuple[Span, ...]]] = {0: (a, c, ())}
    for _ in range(_MOST_EDITS):
        further: dict[int, tuple[int, int, tuple[Span, ...]]] = {}
        for diagonal, (x, y, spans) in reached.items():
            same = _equal_lines(old, new, Span(x, b, y, d))
            x, y = x + same, y + same
            if (x, y) == (b, d):
                return list(spans)
            next_x, next_y = min(line_end(old, x), b), min(line_end(new, y), d)
            start = spans[-1][::2] if spans and not same else (x, y)
            kept = spans if same else spans[:-1]
            for to_x, to_y in ((next_x, next_y), (next_x, y), (x, next_y)):
                to = diagonal + (to_x > x) - (to_y > y)
                if to not in further or further[to][0] < to_x:
                    further[to] = to_x, to_y, (*kept, Span(start[0], to_x, start[1], to_y))
        reached = further
    return None

"""Three-way merging of notes, where two additions at one place are both kept.

git calls that a conflict, and rightly for code. In a list of memories it is the usual case.
"""

import re

from agent_time_machine.store.text.diffing import line_hunks
from agent_time_machine.store.text.lines import split_lines

# A line without this is a blank, a rule or a separator, such as `§`.
_WORD = re.compile(r"\w")


def merge_notes(base: bytes, ours: bytes, theirs: bytes, separator: bytes = b"") -> bytes | None:
    """None if both sides changed one line differently. Every line must have its ending.

    Their additions come before ours. With an empty `base` each side is a whole list of notes, and
    the line `separator` goes between the two.
    """
    lines, sides = split_lines(base), (split_lines(theirs), split_lines(ours))
    if not lines:
        return _join_lists(*sides, separator)
    edits = sorted(
        (hunk.old_start, hunk.old_end, order, side[hunk.new_start : hunk.new_end])
        for order, side in enumerate(sides)
        for hunk in line_hunks(base, (theirs, ours)[order], by_indent=False)
    )
    merged: list[tuple[int, int, list[bytes]]] = []
    for start, end, _, new in edits:
        if not merged or (start >= merged[-1][1] and (start, end) != merged[-1][:2]):
            merged.append((start, end, new))
            continue
        first, last, other = merged.pop()
        if start == end == first == last:
            head, one, two, tail = _apart(other, new)
            merged.append((start, end, head + one + two + tail))
        elif new == other and (not new or (start, end) == (first, last)):
            merged.append((first, max(end, last), new))
        else:
            return None
    for start, end, new in reversed(merged):
        lines[start:end] = new
    return b"".join(lines)


def _join_lists(theirs: list[bytes], ours: list[bytes], separator: bytes) -> bytes | None:
    head, one, two, tail = _apart(theirs, ours)
    if any(map(_has_words, {*one} & {*two})):
        return None  # Two versions of one text, with nothing to say which lines are the newer.
    between = [separator] if one and two and separator not in (one[-1], two[0]) else []
    return b"".join(head + one + between + two + tail)


def _apart(
    one: list[bytes], two: list[bytes]
) -> tuple[list[bytes], list[bytes], list[bytes], list[bytes]]:
    """The start that both share, the rest of each, and the end that both share.

    `§ a` and `§ b` share nothing: each addition needs its own separator.
    """
    for short, long in ((one, two), (two, one)):
        rest = iter(long)
        if all(line in rest for line in short):
            return long, [], [], []
    head = _shared(one, two)
    tail = _shared(one[head:][::-1], two[head:][::-1])
    end = len(one) - tail
    return one[:head], one[head:end], two[head : len(two) - tail], one[end:]


def _shared(one: list[bytes], two: list[bytes]) -> int:
    """How many lines both start with, up to the last that has words and is outside a code block."""
    count, fenced = 0, False
    for at, (line, other) in enumerate(zip(one, two, strict=False), 1):
        if line != other:
            break
        fenced ^= line.lstrip().startswith(b"```")
        if not fenced and _has_words(line):
            count = at
    return count


def _has_words(line: bytes) -> bool:
    return _WORD.search(line.decode(errors="replace")) is not None

"""A diff that keeps a repeated line with its own function or section.

When two functions with like bodies change places, the shortest diff leaves the bodies where they
are and swaps the two names. An edit to one body would then seem to be in the other.
"""

import re
from collections import Counter

from agent_time_machine.store.text.diffing import Span, spans_between
from agent_time_machine.store.text.lines import split_lines

# Markdown's headings and the sections of a settings file, under which nothing is indented.
_FLAT_HEADING = re.compile(rb"#+ |\[.*\]\s*$")
_WORD = re.compile(rb"\w")


def by_section(old: bytes, new: bytes, spans: list[Span]) -> list[Span]:
    """`spans` as they are, unless some line was both removed and added by them."""
    removed = {line for a, b, _, _ in spans for line in old[a:b].splitlines()}
    added = {line for _, _, c, d in spans for line in new[c:d].splitlines()}
    if not any(map(_WORD.search, removed & added)):
        return spans
    sides = split_lines(old), split_lines(new)
    once = [{line for line, count in Counter(side).items() if count == 1} for side in sides]
    were, are = (_with_headings(side, once[0] & once[1]) for side in sides)
    shared = set(were) & set(are)
    # A line that its section has on one side only may still pair with any copy.
    keys = [
        [line + b"\0" + heading if (line, heading) in shared else line for line, heading in side]
        for side in (were, are)
    ]
    return spans_between(*sides, keys=keys)


def _with_headings(lines: list[bytes], known: set[bytes]) -> list[tuple[bytes, bytes]]:
    """Each line with the nearest of the known lines that it stands under."""
    found = []
    above: list[tuple[float, bytes]] = [(-1, b"")]
    for line in lines:
        if line.strip():
            depth = depth_of(line)
            while above[-1][0] >= depth:
                above.pop()
            if line in known:
                above.append((depth, line))
        found.append((line, above[-1][1]))
    return found


def depth_of(line: bytes, *, has_headings: bool = True) -> float:
    """A line stands under those above it that are less deep, a closing bracket under its opener."""
    if has_headings and _FLAT_HEADING.match(line):
        return -0.5
    text = line.lstrip()
    return len(line[: len(line) - len(text)].expandtabs()) + 0.5 * (text[:1] in b")]}")

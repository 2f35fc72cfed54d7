"""A diff that keeps a repeated line with its own function or section.

When two functions with like bodies change places, the shortest diff leaves the bodies where they
are and swaps the two names. An edit to one body would then seem to be in the other.
"""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import add

from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.text.diffing import Span, in_lines, spans_between
from agent_time_machine.store.text.lines import Hunk, split_lines

# Markdown's headings and the sections of a settings file, under which nothing is indented.
_FLAT_HEADING = lazy_pattern(rb"(?:\xef\xbb\xbf)?(?:#+ |\[.*\]\s*$)")
_FEW = 8


def by_section(old: bytes, new: bytes, spans: list[Span]) -> list[Span]:
    """`spans` as they are, unless a line that they change has a copy that it could pair with."""
    removed = {line for a, b, _, _ in spans for line in split_lines(old[a:b])}
    added = {line for _, _, c, d in spans for line in split_lines(new[c:d])}
    if not _has_any(new, removed) and not _has_any(old, added):
        return spans
    has_bom = BOM_UTF8 in old or BOM_UTF8 in new
    # Lines that are only rewritten, at the same depth, leave all others under the same heading.
    is_moved = has_bom or any(map(bytes.strip, removed & added))
    if not is_moved and all(
        _least_depth(old[a:b]) == _least_depth(new[c:d]) for a, b, c, d in spans
    ):
        return spans
    sides = split_lines(old), split_lines(new)
    bare = [[line.removeprefix(BOM_UTF8) for line in s] for s in sides] if has_bom else sides
    were, are = keyed(sides, bare)
    done = Hunk(0, 0, 0, 0)
    for hunk in [*in_lines(old, new, spans), Hunk(len(were), 0, len(are), 0)]:
        pairs = zip(were[done.old_end : hunk.old_start], are[done.new_end :], strict=False)
        # A blank line belongs anywhere.
        if any(one != other and one[:1] not in b"\r\n" for one, other in pairs):
            keys = [[*map(add, *each)] for each in zip(sides, (were, are), strict=True)]
            return spans_between(*sides, keys=keys)
        done = hunk
    return spans


def _least_depth(text: bytes) -> float | None:
    return min((depth_of(line) for line in split_lines(text) if line.strip()), default=None)


def _has_any(data: bytes, lines: set[bytes]) -> bool:
    """Of those that are not blank. To search for a few is quicker than to split the text."""
    among = data if len(lines) < _FEW else set(split_lines(data))
    return any(line in among for line in filter(bytes.strip, lines))


def keyed(sides: Sequence[list[bytes]], keys: Sequence[list[bytes]]) -> list[list[bytes]]:
    """For the lines of two versions, their `keys` with the key of the heading above each."""
    once = [{key for key, count in Counter(each).items() if count == 1} for each in keys]
    were, are = (
        [*zip(each, _headings(lines, each, once[0] & once[1]), strict=True)]
        for lines, each in zip(sides, keys, strict=True)
    )
    shared = {one for one in set(were) & set(are) if one[1]}
    # A line that its section has on one side only may still pair with any copy.
    return [[b"\0".join(one) if one in shared else one[0] for one in side] for side in (were, are)]


def _headings(lines: list[bytes], keys: list[bytes], known: set[bytes]) -> Iterator[bytes]:
    """For each line, the key of the nearest of the known lines that it stands under."""
    above: list[tuple[float, bytes]] = [(-1, b"")]
    for depth, key in zip(map(_depth_unless_blank, lines), keys, strict=True):
        if depth is not None:
            while above[-1][0] >= depth:
                above.pop()
            if key in known:
                above.append((depth, key))
        yield above[-1][1]


@lru_cache(maxsize=1 << 14)
def _depth_unless_blank(line: bytes) -> float | None:
    """Remembered, since a file's versions have nearly all their lines in common."""
    return depth_of(line) if line.strip() else None


def depth_of(line: bytes, *, has_headings: bool = True) -> float:
    """A line stands under those above it that are less deep, a closing bracket under its opener."""
    if has_headings and _FLAT_HEADING.match(line):
        return -0.5
    text = line.lstrip()
    return len(line[: len(line) - len(text)].expandtabs()) + 0.5 * (text[:1] in b")]}")

"""Joining changes that git's merge calls a conflict, for results that a person will look at."""

import re

from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.text.diffing import changed_spans, spans_between
from agent_time_machine.store.text.lines import is_binary, split_lines
from agent_time_machine.store.text.merge import join

_WORD = lazy_pattern(rb"[\w\x80-\xff]++|[ \t]++|\r\n|.", re.DOTALL)
_BLANK_LINES = lazy_pattern(rb"((?:^[ \t]*+\r?\n)++)", re.MULTILINE)
_LARGEST_BY_WORDS = 200_000
# From this share of their characters in common, in percent, one line is a version of another.
_ALIKE = 60
_MOST_COMPARED = 100_000


def merge_closely(base: bytes, ours: bytes, theirs: bytes, *, override: bool) -> bytes | None:
    """Joins changes to neighbouring lines, and to different words of one.

    With `override`, `theirs` wins where both changed the same words. Binary data never joins.
    """
    if any(map(is_binary, (base, ours, theirs))):
        return None
    ending = b"\r\n" if b"\r\n" in ours else b"\n"

    def ended(text: bytes) -> bytes:
        return text if text.endswith(b"\n") else text + ending

    def settle(was: bytes, mine: bytes, wanted: bytes) -> bytes | None:
        if not was and b"\n" + ended(wanted) in b"\n" + ended(mine):
            return mine
        if not was and not _likeness(mine, wanted):
            return ended(mine) + wanted
        if (merged := _by_words(was, mine, wanted)) is not None or not override:
            return merged
        before, after = _around_conflict(was, mine, wanted)
        return before + (ended(wanted) if after and wanted else wanted) + after

    pieces = join(
        base, (ours, theirs), [changed_spans(base, ours), changed_spans(base, theirs)], settle
    )
    # One side's last line, which has no ending, may no longer be the last.
    return None if pieces is None else b"".join([*map(ended, pieces[:-1]), *pieces[-1:]])


def _by_words(*texts: bytes) -> bytes | None:
    if max(map(len, texts)) > _LARGEST_BY_WORDS:
        return None
    base, *sides = (_WORD.findall(text) for text in texts)
    pieces = join(texts[0], texts[1:], [spans_between(base, side) for side in sides])
    if pieces is None:
        return None
    merged = b"".join(pieces)
    # Two words that meet would make a third, which nobody wrote.
    words = [word for piece in pieces for word in _WORD.findall(piece)]
    return merged if _WORD.findall(merged) == words else None


def _around_conflict(was: bytes, mine: bytes, wanted: bytes) -> tuple[bytes, bytes]:
    """What was added beside the paragraph in dispute, such as a new function below it."""
    if _BLANK_LINES.search(was.strip()):
        return b"", b""
    cut = _BLANK_LINES.split(mine)
    scores = [_likeness(paragraph, was + b"\n" + wanted) for paragraph in cut[::2]]
    if not max(scores):
        return b"", b""
    at = 2 * scores.index(max(scores))
    before, after = cut[:at], cut[at + 1 :]
    # Blank lines that came with the paragraph go with it.
    edges = _BLANK_LINES.split(was)
    if len(edges) > 1:
        before = before if edges[0] else before[:-1]
        after = after if edges[-1] else after[1:]
    return b"".join(before), b"".join(after)


def _likeness(one: bytes, other: bytes) -> float:
    """That of the two lines that are most alike, or nought if none is a version of another."""
    from rapidfuzz.fuzz import ratio

    these, those = (
        # A lone bracket is like every other.
        {line.strip()[:200] for line in split_lines(text) if re.search(rb"[\w\x80-\xff]", line)}
        for text in (one, other)
    )
    if len(these) * len(those) > _MOST_COMPARED:
        return 100 * bool(these & those)
    return max((ratio(a, b, score_cutoff=_ALIKE) for a in these for b in those), default=0)

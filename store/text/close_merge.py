"""Joining changes that git's merge calls a conflict, for results that a person will look at."""

from __future__ import annotations

import re
from collections.abc import Callable

from agent_time_machine.store.text.lines import hunks, is_binary, split_lines

_WORD = re.compile(rb"[\w\x80-\xff]++|[ \t]++|\r\n|.", re.DOTALL)
_LARGEST_BY_WORDS = 200_000


def merge_closely(base: bytes, ours: bytes, theirs: bytes, *, override: bool) -> bytes | None:
    """Joins changes to neighbouring lines, and to different words of one.

    With `override`, `theirs` wins where both changed the same words. Binary data never joins.
    """
    if any(map(is_binary, (base, ours, theirs))):
        return None

    def by_words(*texts: bytes) -> bytes | None:
        if max(map(len, texts)) <= _LARGEST_BY_WORDS:
            words = [_WORD.findall(text) for text in texts]
            if (merged := _join(words[0], words[1], words[2], lambda *_: None)) is not None:
                return merged
        return texts[2] if override else None

    return _join(split_lines(base), split_lines(ours), split_lines(theirs), by_words)


def _join(
    base: list[bytes],
    ours: list[bytes],
    theirs: list[bytes],
    settle: Callable[[bytes, bytes, bytes], bytes | None],
) -> bytes | None:
    sides = (ours, theirs)
    changes = sorted((hunk, side) for side in (0, 1) for hunk in hunks(base, sides[side]))
    merged: list[bytes] = []
    done = at = 0
    while at < len(changes):
        group = [changes[at]]
        start, end = changes[at][0][:2]
        at += 1
        while at < len(changes) and changes[at][0].old_start < end:
            end = max(end, changes[at][0].old_end)
            group.append(changes[at])
            at += 1
        texts = []
        for side in (0, 1):
            own = base[start:end]
            for hunk in reversed([hunk for hunk, whose in group if whose == side]):
                new = sides[side][hunk.new_start : hunk.new_end]
                own[hunk.old_start - start : hunk.old_end - start] = new
            texts.append(b"".join(own))
        if len(group) == 1 or texts[0] == texts[1]:
            text: bytes | None = texts[group[0][1]]
        else:
            text = settle(b"".join(base[start:end]), *texts)
        if text is None:
            return None
        # Both sides put the same thing in the same place.
        twice = start == end == done and at > 1 and merged[-1:] == [text]
        merged += [*base[done:start], text] * (not twice)
        done = end
    return b"".join(merged + base[done:])

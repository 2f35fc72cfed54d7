"""Where each line of a file is after a step: equal lines, moved blocks, then equal tokens."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

from agent_time_machine.store.changes.blobs import Blobs
from agent_time_machine.store.changes.moves import FileChange, equal_blocks, is_block
from agent_time_machine.store.changes.patches import touching
from agent_time_machine.store.changes.renames import (
    Elsewhere,
    Evidence,
    Rename,
    Substitution,
    find_renames,
)
from agent_time_machine.store.changes.tokens import NAME, Syntax, Text
from agent_time_machine.store.text.lines import hunks
from agent_time_machine.store.text.sections import keyed

# From this share of their characters in common, in percent, one line is a version of another.
_ALIKE = 60
_Pair = tuple[range, range]


class Match(NamedTuple):
    """Lines that say the same, but for layout and renamed names. A wrapped line is one to many."""

    old: range
    new: range
    target: FileChange
    is_moved: bool = False
    # The line is still there, but says something else.
    is_edited: bool = False


class Correspondence(NamedTuple):
    # By old line. Blank lines, and lines that went, have none.
    matches: dict[int, Match]
    renames: list[Rename]


def correspondence(
    change: FileChange,
    targets: Sequence[FileChange],
    blobs: Blobs,
    is_others: Callable[[int], bool] = lambda _: False,
    elsewhere: Elsewhere = lambda *_: False,
) -> Correspondence:
    """`targets` are the changes in which a block that left the file may have arrived.

    A word that was replaced all over, and may be no name, is only seen through if that was done
    on a line that `is_others` too. Done to a call's lines alone, it is an edit of the call's work.
    """
    old, new = blobs.text(change.path, change.before), blobs.text(change.path, change.after)
    moved = _moved(change, targets, blobs)
    taken = {at for match in moved.values() if match.target == change for at in match.new}
    sides = _Side(old, set(moved)), _Side(new, taken)
    pairs = list(_align(*sides))
    renames = list(find_renames(old, new, list(_substitutions(*sides, pairs)), elsewhere))
    if seen := [r for r in renames if r.evidence is Evidence.NAME or any(map(is_others, r.places))]:
        for rename in seen:
            sides[0].rename(rename, {*rename.old_lines, *rename.places})
            sides[1].rename(rename, {*rename.new_lines})
        pairs = list(_align(*sides))
    matches = [Match(sides[0].span(a), sides[1].span(b), change) for a, b in pairs]
    matches += [
        Match(a, b, change, is_edited=not _is_same_item(old, a.start, new, b.start))
        for a, b in _edited(*sides, pairs)
    ]
    return Correspondence({at: match for match in matches for at in match.old} | moved, renames)


def _is_same_item(old: Text, a: int, new: Text, b: int) -> bool:
    """The last item of a list gets a comma when another is added, and loses it again."""
    shorter, longer = sorted((old.tokens[a], new.tokens[b]), key=len)
    # A Python statement starts with its depth, and a comma would make it a tuple.
    return longer == [*shorter, b","] and longer[0][:1] != b"\n" and old.syntax is not Syntax.PROSE


class LineMap:
    """From one version of a file to a later one, for callers that need no steps in between."""

    def __init__(self, change: FileChange, blobs: Blobs) -> None:
        self._change, self._blobs = change, blobs
        self._hunks = [*blobs.edits(change.before, change.after)]

    def place(self, start: int, end: int) -> range:
        """Where these lines stand, from 0. Rewritten ones stand for all that replaced them."""
        if any(hunk.old_start < end and start < hunk.old_end for hunk in self._hunks):
            moved = [self._moved[at].new.start for at in range(start, end) if at in self._moved]
            if 2 * len(moved) > end - start and max(moved) - min(moved) < end - start:
                return range(min(moved), max(moved) + 1)
        first = self._line(start, is_end=False)
        return range(first, max(first, self._line(end, is_end=True)) if end > start else first)

    @cached_property
    def _moved(self) -> dict[int, Match]:
        return _moved(self._change, [self._change], self._blobs)

    def _line(self, line: int, *, is_end: bool) -> int:
        shift = 0
        for hunk in self._hunks:
            if line < hunk.old_start + is_end:
                break
            if line < hunk.old_end + is_end:
                return hunk.new_end if is_end else hunk.new_start
            shift = hunk.new_end - hunk.old_end
        return line + shift


def _moved(change: FileChange, targets: Sequence[FileChange], blobs: Blobs) -> dict[int, Match]:
    old, found = blobs.text(change.path, change.before), dict[int, Match]()
    spans = blobs.spans(change.before, change.after)
    blocks = [
        [
            Match(range(start + n, start + n + 1), range(to + n, to + n + 1), target, True)
            for n in range(size)
            if old.lines[start + n].strip()
        ]
        for _, start, target, to, size in equal_blocks(change, targets, blobs)
    ]
    equal = {match.old.start: match for block in blocks for match in block}

    def is_free(match: Match) -> bool:
        start = old.offsets[match.old.start]
        is_changed = any(s[0] <= start < s[1] for s in touching(spans, start, start))
        return is_changed and all(equal.get(at, found.get(at, match)) == match for at in match.old)

    for block in (block for block in blocks if any(m.old.start not in found for m in block)):
        target = block[0].target
        new = blobs.text(target.path, target.after)
        # A block that was formatted as it moved goes on for as long as its tokens do.
        for edge, step in ((block[0], -1), (block[-1], 1)):
            pairs = _onward(old, edge.old.start + step, new, edge.new.start + step, step)
            block += takewhile(is_free, (Match(*pair, target, True) for pair in pairs))
        if is_block([old.lines[at] for m in block for at in m.old], change, target, blobs):
            found |= {at: match for match in block for at in match.old}
    return found


def _onward(old: Text, a: int, new: Text, b: int, step: int) -> Iterator[_Pair]:
    """From these lines on, upward or downward, the runs of lines that have the same tokens."""
    texts, places = (old, new), [a, b]
    tokens: tuple[list[bytes], list[bytes]] = [], []
    taken: tuple[list[int], list[int]] = [], []
    while True:
        # How many brackets of layout are open past the last line that each side has taken.
        opened = [
            t.essence[1][max(at + (step < 0), 0)] for t, at in zip(texts, places, strict=True)
        ]
        if all(taken) and tokens[0] == tokens[1] and opened[0] == opened[1]:
            left, right = (range(min(lines), max(lines) + 1) for lines in taken)
            yield left, right
            tokens, taken = ([], []), ([], [])
        # The side that is behind takes its next line.
        side = min((0, 1), key=lambda n: (len(tokens[n]), bool(taken[n]), -opened[n]))
        text, at = texts[side], places[side]
        if not 0 <= at < len(text.lines) or any(x != y for x, y in zip(*tokens, strict=False)):
            return
        places[side] += step
        if text.lines[at].strip():
            taken[side].append(at)
            tokens[side].extend(text.essence[0][at][::step])


class _Side:
    """The lines that are neither blank nor moved. Ranges in this file count only those."""

    def __init__(self, text: Text, moved: set[int]) -> None:
        self.text = text
        self.numbers = [at for at in text.solid if at not in moved]
        kept, opened = text.essence
        self.tokens = [text.tokens[at] for at in self.numbers]
        self.essence = [kept[at] for at in self.numbers]
        self.opened = [*(opened[at] for at in self.numbers), 0]

    def span(self, lines: range) -> range:
        return range(self.numbers[lines[0]], self.numbers[lines[-1]] + 1)

    def rename(self, rename: Rename, scope: set[int]) -> None:
        names = {mark + rename.old: mark + rename.new for mark in (b"", b'"', b"#")}
        for n, at in enumerate(self.numbers):
            if at in scope and rename.old in self.text.lines[at]:
                for table in (self.tokens, self.essence):
                    table[n] = [names.get(token, token) for token in table[n]]

    def flat(self, lines: range) -> list[bytes]:
        return [token for n in lines for token in self.essence[n]]

    def cuts(self, lines: range) -> dict[tuple[int, int], int]:
        """Where a line starts, by the tokens before it and the brackets of layout open there."""
        counts = accumulate((len(self.essence[n]) for n in lines), initial=0)
        return {(count, self.opened[n]): n for n, count in enumerate(counts, lines.start)}


def equal_runs(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[tuple[int, int, int]]:
    a = b = 0
    for hunk in [*hunks(old, new, by_indent=False), (len(old), 0, len(new), 0)]:
        yield a, b, hunk[0] - a
        a, b = hunk[1], hunk[3]


def _align(old: _Side, new: _Side) -> Iterator[_Pair]:
    """Between lines that each side has once, by lines or by tokens, whichever explains more."""
    left, right = ([b"\0".join(tokens) for tokens in side.tokens] for side in (old, new))
    counts = Counter(left + right)
    lines = [[side.text.lines[at] for at in side.numbers] for side in (old, new)]
    were, are = keyed(lines, (left, right))
    equal = [(a + n, b + n) for a, b, size in equal_runs(were, are) for n in range(size)]
    by_lines: list[_Pair] = []
    from_a = from_b = 0
    for a, b in [*equal, (len(left), len(right))]:
        pair = range(a, a + 1), range(b, b + 1)
        if a < len(left) and not (
            counts[left[a]] == 2 and old.opened[a] == new.opened[b] and NAME.search(left[a])
        ):
            by_lines.append(pair)
            continue
        by_tokens: list[_Pair] = []
        if len(by_lines) < min(a - from_a, b - from_b):
            by_tokens = [
                (x, y)
                for x, y in _by_tokens(old, new, (range(from_a, a), range(from_b, b)))
                # Not the same line in another function.
                if left[x.start] != right[y.start] or were[x.start] == are[y.start]
            ]
        yield from max(by_lines, by_tokens, key=lambda pairs: sum(len(p[0]) for p in pairs))
        if a < len(left):
            yield pair
        by_lines, from_a, from_b = [], a + 1, b + 1


def _by_tokens(old: _Side, new: _Side, within: _Pair) -> Iterator[_Pair]:
    old_cuts, new_cuts = old.cuts(within[0]), new.cuts(within[1])
    for a, b, size in equal_runs(old.flat(within[0]), new.flat(within[1])):
        shared = [
            (line, new_cuts[count - a + b, opened])
            for (count, opened), line in old_cuts.items()
            if a <= count <= a + size and (count - a + b, opened) in new_cuts
        ]
        yield from ((range(p[0], q[0]), range(p[1], q[1])) for p, q in pairwise(shared) if size)


def _gaps(old: _Side, new: _Side, pairs: list[_Pair]) -> Iterator[_Pair]:
    a = b = 0
    for left, right in [*pairs, (range(len(old.numbers), 0), range(len(new.numbers), 0))]:
        if a < left.start and b < right.start:
            yield range(a, left.start), range(b, right.start)
        a, b = left.stop, right.stop


def _substitutions(old: _Side, new: _Side, pairs: list[_Pair]) -> Iterator[Substitution]:
    for left, right in _gaps(old, new, pairs):
        were, are = old.flat(left), new.flat(right)
        old_lines = [old.numbers[n] for n in left for _ in old.essence[n]]
        new_lines = [new.numbers[n] for n in right for _ in new.essence[n]]
        # A diff would take `f(b, a)` for `f(a, b)` with an argument moved.
        is_in_place = [*map(_without_word, were)] == [*map(_without_word, are)]
        whole = [(0, len(were), 0, len(are))]
        for a, end, b, new_end in whole if is_in_place else hunks(were, are, by_indent=False):
            if [*map(_without_word, were[a:end])] != [*map(_without_word, are[b:new_end])]:
                continue
            for n, (was, now) in enumerate(zip(were[a:end], are[b:new_end], strict=True)):
                if was != now:
                    names, lines = (was.lstrip(b'"#'), now.lstrip(b'"#')), (a + n, b + n)
                    yield Substitution(
                        *names, old_lines[lines[0]], new_lines[lines[1]], names[0] == was
                    )


def _without_word(token: bytes) -> bytes:
    return NAME.sub(b"w", token)


def _edited(old: _Side, new: _Side, pairs: list[_Pair]) -> Iterator[_Pair]:
    """From each end of what is left, the lines that face a like one."""
    from rapidfuzz.fuzz import ratio

    for left, right in _gaps(old, new, pairs):
        for end in (0, -1):
            while left and right:
                a, b = old.numbers[left[end]], new.numbers[right[end]]
                line = old.text.lines[a].strip()
                rivals = (
                    new.text.lines[new.numbers[n]] for n in (right[-9:] if end else right[:9])
                )
                best = max(_ALIKE, *(ratio(line, rival.strip()) for rival in rivals))
                if ratio(line, new.text.lines[b].strip()) < best:
                    break
                yield range(a, a + 1), range(b, b + 1)
                left, right = (left[:-1], right[:-1]) if end else (left[1:], right[1:])

"""Which items differ between two lists of lines or words. For whole files, see `diffing`."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from typing import NamedTuple

from agent_time_machine.store.text.sliding import slide

_BINARY_PROBE = 8000  # as far as git looks
# An exact comparison keeps one bit for each pair of lines: 12 MB at this size.
_MAX_PAIRS = 100_000_000
_MAX_ANCHORINGS = 3


class Hunk(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def is_binary(data: bytes) -> bool:
    return data.find(0, 0, _BINARY_PROBE) >= 0


def split_lines(data: bytes) -> list[bytes]:
    """The lines with their ends. Only "\\n" ends one, as in git."""
    return BytesIO(data).readlines()


def hunks(old: Sequence[bytes], new: Sequence[bytes], *, by_indent: bool = True) -> list[Hunk]:
    """The changes from `old` to `new`, in order, with unchanged lines between any two.

    A change that could stand in several places goes where git's diff would show it; without
    `by_indent`, as far down as it can, as in git's merge.
    """
    removed, added = bytearray(b"\1" * len(old) + b"\0"), bytearray(b"\1" * len(new) + b"\0")
    for at_old, at_new, size in _common_runs(old, new, _MAX_ANCHORINGS):
        removed[at_old : at_old + size] = added[at_new : at_new + size] = bytes(size)
    slide(old, removed, added, by_indent)
    slide(new, added, removed, by_indent)
    found: list[Hunk] = []
    at_old = at_new = 0
    # Past both ends, a last mark stops each search.
    removed += b"\1"
    added += b"\1"
    while True:
        same = min(removed.find(1, at_old) - at_old, added.find(1, at_new) - at_new)
        at_old, at_new = at_old + same, at_new + same
        if at_old > len(old):
            return found
        hunk = Hunk(at_old, removed.find(0, at_old), at_new, added.find(0, at_new))
        found.append(hunk)
        at_old, at_new = hunk.old_end, hunk.new_end


def common_lines(old: Sequence[bytes], new: Sequence[bytes]) -> int:
    return sum(size for _, _, size in _common_runs(old, new, _MAX_ANCHORINGS))


def _longest(limit: int, same: Callable[[int, int], bool]) -> int:
    """The length of a common stretch, found by halving so that the comparing is done in C."""
    low, high = 0, limit
    while low < high:
        middle = (low + high + 1) // 2
        if same(low, middle):
            low = middle
        else:
            high = middle - 1
    return low


_Run = tuple[int, int, int]  # start in old, start in new, length


def _common_runs(old: Sequence[bytes], new: Sequence[bytes], anchorings: int) -> Iterator[_Run]:
    shorter = min(len(old), len(new))
    head = _longest(shorter, lambda low, high: old[low:high] == new[low:high])
    tail = _longest(
        shorter - head,
        lambda low, high: (
            old[len(old) - high : len(old) - low] == new[len(new) - high : len(new) - low]
        ),
    )
    yield 0, 0, head
    yield len(old) - tail, len(new) - tail, tail
    # A line that only one side has cannot match, and most changed lines are such.
    shared = set(old[head : len(old) - tail]).intersection(new[head : len(new) - tail])
    if not shared:
        return
    in_old = [at for at in range(head, len(old) - tail) if old[at] in shared]
    in_new = [at for at in range(head, len(new) - tail) if new[at] in shared]
    left, right = [old[at] for at in in_old], [new[at] for at in in_new]
    for at_left, at_right, size in _align(left, right, anchorings):
        while size:
            # A run breaks wherever a line was left out.
            step = _unbroken(in_new, at_right, _unbroken(in_old, at_left, size))
            yield in_old[at_left], in_new[at_right], step
            at_left, at_right, size = at_left + step, at_right + step, size - step


def _unbroken(numbers: list[int], start: int, limit: int) -> int:
    """How many of the rising numbers from `start` on are consecutive."""
    return _longest(limit, lambda _, high: numbers[start + high - 1] - numbers[start] == high - 1)


def _align(old: list[bytes], new: list[bytes], anchorings: int) -> Iterator[_Run]:
    if old == new:
        yield 0, 0, len(old)
    elif len(old) * len(new) <= _MAX_PAIRS:
        from rapidfuzz.distance import LCSseq

        # Numbered, because rapidfuzz would take two lines with one hash for the same.
        ids = {line: number for number, line in enumerate(dict.fromkeys(old))}
        edits = LCSseq.editops([ids[line] for line in old], [ids[line] for line in new])
        yield from ((block.a, block.b, block.size) for block in edits.as_matching_blocks())
    elif anchorings and (anchors := _anchors(old, new)):
        from_old = from_new = 0
        for at_old, at_new, size in [*anchors, (len(old), len(new), 0)]:
            if from_old < at_old and from_new < at_new:
                between = _common_runs(old[from_old:at_old], new[from_new:at_new], anchorings - 1)
                yield from ((from_old + a, from_new + b, length) for a, b, length in between)
            yield at_old, at_new, size
            from_old, from_new = at_old + size, at_new + size


def _anchors(old: list[bytes], new: list[bytes]) -> list[_Run]:
    """The longest series of lines that each side has once, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    candidates = [at for at, line in enumerate(old) if line in places]
    ends: list[int] = []
    lengths = []
    for at in candidates:
        place = places[old[at]]
        length = bisect_left(ends, place)
        ends[length : length + 1] = (place,)
        lengths.append(length)
    runs: list[_Run] = []
    wanted = len(ends) - 1
    for at, length in zip(reversed(candidates), reversed(lengths), strict=True):
        if length == wanted:
            wanted -= 1
            place = places[old[at]]
            joins = runs and runs[-1][:2] == (at + 1, place + 1)
            runs.append((at, place, runs.pop()[2] + 1 if joins else 1))
    return runs[::-1]

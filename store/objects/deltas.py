"""Git deltas, in time linear in their input.

dulwich's matcher is quick on a small edit, but slows sharply when a block is rewritten. Edits keep
most lines whole, so this one looks only for runs that start at a line.
"""

import itertools
from collections.abc import Callable, Iterator

_LONGEST_COPY, _LONGEST_INSERT = 0xFFFFFF, 0x7F
# A shorter run costs more to point at than to spell out.
_SHORTEST_RUN = 12
# A large file with so many lines that match nothing has been rewritten, not edited.
_MOST_MISSES = 20_000
_FIRST_STEP = 64


def make_delta(base: bytes, target: bytes) -> bytes | None:
    """What turns `base` into `target`, or None if that saves less than half."""
    delta = bytearray(_size(len(base)) + _size(len(target)))
    spelt, done = 0, 0
    for at, source, length in (*_runs(base, target), (len(target), 0, 0)):
        spelt += at - done
        if spelt * 2 > len(target):
            return None
        for start in range(done, at, _LONGEST_INSERT):
            piece = target[start : min(start + _LONGEST_INSERT, at)]
            delta += bytes([len(piece)]) + piece
        for start in range(0, length, _LONGEST_COPY):
            delta += _copy(source + start, min(length - start, _LONGEST_COPY))
        done = at + length
    return bytes(delta) if len(delta) * 2 < len(target) else None


def _runs(base: bytes, target: bytes) -> Iterator[tuple[int, int, int]]:
    """Stretches of the target that the base has: where in each, and how long."""
    at = _shared(base, 0, target, 0, min(len(base), len(target)))
    tail = _shared_end(base, target, min(len(base), len(target)) - at)
    end = len(target) - tail
    if at:
        yield 0, 0, at
    if end - at > _SHORTEST_RUN:
        lines = base[at : len(base) - tail].split(b"\n")
        starts = itertools.accumulate((len(line) + 1 for line in lines), initial=at)
        known = {line: start for line, start in zip(lines, starts, strict=False) if len(line) > 4}
        misses = 0
        while at < end and misses < _MOST_MISSES:
            stop = target.find(b"\n", at, end)
            stop = end if stop < 0 else stop
            source = known.get(target[at:stop])
            length = 0
            if source is not None:
                length = _shared(base, source, target, at, min(len(base) - source, end - at))
            if source is not None and length >= _SHORTEST_RUN:
                yield at, source, length
                at += length
            else:
                at, misses = stop + 1, misses + 1
    if tail:
        yield end, len(base) - tail, tail


def _shared(one: bytes, here: int, other: bytes, there: int, most: int) -> int:
    """How many bytes agree from these two places on."""
    view = memoryview(other)[there:]
    return _longest(lambda start, end: one.startswith(view[start:end], here + start), most)


def _shared_end(one: bytes, other: bytes, most: int) -> int:
    view, size = memoryview(other), len(other)
    return _longest(
        lambda start, end: one.endswith(view[size - end : size - start], 0, len(one) - start), most
    )


def _longest(agrees: Callable[[int, int], bool], most: int) -> int:
    """How far `agrees(start, end)` holds from 0 on, found by growing steps and then by halving."""
    low, high = 0, min(_FIRST_STEP, most)
    while agrees(low, high):
        if high == most:
            return most
        low, high = high, min(high * 4, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if agrees(low, middle) else (low, middle)
    return low


def _copy(offset: int, length: int) -> bytes:
    fields = offset.to_bytes(4, "little") + length.to_bytes(3, "little")
    present = sum(1 << place for place, byte in enumerate(fields) if byte)
    return bytes([0x80 | present]) + fields.replace(b"\0", b"")


def _size(number: int) -> bytes:
    spelt = bytearray()
    while number > 0x7F:
        spelt.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*spelt, number])

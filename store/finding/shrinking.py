"""The few parts of a change that matter, found by asking a slow question a few times."""

import itertools
from collections.abc import Callable, Iterator
from typing import TypeVar

_Part = TypeVar("_Part")

# It asks this often, or enough to pick this many parts out of a sweeping change.
_QUESTIONS, _PICKED = 14, 2


def fewest(parts: list[_Part], enough: Callable[[list[_Part]], bool]) -> list[_Part]:
    """A subset of `parts` for which `enough` still holds, as in delta debugging.

    `enough(parts)` must hold, and the likeliest parts come first. If only undoing `b` and `d`
    together makes a test pass, [a, b, c, d] gives [b, d]. The number of calls to `enough` is
    limited, so the result may not be minimal.
    """
    most = max(_QUESTIONS, _PICKED * (len(parts).bit_length() + 1))
    return [parts, *itertools.islice(_fewer(parts, enough), most)][-1]


def _fewer(parts: list[_Part], enough: Callable[[list[_Part]], bool]) -> Iterator[list[_Part]]:
    """After each question, the fewest that are known to be enough."""
    needed: list[_Part] = []
    while parts:
        low, high = 0, len(parts)
        if needed:
            if enough(needed):
                yield needed
                return
            yield parts + needed
        while high - low > 1:
            middle = (low + high) // 2 if low or needed else 1
            low, high = (low, middle) if enough(parts[:middle] + needed) else (middle, high)
            yield parts[:high] + needed
        # The last of the shortest stretch that is enough is needed, and nothing after it.
        *parts, last = parts[:high]
        needed.insert(0, last)

"""Keeps a result small enough that every client hands it to the model whole."""

import copy
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

Result = TypeVar("Result", bound=Mapping[str, Any])

# For the text and the structured content together, since some clients show both.
BUDGET = 30_000
# What no client needs to pass: a message to us, and a resource, which comes whole.
LONGEST_MESSAGE, LARGEST_RESOURCE = 16 << 20, 64 << 20
_ENVELOPE = 600
_SMALLEST_PAGE = 1_000
_SHORTEST_CUT = 200
_CUT = "This reply was cut to fit. The counts are complete; ask about fewer paths to see the rest."


def size(result: Mapping[str, Any], text: str) -> int:
    # Python's spacing and escapes are the roomiest in which a client is likely to spell it.
    return len(json.dumps(result)) + len(json.dumps(text)) + _ENVELOPE


def page(fetch: Callable[[int], Result], render: Callable[[Result], str], budget: int) -> Result:
    """Asks for smaller pages until one fits, so that its cursor skips nothing."""
    max_chars = budget * 2 // 5
    while True:
        result = fetch(max_chars)
        if max_chars <= _SMALLEST_PAGE or size(result, render(result)) <= budget:
            return result
        max_chars //= 2


def fit(result: Result, render: Callable[[Result], str], budget: int) -> tuple[Result, str]:
    """The result and its text, with the bulkiest lists and strings cut if they must be."""
    text = render(result)
    if (taken := size(result, text)) <= budget:
        return result, text
    cut: dict[str, Any] = copy.deepcopy(dict(result))
    if "warnings" in cut:
        cut["warnings"].insert(0, _CUT)
    while taken > budget and (parts := list(_cuttable(cut, paged="next_cursor" in cut))):
        holder, key = max(parts, key=lambda part: len(json.dumps(part[0][part[1]])))
        value = holder[key]
        kept = value[: int(len(value) * (0.9 if taken < 2 * budget else 0.5))]
        holder[key] = kept + "…" if isinstance(kept, str) else kept
        text = render(cast(Result, cut))
        taken = size(cut, text)
    return cast(Result, cut), text


def _cuttable(holder: Any, *, paged: bool = False) -> Iterator[tuple[Any, Any]]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        # What a page lists and its patch stay whole: the cursor has moved past them.
        whole = paged and key in ("snapshots", "prompts", "matches", "patch", "next_cursor")
        if isinstance(value, str):
            if len(value) > _SHORTEST_CUT and not whole:
                yield holder, key
        elif isinstance(value, list) and len(value) > 1 and not whole:
            yield holder, key
        elif isinstance(value, list | dict):
            yield from _cuttable(value)

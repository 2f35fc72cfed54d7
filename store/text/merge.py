"""Three-way merging of text."""

from collections.abc import Callable, Iterator, Sequence

from agent_time_machine.store.text.diffing import Span, changed_spans
from agent_time_machine.store.text.lines import is_binary

# Given the base's text and both sides' where they disagree: what to put there, if anything will do.
Settle = Callable[[bytes, bytes, bytes], bytes | None]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`base` with the changes of both sides, or None if they cannot be combined.

    As in git, changes that overlap or touch conflict unless they are the same. Binary data
    merges only where there is nothing to combine.
    """
    if ours == theirs or theirs == base:
        return ours
    if ours == base:
        return theirs
    if any(map(is_binary, (base, ours, theirs))):
        return None
    spans = [changed_spans(base, side, by_indent=False) for side in (ours, theirs)]
    pieces = join(base, (ours, theirs), spans, touching=True)
    return None if pieces is None else b"".join(pieces)


def join(
    base: bytes,
    sides: Sequence[bytes],
    spans: Sequence[Sequence[Span]],
    settle: Settle = lambda *_: None,
    *,
    touching: bool = False,
) -> list[bytes] | None:
    """The pieces of `base` with each side's `spans` applied. None if a dispute is not settled.

    Changes that overlap are in dispute, as are two insertions at one place. With `touching`, so
    are changes with nothing between them.
    """
    pieces, done = [], 0
    for start, end, texts in _stretches(base, sides, spans, touching):
        text = texts[0] if texts[0] == texts[-1] else settle(base[start:end], *texts)
        if text is None:
            return None
        pieces += [base[done:start], text]
        done = end
    return [*filter(None, [*pieces, base[done:]])]


def _stretches(
    base: bytes, sides: Sequence[bytes], spans: Sequence[Sequence[Span]], touching: bool
) -> Iterator[tuple[int, int, list[bytes]]]:
    """Each range of `base` that changed, with its text in each side that changed it."""
    changes = sorted((span, side) for side in (0, 1) for span in spans[side])
    at = 0
    while at < len(changes):
        start, end = changes[at][0][:2]
        group: tuple[list[Span], list[Span]] = [], []
        while at < len(changes):
            span, side = changes[at]
            if any(group) and span.old_start >= end + touching and span.old_end != start:
                break
            group[side].append(span)
            at, end = at + 1, max(end, span.old_end)
        texts = [
            base[start : own[0].old_start]
            + text[own[0].new_start : own[-1].new_end]
            + base[own[-1].old_end : end]
            for text, own in zip(sides, group, strict=True)
            if own
        ]
        yield start, end, texts

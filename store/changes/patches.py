"""A hunk on its way through history: where it is in one version of a file, and its state."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from agent_time_machine.store.text.diffing import Span


class ConflictKind(StrEnum):
    EDITED = "edited"  # Later work changed these lines, or built on them.
    DELETED = "deleted"  # The file is no longer there.
    MOVED = "moved"  # The lines or the file went elsewhere, and cannot be followed whole.
    RENAMED = "renamed"  # The text that would come back has a name that was replaced since.
    OCCUPIED = "occupied"  # Something else is at the path.
    SYNTAX = "syntax"  # The file parses, and would not.
    PRIVATE = "private"  # The text that would come back is private, and this file is not its own.
    ADOPTED = "adopted"  # A person has moved the file that would be deleted, so they may want it.


class Patch(NamedTuple):
    """Replaces `base`, which should be at `start:end`, by `wanted`."""

    # More than one if later work ran their lines together.
    ids: tuple[str, ...]
    start: int
    end: int
    base: bytes
    wanted: bytes
    conflict: ConflictKind | None = None
    caused_by: str | None = None
    # Somebody applied it. Its two texts are then swapped, to notice if that is taken back.
    is_gone: bool = False
    # It took more than counting lines to place it.
    is_adapted: bool = False
    # The step that took its lines elsewhere, without their neighbours.
    moved_by: str | None = None

    def applied_by(self, step: str | None) -> Patch:
        return self._replace(
            base=self.wanted,
            wanted=self.base,
            conflict=None,
            caused_by=None if self.is_gone else step,
            is_gone=not self.is_gone,
        )


BY_PLACE = attrgetter("start", "end")


def apply(data: bytes, patches: Iterable[Patch]) -> bytes:
    view, done = memoryview(data), 0
    pieces: list[bytes | memoryview] = []
    for patch in sorted(patches, key=BY_PLACE):
        pieces += [view[done : patch.start], patch.wanted]
        done = patch.end
    return b"".join([*pieces, view[done:]])


def touching(spans: Sequence[Span], start: int, end: int) -> Sequence[Span]:
    first = bisect_left(spans, start, key=attrgetter("old_end"))
    return spans[first : bisect_right(spans, end, key=attrgetter("old_start"))]


def overlapping(spans: Sequence[Span], patch: Patch) -> list[Span]:
    """An insertion at the edge of the other counts, since their order is open."""
    start, end = patch.start, patch.end
    return [
        span
        for span in touching(spans, start, end)
        if start == end or span[0] == span[1] or (span.old_start < end and span.old_end > start)
    ]


def shifted(patch: Patch, spans: Sequence[Span]) -> Patch:
    """The same place after `spans`, each of which is inside the patch or outside it."""
    near = touching(spans, patch.start, patch.end)
    if inside := [span for span in near if patch.start <= span[0] and span[1] <= patch.end]:
        start = inside[0].new_start - inside[0].old_start + patch.start
        end = inside[-1].new_end - inside[-1].old_end + patch.end
    else:
        above = bisect_right(spans, patch.start, key=attrgetter("old_end"))
        shift = spans[above - 1].new_end - spans[above - 1].old_end if above else 0
        start, end = patch.start + shift, patch.end + shift
    return Patch(patch.ids, start, end, *patch[3:])


def widened(
    patches: Iterable[Patch], data: bytes, extent: Callable[[Patch], tuple[int, int]]
) -> Iterator[tuple[Patch, list[Patch]]]:
    """Each grown to its extent in `data`. Those that then overlap are joined, and listed."""
    groups: list[tuple[int, int, list[Patch]]] = []
    for (start, end), patch in sorted(((extent(p), p) for p in patches), key=lambda e: e[0]):
        if groups and (start < groups[-1][1] or (start, end) == groups[-1][:2]):
            start, last, parts = groups.pop()
            groups.append((start, max(end, last), [*parts, patch]))
        else:
            groups.append((start, end, [patch]))
    for start, end, parts in groups:
        inner = [p._replace(start=p.start - start, end=p.end - start) for p in parts]
        joined = parts[0]._replace(
            ids=tuple(id for part in parts for id in part.ids),
            start=start,
            end=end,
            base=apply(data[start:end], (p._replace(wanted=p.base) for p in inner)),
            wanted=apply(data[start:end], inner),
        )
        yield joined, parts

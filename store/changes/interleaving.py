"""Puts a hunk into a version that lacks the lines around it, or has others there, line by line.

An undo refuses a hunk that borders on later work, which may have built on it. A rebase need not:
of two functions that were appended in turn, the second needs nothing of the first. Where both
sides have new lines at one place, a later version that has them all says in which order they go.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.deltas import Hunk
from agent_time_machine.store.changes.patches import Patch, touching
from agent_time_machine.store.changes.presence import followed, solid_lines
from agent_time_machine.store.changes.tokens import width
from agent_time_machine.store.text.diffing import Span, line_end


class Interleaving:
    def __init__(self, onto: Oid, later: Oid, blobs: Blobs) -> None:
        self._onto, self._later, self._blobs = onto, later, blobs
        self._data = blobs.data(onto)

    def has_rival(self, hunk: Hunk) -> bool:
        """Whether `onto` has lines of its own just where the hunk adds some."""
        return bool(hunk.added) and any(c < d for _, _, c, d in self._near(hunk))

    def is_misaligned(self, version: Oid) -> bool:
        """Whether the diff took two of the later version's lines for one, as of like functions."""
        return any(
            (own := {*self._positions(version, a, b).values()})
            and (others := {*self._positions(self._onto, c, d).values()})
            and own.isdisjoint(others)
            for a, b, c, d in self._blobs.spans(version, self._onto)
        )

    def patches(self, hunk: Hunk) -> list[Patch] | None:
        """None if it removes a line that `onto` lacks, or adds to the body of such a line."""
        hunk = self._slid(hunk)
        (start, end), own = _extent(hunk), self._blobs.data(hunk.file.before)
        spans, near = self._blobs.spans(hunk.file.before, self._onto), self._near(hunk)
        depth = next((width(line) for line in hunk.added.splitlines() if line.strip()), 0)
        for a, b, c, d in near:
            is_in_body = _margin(self._data[c:d]) != _margin(own[a:start]) < depth
            if is_in_body or max(a, start) < min(b, end):
                return None
        patches, at = [], start
        while at < end:
            size, there = line_end(own, at) - at, _place(at, spans)
            patches.append(Patch((hunk.id,), there, there + size, b"", b""))
            at += size
        home = _place(start, spans)
        region = min([home, *(span.new_start for span in near)]), _place(end, spans)
        region = region[0], max([region[1], *(span.new_end for span in near)])
        added = hunk.file.after, hunk.offset, hunk.offset + len(hunk.added)
        return [*patches, *self._inserted((hunk.id,), *added, region, home)]

    def taking(self, version: Oid, span: Span) -> Iterator[Patch]:
        """Makes one place as it is in `version`, but keeps the lines that the later one has too."""
        a, b, c, d = span
        staying = [*self._positions(self._onto, c, d)]
        if not staying:
            yield Patch((), c, d, b"", self._blobs.data(version)[a:b])
            return
        for at, line in solid_lines(self._data[c:d], c).items():
            if at not in staying:
                yield Patch((), at, at + len(line), b"", b"")
        yield from self._inserted((), version, a, b, (c, d), c)

    def _inserted(
        self,
        ids: tuple[str, ...],
        version: Oid,
        start: int,
        end: int,
        region: tuple[int, int],
        home: int,
    ) -> Iterator[Patch]:
        """Lines of `version`, among those of `region`. With nothing to go by, they go `home`."""
        text, there = self._blobs.data(version), self._positions(self._onto, *region)
        own = self._positions(version, start, end) if there else {}
        taken = set(own.values())
        others = {at: p for at, p in there.items() if p not in taken}
        # Where each run of lines starts, and how many of the others stand above it.
        runs: dict[int, int] = {}
        for at, position in own.items() if others else ():
            runs.setdefault(sum(other < position for other in others.values()), at)
        cuts, offsets = [start, *[*runs.values()][1:], end], [*others]
        for above, first, last in zip(runs or [None], cuts, cuts[1:], strict=False):
            if first == last:
                continue
            if above is None:
                at = home
            elif above in (0, len(offsets)):
                at = region[above > 0]
            elif text[first : line_end(text, first)].strip():
                at = offsets[above]
            else:
                at = line_end(self._data, offsets[above - 1])
            ending = b"\r\n" if b"\r\n" in text else b"\n"
            lead = b"" if self._data[at - 1 : at] in b"\n" else ending
            trail = b"" if text[last - 1] == ord("\n") or at >= region[1] else ending
            yield Patch(ids, at, at, b"", lead + text[first:last] + trail)

    def _positions(self, version: Oid, start: int, end: int) -> dict[int, int]:
        """For the lines that the later version has too: their offsets here, and there."""
        if self._later is None or self._blobs.is_unit(self._later):
            return {}
        lines = solid_lines(self._blobs.data(version)[start:end], start)
        moved = followed({at: at for at in lines}, self._blobs.spans(version, self._later))
        return {here: there for there, here in moved.items()}

    def _slid(self, hunk: Hunk) -> Hunk:
        """To the edge of the lines that `onto` lacks, where that gives the same text.

        A diff may show a new function from its name on, with the blank lines of the next one.
        """
        own, at, added = self._blobs.data(hunk.file.before), hunk.old_offset, hunk.added
        for a, b, _, _ in () if hunk.removed else self._near(hunk):
            for edge in (a, b) if a < at < b else ():
                text = own[a:at] + added + own[at:b]
                new = text[edge - a :][: len(added)]
                if own[a:edge] + new + own[edge:b] == text and new.endswith(b"\n"):
                    return hunk._replace(added=new, old_offset=edge, offset=hunk.offset + edge - at)
        return hunk

    def _near(self, hunk: Hunk) -> Sequence[Span]:
        return touching(self._blobs.spans(hunk.file.before, self._onto), *_extent(hunk))


def _extent(hunk: Hunk) -> tuple[int, int]:
    return hunk.old_offset, hunk.old_offset + len(hunk.removed)


def _place(offset: int, spans: Sequence[Span]) -> int:
    """After all that stands for the lines above it."""
    last = next((span for span in reversed(spans) if span.old_start <= offset), None)
    if last and last.old_start == offset < last.old_end:
        return last.new_start
    return last.new_end + max(offset - last.old_end, 0) if last else offset


def _margin(text: bytes) -> float:
    return min((width(line) for line in text.splitlines() if line.strip()), default=math.inf)

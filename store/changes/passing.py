"""A short cut for a sum: others' edits that leave the chosen work as it is.

To carry all of that work across each save would cost its size each time. So the edit is made,
just as it was, in the file as it would be without the work. Whatever is in doubt gives None.
"""

from __future__ import annotations

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.carrying import carry
from agent_time_machine.store.changes.deltas import delta
from agent_time_machine.store.changes.identity import after_rewrite
from agent_time_machine.store.changes.lineage import Leg, Lineage, Step
from agent_time_machine.store.changes.moves import FileChange, changed_lines, moved_blocks
from agent_time_machine.store.changes.renames import replaced_words
from agent_time_machine.store.changes.resolving import resolve
from agent_time_machine.store.text.diffing import Span, line_end, line_start, with_neighbours

# By path: the file as it would be without the chosen steps, and as it is.
_Sides = dict[bytes, tuple[Oid, Oid]]
# How many lines an excerpt may reach beyond an edit's neighbours.
_REACH = 30


class Passing:
    """With `by_excerpts`, an edit right beside the work is judged by the lines round it."""

    def __init__(self, blobs: Blobs, *, by_excerpts: bool) -> None:
        self._blobs, self._by_excerpts = blobs, by_excerpts
        # The files for which that was done. No excerpt shows whether its file still parses.
        self.excerpted: set[bytes] = set()

    def past(self, files: _Sides, lineage: Lineage) -> _Sides | None:
        """The files that the lineage changes, as they are after it."""
        onward: _Sides = {}
        for at, step in enumerate(lineage.steps):
            for path in step.changes.keys() & files.keys():
                (without, before), after = onward.get(path, files[path]), step.changes[path][1]
                sides = without, before, after
                if not all(sides) or not self._blobs.has_tokens(*sides):
                    return None
                if after_rewrite(path, step.changes, step.clues, self._blobs) != (path, False):
                    return None
                leg = Leg(at, at, FileChange(path, path, before, after))
                if (data := self._repeated(leg, lineage, self._blobs.data(without))) is None:
                    return None
                onward[path] = self._blobs.keep(data), after
        return onward

    def _repeated(self, leg: Leg, lineage: Lineage, without: bytes) -> bytes | None:
        blobs, (_, path, before, after) = self._blobs, leg.change
        old, new, spans = blobs.data(before), blobs.data(after), blobs.spans(before, after)
        for span in spans:
            a, b, c, d = span
            if replaced_words([(old[a:b], new[c:d])]):
                return None
            start, end = with_neighbours(old, a, b)
            was, now = old[start:end], old[start:a] + new[c:d] + old[b:end]
            # At the edge of a file, no neighbour shows that nothing comes back there.
            if start > 0 and end < len(old) and _place(was, old, without) is not None:
                without = without.replace(was, now)
                continue
            excerpt = _excerpt(old, without, start, end) if self._by_excerpts else None
            if excerpt is None or _moves_lines(leg, lineage):
                return None
            start, end, first, last = excerpt
            if any(s != span and s.old_start <= end and start <= s.old_end for s in spans):
                return None
            was, now = old[start:end], old[start:a] + new[c:d] + old[b:end]
            if (merged := _merged(path, without[first:last], was, now)) is None:
                return None
            without = without[:first] + merged + without[last:]
            self.excerpted.add(path)
        return without


def _place(lines: bytes, old: bytes, without: bytes) -> int | None:
    """Where `without` has these lines, if each version has them once."""
    at = without.find(lines)
    is_found = old.count(lines) == without.count(lines) == 1 and without[at - 1 : at] in b"\n"
    return at if is_found else None


def _excerpt(old: bytes, without: bytes, start: int, end: int) -> Span | None:
    """The range, widened to a line on each side that both versions have once, in both."""
    first = last = None
    for _ in range(_REACH):
        if first is None:
            below, start = start, line_start(old, start)
            first = _place(old[start:below], old, without) if start else 0
        if last is None:
            above, end = end, line_end(old, end)
            if end == len(old):
                last = len(without)
            elif (at := _place(old[above:end], old, without)) is not None:
                last = at + end - above
    return None if first is None or last is None or last <= first else Span(start, end, first, last)


def _moves_lines(leg: Leg, lineage: Lineage) -> bool:
    """The work may have to go along with them, to a place that the excerpt does not hold."""
    removed = changed_lines(leg.change, lineage.blobs, added=False)
    return bool(moved_blocks(leg.change, [*lineage.arrivals(leg, set(removed))], lineage.blobs))


def _merged(path: bytes, without: bytes, before: bytes, after: bytes) -> bytes | None:
    """The undo from `before` to `without`, carried to `after`, if the edit comes through as is."""
    blobs = Blobs(lambda _: b"")
    bare, old, new = map(blobs.keep, (without, before, after))
    undo = delta({path: old}, {path: bare}, blobs)
    carried = carry(undo, Lineage([Step(None, {path: (old, new)})], blobs))
    if carried.conflicts or carried.gone:
        return None
    merged = resolve(carried, blobs).files.get(path, new)
    is_same = [*blobs.edits(bare, merged).values()] == [*blobs.edits(old, new).values()]
    return blobs.data(merged) if is_same else None

"""Files that were renamed and blocks that were moved. Nothing else looks for either."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.tokens import NAME, Syntax, letters
from agent_time_machine.store.model import paths
from agent_time_machine.store.text.lines import split_lines
from agent_time_machine.store.text.sections import depth_of

# For each path that changed, its content before and after.
Changes = Mapping[bytes, tuple[Oid, Oid]]
# As in git: a file that keeps half of its content was renamed, and a block needs 20 letters.
LEAST_LIKENESS = 0.5
_LEAST_LETTERS = 20
_MOST_COMPARED = 2500
_NO_LETTER = re.compile(rb"[^A-Za-z0-9\x80-\xff]")


class FileChange(NamedTuple):
    old_path: bytes
    path: bytes
    before: Oid
    after: Oid


class Move(NamedTuple):
    """`size` lines, from `start` in the source's old version to `to` in the target's new one."""

    source: FileChange
    start: int
    target: FileChange
    to: int
    size: int


def file_changes(changes: Changes, blobs: Blobs) -> list[FileChange]:
    """By path, with the two names of a renamed file as one change."""
    went = {path: old for path, (old, new) in changes.items() if old and not new}
    came = {path: new for path, (old, new) in changes.items() if new and not old}
    sources = dict(_renames(went, came, blobs)) if went and came else {}
    left = set(sources.values())
    return [
        FileChange(sources.get(path, path), path, changes[sources.get(path, path)][0], new)
        for path, (old, new) in sorted(changes.items())
        if old != new and path not in left
    ]


def _renames(
    went: dict[bytes, bytes], came: dict[bytes, bytes], blobs: Blobs
) -> Iterator[tuple[bytes, bytes]]:
    # Copies of one content pair by their own names first. Empty files pair by nothing else.
    for named in (True, False):
        sources: dict[tuple[bytes, bytes], list[bytes]] = {}
        for path, oid in sorted(went.items(), reverse=True):
            sources.setdefault((oid, paths.split(path)[1] * named), []).append(path)
        for path, oid in sorted(came.items()):
            same = sources.get((oid, paths.split(path)[1] * named))
            if same and (named or not blobs.is_empty(oid)):
                yield path, same[-1]
                del came[path], went[same.pop()]
    if len(came) * len(went) <= _MOST_COMPARED:
        pairs = [(path, source) for path in came for source in went]
    else:
        by_name = {paths.split(path)[1]: path for path in went}
        pairs = [
            (path, by_name[name]) for path in came if (name := paths.split(path)[1]) in by_name
        ]
    lines = {
        oid: _lines(oid, blobs)
        for oid in {oid for path, source in pairs for oid in (came[path], went[source])}
    }
    rated = [(_likeness(lines[came[new]], lines[went[old]]), new, old) for new, old in pairs]
    for share, path, source in sorted(rated, reverse=True):
        if share >= LEAST_LIKENESS and path in came and source in went:
            yield path, source
            del came[path], went[source]


def likeness(one: Oid, other: Oid, blobs: Blobs) -> float:
    """The share of the larger one's content that both have."""
    return _likeness(_lines(one, blobs), _lines(other, blobs))


def _lines(oid: Oid, blobs: Blobs) -> Counter[bytes]:
    return Counter(() if blobs.is_unit(oid) else map(_spelling, split_lines(blobs.data(oid))))


def _spelling(line: bytes) -> bytes:
    """The same after a formatter has changed its quotes, spaces and semicolons."""
    return _NO_LETTER.sub(b"", line) or line.strip()


def _likeness(one: Counter[bytes], other: Counter[bytes]) -> float:
    shared, *sizes = (
        sum(len(line) * times for line, times in lines.items())
        for lines in (one & other, one, other)
    )
    return shared / (max(sizes) or 1)


def changed_lines(change: FileChange, blobs: Blobs, *, added: bool) -> dict[bytes, list[int]]:
    """The lines with a word that it removed or added, stripped, and the spans that hold each."""
    found: dict[bytes, list[int]] = {}
    if blobs.has_tokens(change.before, change.after):
        data = blobs.data(change.after if added else change.before)
        for number, span in enumerate(blobs.spans(change.before, change.after)):
            for line in split_lines(data[slice(*(span[2:] if added else span[:2]))]):
                if NAME.search(line):
                    found.setdefault(_bare(line), []).append(number)
    return found


def moved_blocks(source: FileChange, targets: Sequence[FileChange], blobs: Blobs) -> list[Move]:
    moves = list(equal_blocks(source, targets, blobs))
    lines = blobs.text(source.path, source.before).lines if moves else []
    blocks = ((move, lines[move.start : move.start + move.size]) for move in moves)
    return [move for move, block in blocks if is_block(block, source, move.target, blobs)]


def is_block(lines: list[bytes], source: FileChange, target: FileChange, blobs: Blobs) -> bool:
    """One line, such as an import, may well leave one file as it comes to another.

    Within a file, a short line has moved if each version has it just once, as after sorting.
    """
    block = [line for line in lines if letters(line)]
    if sum(len(letters(line)) for line in block) >= _LEAST_LETTERS:
        return len(block) > 1 or target == source
    versions = (blobs.text(source.path, oid).lines for oid in (source.before, source.after))
    return target == source and all(each.count(one) == 1 for each in versions for one in block)


def equal_blocks(source: FileChange, targets: Sequence[FileChange], blobs: Blobs) -> Iterator[Move]:
    """Each grows from a line that left one place and arrived in one other."""
    left = changed_lines(source, blobs, added=False)
    arrived: dict[bytes, list[tuple[FileChange, int]]] = {}
    stayed = letters(b"".join(changed_lines(source, blobs, added=True)))
    for target in targets if left else ():
        # A line that was only formatted, here or in a look-alike there, has not moved.
        formatted = stayed + letters(b"".join(changed_lines(target, blobs, added=False)))
        for line, spans in changed_lines(target, blobs, added=True).items():
            if len(left.get(line, ())) == 1 and (
                target == source or letters(line) not in formatted
            ):
                arrived.setdefault(line, []).extend((target, span) for span in spans)
    seeds = {
        line: places[0][0]
        for line, places in arrived.items()
        if len(places) == 1 and places[0] != (source, left[line][0])
    }
    if not seeds:
        return
    old = _Side(source, blobs, added=False)
    sides = {target: _Side(target, blobs, added=True) for target in set(seeds.values())}
    floor = 0
    for line in sorted(seeds, key=old.places.__getitem__):
        new = sides[seeds[line]]
        if old.places[line] >= floor:
            start, to, size = _grow(old, old.places[line], new, new.places[line], floor)
            yield Move(source, start, seeds[line], to, size)
            floor = start + size


def _bare(line: bytes) -> bytes:
    return line.removeprefix(BOM_UTF8).strip()


class _Side:
    def __init__(self, change: FileChange, blobs: Blobs, *, added: bool) -> None:
        text = blobs.text(change.path, change.after if added else change.before)
        self.lines, self.bare = text.lines, [*map(_bare, text.lines)]
        numbers = {offset: at for at, offset in enumerate(text.offsets)}
        edges = [s[2:] if added else s[:2] for s in blobs.spans(change.before, change.after)]
        self.changed = {at for start, end in edges for at in range(numbers[start], numbers[end])}
        self.places = {self.bare[at]: at for at in self.changed}
        # Between two changes, lines that all stand elsewhere too may be paired with the wrong copy.
        counts = Counter(self.bare)
        for upper, lower in pairwise(edges):
            between = range(numbers[upper[1]], numbers[lower[0]])
            if all(counts[self.bare[at]] > 1 for at in between):
                self.changed.update(between)
        self._has_headings = text.syntax in (Syntax.PROSE, Syntax.LINES)

    def depth(self, at: int) -> float:
        return depth_of(self.lines[at], has_headings=self._has_headings)


def _grow(old: _Side, start: int, new: _Side, to: int, floor: int) -> tuple[int, int, int]:
    """A function takes its body along, even if the diff paired that with a look-alike's."""
    shift = to - start

    def is_equal(at: int) -> bool:
        inside = floor <= at < len(old.bare) and 0 <= at + shift < len(new.bare)
        return inside and old.bare[at] == new.bare[at + shift]

    def is_changed(at: int) -> bool:
        return at in old.changed and at + shift in new.changed

    end = at = start + 1
    depth = old.depth(start)
    while is_equal(start - 1) and (is_changed(start - 1) or old.bare[start - 1][:1] == b"@"):
        start -= 1
    while is_equal(at):
        if old.bare[at]:
            if old.depth(at) <= depth and not is_changed(at):
                break
            depth, end = min(depth, old.depth(at)), at + 1
        at += 1
    return start, start + shift, end - start

"""The step that wrote each line, found by following the lines backwards."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from agent_time_machine.store.changes.blobs import Oid
from agent_time_machine.store.changes.correspondence import correspondence, equal_runs
from agent_time_machine.store.changes.deltas import delta
from agent_time_machine.store.changes.lineage import Leg, Lineage
from agent_time_machine.store.changes.moves import FileChange
from agent_time_machine.store.changes.names import defined_names
from agent_time_machine.store.changes.renames import replaced_words
from agent_time_machine.store.changes.tokens import NAME, letters
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.text.lines import Hunk, split_lines

# How many changes to a file may lie between an undo and its redo.
_LONGEST_DETOUR = 20


class Origin(NamedTuple):
    # None if the line is older than the lineage, or its step has no id.
    step: str | None
    # Where that step left it, from 1.
    path: bytes
    line: int
    # Its hunk in that step's delta.
    hunk: str | None = None


class Written(NamedTuple):
    """Lines that one step wrote. With no `change`, they are older than the lineage."""

    step: str | None
    path: bytes
    change: FileChange | None
    # For each line of today, where the step left it. Both count from 1.
    lines: dict[int, int]


# For each line of the version that the walk has reached, the lines of today that it became.
_Lines = list[tuple[int, ...]]
# A version, and the step from which to go on looking.
_Place = tuple[int, bytes, Oid]
# A quick look at some steps, by id. False if none of them removed any of these stripped lines.
MayRemove = Callable[[list[str | None], set[bytes]], bool]


def blame(path: bytes, oid: Oid, lines: Iterable[int], back: Lineage) -> dict[int, Origin]:
    """For these lines of today's file, from 1. The lineage runs backwards from today."""
    origins: dict[int, Origin] = {}
    for step, there, change, written in writers(path, oid, lines, back):
        sides = ({change.old_path: change.before}, {there: change.after}) if change else ({}, {})
        hunks = delta(*sides, back.blobs).hunks
        for number, line in written.items():
            hunk = next((h.id for h in reversed(hunks) if h.added and h.line <= line), None)
            origins[number] = Origin(step, there, line, hunk)
    return origins


def writers(
    path: bytes,
    oid: Oid,
    lines: Iterable[int],
    back: Lineage,
    may_remove: MayRemove = lambda *_: True,
) -> Iterator[Written]:
    """As `blame`, a step at a time and without naming hunks."""
    walk = _Walk(back, may_remove)
    for number in lines:
        walk.send((0, path, oid), number - 1, (number,))
    while walk.waiting:
        yield from walk.step_back()


class _Walk:
    def __init__(self, back: Lineage, may_remove: MayRemove) -> None:
        self._back, self._blobs, self._may_remove = back, back.blobs, may_remove
        self.waiting: dict[_Place, _Lines] = {}
        # A block whose old copy went later sends its lines on to that step, but only once.
        self._sent_on: set[tuple[int, bytes, int]] = set()
        self._edits = lru_cache(2 * _LONGEST_DETOUR)(back.blobs.edits)

    def send(self, place: _Place, line: int, today: tuple[int, ...]) -> None:
        lines = self.waiting.setdefault(place, [])
        lines += [()] * (line + 1 - len(lines))
        lines[line] += today

    def step_back(self) -> Iterator[Written]:
        """Takes the lines that are nearest to today across one more step."""
        start, path, oid = place = min(self.waiting, key=lambda place: place[0])
        lines = self.waiting.pop(place)
        if (leg := self._back.next_leg(path, oid, start)) is None:
            yield Written(None, path, None, _numbered(enumerate(lines)))
            return
        _, old_path, _, older = leg.change
        changed: dict[int, Hunk] = {}
        pending: dict[int, tuple[int, ...]] = {}
        for hunk in reversed(self._edits(older, oid)):
            for at, today in enumerate(lines[hunk.new_start : hunk.new_end], hunk.new_start):
                if today:
                    changed[at], pending[at] = hunk, today
            lines[hunk.new_start : hunk.new_end] = [()] * (hunk.old_end - hunk.old_start)
        if (place := (leg.until + 1, old_path, older)) in self.waiting:
            for at, today in enumerate(lines):
                self.send(place, at, today)
        elif any(lines):
            self.waiting[place] = lines
        # Damage to some other version only ends the search for an earlier writer.
        with suppress(Damaged):
            for until, change, line, at in self._sources(leg, changed):
                if until >= leg.at or (leg.at, path, at) not in self._sent_on:
                    self._sent_on.update([(leg.at, path, at)] * (until < leg.at))
                    self.send((until + 1, change.path, change.after), line, pending.pop(at))
        if pending:
            change = FileChange(old_path, path, older, oid)
            yield Written(self._back.steps[leg.at].id, path, change, _numbered(pending.items()))

    def _sources(
        self, leg: Leg, changed: dict[int, Hunk]
    ) -> Iterator[tuple[int, FileChange, int, int]]:
        """For changed lines that are older: the step to go on after, the change, and both lines."""
        blobs, change = self._blobs, leg.change
        if not changed:
            return
        edits, hunks = self._edits(change.after, change.before), set(changed.values())
        texts = {hunk: split_lines(edits[hunk][1]) for hunk in hunks}
        targets = {change: leg.until}
        # One line alone is no block, so the steps round about need not be read for it.
        if any(hunk.new_end - hunk.new_start > 1 for hunk in hunks):
            wanted = {texts[hunk][at - hunk.new_start].strip() for at, hunk in changed.items()}
            near = (self._back.steps[at] for at in self._back.around(leg.at))
            ids = [step.id for step in near if step.id or step.changes]
            if self._may_remove(ids, set(filter(NAME.search, wanted))):
                targets = self._back.arrivals(leg, wanted)
        matches = {}
        may_be_older = len(targets) > 1 or not _is_all_new(
            leg.change.path, [e[::-1] for e in edits.values()]
        )
        if may_be_older and blobs.has_tokens(change.before, change.after):
            matches = correspondence(change, list(targets), blobs).matches
        solids = blobs.text(change.path, change.before).solid if matches else []
        taken_out = {hunk: self._taken_out(leg, *edits[hunk]) for hunk in hunks}
        left: dict[int, bytes] = {}
        for at, hunk in changed.items():
            # A blank line goes with the line above it, if that only moved or was only formatted.
            solid = solids[max(bisect_left(solids, at + 1) - 1, 0)] if solids else at
            match = matches.get(solid)
            is_spacing = solid >= hunk.new_start or not edits[hunk][1].strip()
            if match and not match.is_edited and (solid == at or is_spacing):
                line = match.new[min(max(at - match.old.start, 0), len(match.new) - 1)]
                yield targets[match.target], match.target, line, at
            elif found := taken_out[hunk]:
                yield found[0], found[1], found[2] + at - hunk.new_start, at
            else:
                left[at] = texts[hunk][at - hunk.new_start]
        if left and self._back.steps[leg.at].clues.is_restore():
            left = dict(sorted(left.items()))
            yield from self._brought_back(leg, left, loosely=False)
            # A redo gives its lines the names and the layout that they would have today.
            yield from self._brought_back(leg, left, loosely=True) if left else ()

    def _brought_back(
        self, leg: Leg, lines: dict[int, bytes], *, loosely: bool
    ) -> Iterator[tuple[int, FileChange, int, int]]:
        """A restore wrote none of its lines. Each goes on from the last step that removed it."""
        spelt: Callable[[bytes], bytes] = _outline if loosely else bytes
        for at, path in self._back.steps_of(leg.change.path, leg.until + 1):
            newer, older = self._back.steps[at].changes[path]
            if loosely and not self._back.steps[at].clues.is_restore():
                continue
            for hunk, (text, _) in self._edits(older, newer).items():
                removed, numbers, wanted = split_lines(text), [*lines], [*lines.values()]
                for old, new, size in equal_runs([*map(spelt, removed)], [*map(spelt, wanted)]):
                    # Brackets and blank lines are everywhere, so they count only beside a word.
                    for n in range(size) if NAME.search(b"".join(removed[old:][:size])) else ():
                        del lines[numbers[new + n]]
                        change = FileChange(path, path, newer, older)
                        yield at, change, hunk.old_start + old + n, numbers[new + n]
            if not any(map(NAME.search, lines.values())):
                return

    def _taken_out(
        self, leg: Leg, put_out: bytes, put_in: bytes
    ) -> tuple[int, FileChange, int] | None:
        """An older step that did the exact opposite, as an undo before its redo, and the line."""
        earlier = self._back.steps_of(leg.change.path, leg.until + 1)
        for at, path in islice(earlier, _LONGEST_DETOUR) if put_in.strip() else ():
            newer, older = self._back.steps[at].changes[path]
            for hunk, texts in self._edits(older, newer).items():
                if texts == (put_in, put_out) and not self._back.steps[leg.at].clues.ends_search():
                    return at, FileChange(path, path, newer, older), hunk.old_start
        return None


def _outline(line: bytes) -> bytes:
    return NAME.sub(b"w", line).translate(None, b" \t\r\n\"';")


def _numbered(lines: Iterable[tuple[int, tuple[int, ...]]]) -> dict[int, int]:
    return {number: at + 1 for at, today in lines for number in today}


def _is_all_new(path: bytes, edits: list[tuple[bytes, bytes]]) -> bool:
    """A quick look, which spares most steps from being tokenized.

    A line may be older if all of it but its renamed names is in what the step removed.
    """
    added = b"\n".join(newer for newer, _ in edits)
    removed = b"".join(letters(older) for _, older in edits)
    counts, replaced = Counter(NAME.findall(added)), replaced_words(edits)
    defined = defined_names(path, added) if replaced else set()
    # A word that was replaced in one place, and is not defined there, is an edit and no rename.
    names = {word for word in replaced if counts[word] > 1 or word in defined}

    def may_be_older(line: bytes) -> bool:
        pieces = NAME.sub(lambda word: b"\n" if word[0] in names else word[0], line).split(b"\n")
        return all(letters(piece) in removed for piece in pieces)

    for newer, _ in edits:
        lines = [*filter(letters, split_lines(newer))]
        if (newer and not lines) or any(map(may_be_older, lines)):
            return False
    return True

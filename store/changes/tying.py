"""Hunks that go together or stay together. The two names of a renamed file are one hunk."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import chain, permutations
from typing import NamedTuple

from agent_time_machine.store.changes.blobs import Blobs
from agent_time_machine.store.changes.deltas import Action, Hunk
from agent_time_machine.store.changes.mentions import Mentions, stem_of
from agent_time_machine.store.changes.moves import FileChange, changed_lines, moved_blocks
from agent_time_machine.store.changes.names import declared
from agent_time_machine.store.changes.tokens import NAME
from agent_time_machine.store.model.patterns import lazy_pattern

# Two words, of which the first is not one that starts the same line in many places.
_TELLING = lazy_pattern(rb"(?!(?:import|from|use|using|return|else|except|#include)\b)\W*\w+\W+\w")
_ARCHIVE = lazy_pattern(rb"\.(?:tar|t?gz|t?bz2|t?xz|zst|zip|7z)$")
_FEW = 8


class TieKind(StrEnum):
    MOVE = "move"  # The other hunk is the other end of a move.
    MENTION = "mention"  # The other hunk's text has the name of what this one removes.
    DEFINITION = "definition"  # The other hunk brings back what this one's text has the name of.
    SYNTAX = "syntax"  # The file parses, and would not with only one of the two.
    FILE = "file"  # The other hunk is in the same file, and conflicts.


class Tie(NamedTuple):
    """`hunk` may be applied only if `needs` is."""

    hunk: str
    needs: str
    kind: TieKind


def ties(hunks: Sequence[Hunk], blobs: Blobs, today: Mapping[str, bytes] = {}) -> list[Tie]:
    """Among hunks in the direction in which they are applied: for an undo, the inverse's.

    `today` has, by id, the text that later work has made of a hunk's lines.
    """
    found = _move_ties(hunks, blobs)
    found += [Tie(a, b, TieKind.MOVE) for a, b in _possible_moves(hunks, blobs)]
    as_they_are = [h._replace(removed=h.removed + b"\n" + today.get(h.id, b"")) for h in hunks]
    for definition, use in Mentions(as_they_are, blobs).pairs():
        found.append(Tie(definition.id, use.id, TieKind.MENTION))
    for definition, use in Mentions([hunk.inverse() for hunk in hunks], blobs).pairs():
        found.append(Tie(use.id, definition.id, TieKind.DEFINITION))
    # A file that has been deleted comes back, even if its making cannot be undone as well.
    making = {h.id: h.path for h in hunks if h.action is Action.DELETE and h.is_apart}
    back = {h.path: h.id for h in hunks if h.action is Action.CREATE}
    free = {(back.get(path), id) for id, path in making.items()}
    return [t for t in dict.fromkeys(found) if t.hunk != t.needs and t[:2] not in free]


def _move_ties(hunks: Sequence[Hunk], blobs: Blobs) -> list[Tie]:
    # When two blocks change places, a diff may take either as the one that moved, and the diff
    # backwards the other. The hunks come from one of the two.
    pairs = [*_moves(hunks, blobs), *_moves([hunk.inverse() for hunk in hunks], blobs)]
    pairs += _moved_lines(hunks)
    return [Tie(*pair, TieKind.MOVE) for a, b in pairs for pair in ((a, b), (b, a))]


def held_back(staying: Collection[str], among: Sequence[Tie]) -> dict[str, Tie]:
    """The hunks that have to stay because these do, each with its reason."""
    needing: dict[str, list[Tie]] = {}
    for tie in among:
        needing.setdefault(tie.needs, []).append(tie)
    held: dict[str, Tie] = {}
    waiting = sorted(staying)
    while waiting:
        for tie in needing.get(waiting.pop(), ()):
            if tie.hunk not in held and tie.hunk not in staying:
                held[tie.hunk] = tie
                waiting.append(tie.hunk)
    return held


def whole_moves(ids: set[str], hunks: Sequence[Hunk], blobs: Blobs) -> set[str]:
    """To choose one end of a move is to choose the move."""
    if not ids or len(ids) == len(hunks):
        return ids
    return ids | held_back(ids, _move_ties(hunks, blobs)).keys()


def _moves(hunks: Sequence[Hunk], blobs: Blobs) -> Iterator[tuple[str, str]]:
    own: dict[FileChange, list[Hunk]] = {}
    for hunk in hunks:
        own.setdefault(hunk.file, []).append(hunk)
    files = list(own)
    adding: dict[bytes, list[FileChange]] = {}
    for file in files:
        for line in changed_lines(file, blobs, added=True):
            adding.setdefault(line, []).append(file)
    # `mv a b`, with something else put at `a`: also for content that has no lines.
    holding = {file.after: file for file in files if file.after and file.after != file.before}
    for file in files:
        if (other := holding.get(file.before or b"")) and (
            blobs.is_unit(file.before) or blobs.data(file.before)
        ):
            yield from ((a.id, b.id) for a in own[file] for b in own[other])
        lines = changed_lines(file, blobs, added=False)
        targets = [*dict.fromkeys(each for line in lines for each in adding.get(line, ())[:2])]
        for _, start, target, to, size in moved_blocks(file, targets, blobs):
            left = [h for h in own[file] if _meets(h.old_line, h.removed, start, size)]
            arrived = [h for h in own[target] if _meets(h.line, h.added, to, size)]
            yield from ((a.id, b.id) for a in left for b in arrived)


def _moved_lines(hunks: Sequence[Hunk]) -> Iterator[tuple[str, str]]:
    """One hunk removes a line and one other adds it, where no diff shows a block that moved.

    Either that line is all that the two change, or they are not of the same diff.
    """
    removing: dict[bytes, list[tuple[Hunk, int]]] = {}
    adding: dict[bytes, list[tuple[Hunk, int]]] = {}
    for hunk in hunks:
        removed, added = set(hunk.removed.splitlines()), set(hunk.added.splitlines())
        for found, lines in ((removing, removed - added), (adding, added - removed)):
            worded = [*filter(NAME.search, lines)]
            for line in worded:
                found.setdefault(line, []).append((hunk, len(worded)))
    for line in sorted(removing.keys() & adding.keys()):
        ends = removing[line], adding[line]
        alone = [[hunk for hunk, size in end if size == 1] for end in ends]
        if len(alone[0]) == 1 == len(alone[1]):
            yield alone[0][0].id, alone[1][0].id
        elif len(ends[0]) == 1 == len(ends[1]) and any(end[0][0].is_apart for end in ends):
            yield ends[0][0][0].id, ends[1][0][0].id


def _possible_moves(hunks: Sequence[Hunk], blobs: Blobs) -> Iterator[tuple[str, str]]:
    """Too little to take a hunk along unasked, but enough not to let it go without the other.

    One has a line or a function that the other would put back, or is a file that may hold it.
    """
    removing: dict[bytes, list[str]] = {}
    adding: dict[bytes, list[str]] = {}
    for hunk in hunks:
        removed, added = _marks(hunk.path, hunk.removed), _marks(hunk.path, hunk.added)
        for found, marks in ((removing, removed - added), (adding, added - removed)):
            for mark in marks:
                found.setdefault(mark, []).append(hunk.id)
    for mark in sorted(removing.keys() & adding.keys()):
        if len(removing[mark]) == 1 == len(adding[mark]):
            yield from permutations((removing[mark][0], adding[mark][0]))
    made: dict[bytes, list[str]] = {}
    for hunk in (hunk for hunk in hunks if hunk.action is Action.CREATE):
        made.setdefault(stem_of(hunk.path), []).append(hunk.id)
    for hunk in (hunk for hunk in hunks if hunk.action is Action.DELETE):
        is_archive = blobs.is_unit(hunk.file.before) and _ARCHIVE.search(hunk.path)
        others = chain(*made.values()) if is_archive else made.get(stem_of(hunk.path), [])[:_FEW]
        yield from ((hunk.id, other) for other in others)


def _marks(path: bytes, text: bytes) -> set[bytes]:
    """The lines that say something of their own, and the names of functions and types."""
    lines = {line.strip() for line in text.splitlines()}
    return {line for line in lines if _TELLING.match(line)} | declared(path, text)


def _meets(line: int, text: bytes, start: int, size: int) -> bool:
    return bool(text) and line - 1 < start + size and start < line - 1 + len(text.splitlines())

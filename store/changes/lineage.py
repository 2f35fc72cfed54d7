"""The steps that came after. Only this file knows round trips, and moves made in two steps."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, takewhile
from typing import NamedTuple

from agent_time_machine.store.changes.blobs import Blobs, Oid
from agent_time_machine.store.changes.correspondence import correspondence
from agent_time_machine.store.changes.identity import Clues, after_rewrite, is_successor, told_move
from agent_time_machine.store.changes.moves import Changes, FileChange, changed_lines, file_changes
from agent_time_machine.store.changes.renames import replaced_words
from agent_time_machine.store.changes.tokens import NAME, Syntax, letters, syntax_of
from agent_time_machine.store.text.lines import split_lines

# Agents often move code in two calls: one writes it in the new place, and one deletes the old.
MOVE_WITHIN = 10
_LAYOUT = b" \t\r\n\"',;"


class Step(NamedTuple):
    # None for what no snapshot explains, such as pruned history.
    id: str | None
    changes: Changes
    clues: Clues = Clues()


class Leg(NamedTuple):
    """What the step at `at` did to a file, whose story goes on after the step at `until`."""

    at: int
    until: int
    change: FileChange
    # It was moved over another file.
    displaces: bool = False
    # The file may have gone on under another name.
    is_doubtful: bool = False


class InPlace(Clues):
    """Going backwards, a path that keeps some content is not looked for elsewhere."""

    def may_move(self) -> bool:
        return False


class _Backwards(Mapping[bytes, tuple[Oid, Oid]]):
    """Asks nothing of a step before it is asked itself, since a step may be costly to list."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes

    def __contains__(self, path: object) -> bool:
        return path in self._changes

    def __getitem__(self, path: bytes) -> tuple[Oid, Oid]:
        return self._changes[path][::-1]

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._changes)

    def __len__(self) -> int:
        return len(self._changes)


class Lineage:
    """`steps` are oldest first, and the last leaves today's files.

    `between` are others' steps that a sum has crossed already, which may have renamed a name.
    """

    def __init__(self, steps: Sequence[Step], blobs: Blobs, between: Sequence[Step] = ()) -> None:
        self.steps, self.blobs, self.between = steps, blobs, between
        self._changes_to = cache(self.changes_to)
        self.touching = cache(self._touching)
        self._last_seen = cache(self._versions)
        self._files = cache(lambda at: file_changes(steps[at].changes, blobs))
        self.replaced = cache(self._replaced_words)
        self._added = cache(lambda change: frozenset(changed_lines(change, blobs, added=True)))

    def reversed(self) -> Lineage:
        """Time runs backwards: a file that was created is now deleted."""
        steps = [Step(s.id, _Backwards(s.changes), InPlace()) for s in reversed(self.steps)]
        return Lineage(steps, self.blobs)

    def changes_to(self, path: bytes) -> dict[int, tuple[Oid, Oid]]:
        """By the place of each step that touches the path, in order."""
        steps = enumerate(self.steps)
        return {at: step.changes[path] for at, step in steps if path in step.changes}

    def around(self, at: int) -> list[int]:
        """The places of the steps that may hold the other half of a move, nearest first."""
        return self._nearest(at, MOVE_WITHIN)

    def _halves(self, at: int) -> Iterator[int]:
        """Of those, the ones that can. An undo moves nothing but within itself."""
        yield at
        if not self.steps[at].clues.is_restore():
            others = (other for other in self.around(at) if other != at)
            yield from (other for other in others if not self.steps[other].clues.is_restore())

    def next_leg(self, path: bytes, oid: Oid, start: int) -> Leg | None:
        """The first change to this version from step `start` on, if any.

        Steps that end with the very same content are skipped, whatever they did on the way:
        a stash and its pop, an undo and its redo, another branch and back.
        """
        trip = range(start, self._last_seen(path).get(oid, -1) + 1)
        for at in (at for at in self.touching(path) if at in trip) if trip else ():
            if self.steps[at].changes[path][0] == oid and self.steps[at].clues.ends_search():
                return self._leg(path, oid, at)
        return self._leg(path, oid, max(start, trip.stop))

    def _leg(self, path: bytes, oid: Oid, start: int) -> Leg | None:
        touching = self.touching(path)
        if (number := bisect_left(touching, start)) == len(touching):
            return None
        at = touching[number]
        _, changes, clues = self.steps[at]
        change = FileChange(path, path, oid, changes[path][1])
        if change.after is None:
            return self._renamed(at, change) or Leg(
                at, at, change, False, self._swaps_empty_files(at, oid)
            )
        if oid is None or changes[path][0] is None:
            return Leg(at, at, change)
        to, is_doubtful = after_rewrite(path, changes, clues, self.blobs)
        displaces = to != path and changes[to][0] is not None
        return Leg(at, at, FileChange(path, to, oid, changes[to][1]), displaces, is_doubtful)

    def with_rest_of_rename(self, leg: Leg, texts: Iterable[bytes]) -> Leg:
        """An agent renames with one call for each place. Such legs are joined into one.

        That is done only for a name in `texts`, and only if together they are a rename.
        """
        replaced = self.replaced(leg.change)
        words = replaced and {name for text in texts for name in NAME.findall(text)}
        names = replaced & words
        whole = last = leg
        idle = 0
        while names and idle < MOVE_WITHIN:
            _, path, _, oid = last.change
            if (following := self.next_leg(path, oid, last.until + 1)) is None:
                break
            last, idle = following, idle + 1
            if last.displaces or last.is_doubtful or not last.change.after:
                break
            # Another rename may have begun meanwhile, and the old definition may go last.
            were, are = (
                names.intersection(NAME.findall(self.blobs.data(o))) for o in last.change[2:]
            )
            if (more := words & self.replaced(last.change)) or were != are:
                names |= more
                change = leg.change._replace(path=last.change.path, after=last.change.after)
                whole, idle = leg._replace(until=last.until, change=change), 0
        if whole is leg:
            return leg
        if (replaced & words).difference(NAME.findall(self.blobs.data(whole.change.after))):
            return whole
        renames = correspondence(whole.change, [], self.blobs).renames
        return whole if any(rename.old in replaced & words for rename in renames) else leg

    def back_at(self, path: bytes, oid: Oid) -> int | None:
        """The last step that ends with this version, if any: where a round trip from it ends."""
        return self._last_seen(path).get(oid)

    def history(self, path: bytes, oid: Oid) -> Iterator[Leg]:
        """Each change to a file, under whatever name it has by then.

        In `rm a; mv twin a`, the same content comes back, but the file does not.
        """
        start = 0
        while leg := self._leg(path, oid, self._past_own_trips(path, oid, start)):
            yield leg
            path, oid, start = leg.change.path, leg.change.after, leg.until + 1

    def _past_own_trips(self, path: bytes, oid: Oid, start: int) -> int:
        trip = range(start, self._last_seen(path).get(oid, -1) + 1)
        if trip and any(self._moves_in(at, path) for at in self.touching(path) if at in trip):
            leg = self._leg(path, oid, start)
            while leg and leg.change.after and leg.change.path == path and leg.until < trip[-1]:
                leg = self._leg(path, leg.change.after, leg.until + 1)
            while leg and leg.change.after and leg.change.path != path:
                leg = self.next_leg(leg.change.path, leg.change.after, leg.until + 1)
            if not (leg and leg.change.after):
                return start
        return max(start, trip.stop)

    def steps_of(self, path: bytes, start: int) -> Iterator[tuple[int, bytes]]:
        """Each step that touches a file, round trips too, with the file's name by then."""
        while (number := bisect_left(self.touching(path), start)) < len(self.touching(path)):
            at = self.touching(path)[number]
            before, after = self.steps[at].changes[path]
            leg = None if after else self._renamed(at, FileChange(path, path, before, None))
            if leg is None:
                yield at, path
            path, start = (leg.change.path, leg.until + 1) if leg else (path, at + 1)

    def version(self, path: bytes, at: int, otherwise: Oid = None) -> Oid:
        """After the step at `at`. `otherwise` is for a path that no step so far touched."""
        number = bisect_left(self.touching(path), at + 1)
        return self.steps[self.touching(path)[number - 1]].changes[path][1] if number else otherwise

    def arrivals(self, leg: Leg, lines: set[bytes]) -> dict[FileChange, int]:
        """Where these lines, which the leg removed, were added: in its own step, or the nearest."""
        own = {leg.change: leg.until}
        wanted = lines & changed_lines(leg.change, self.blobs, added=False).keys()
        old, new = self.blobs.data(leg.change.before), self.blobs.data(leg.change.after)
        spans = self.blobs.spans(leg.change.before, leg.change.after)
        # Lines that were rewritten in place did not leave in one step to arrive in another.
        is_cut = any(old.count(b"\n", a, b) > new.count(b"\n", c, d) for a, b, c, d in spans)
        near = self._halves(leg.at) if is_cut else [leg.at]
        for at in near if wanted - self._added(leg.change) else ():
            others = (c for c in self._kin(at, leg) if at != leg.at or c.path != leg.change.path)
            found = {c: at for c in others if self._has_got(c, wanted)}
            # Like lines that another step moved came from their own place.
            taken = (changed_lines(c, self.blobs, added=False) for c in self._kin(at, leg))
            if found and (
                at == leg.at or (wanted & {*chain(*map(self._added, found))}).difference(*taken)
            ):
                # Lines that an earlier step wrote here and this one removes have not moved.
                is_there = at >= leg.at or all(
                    self._holds(c.path, leg.at, wanted & self._added(c)) for c in found
                )
                if is_there:
                    return found | own
        return own

    def _has_got(self, change: FileChange, lines: set[bytes]) -> bool:
        """Any of them, other than by formatting what it had."""
        if not (came := lines & self._added(change)):
            return False
        had = letters(b"".join(changed_lines(change, self.blobs, added=False)))
        return any(letters(line) not in had for line in came)

    def has_turned_up(self, leg: Leg, block: bytes) -> bool:
        """Whether most of a block that the leg removed was added about then, in any layout."""
        lines = [*filter(None, map(letters, split_lines(block)))]
        if len(lines) == 1:
            return self._has_line_turned_up(leg, block)
        # Code that moves to another language is not followed, but nor is it gone.
        is_prose = syntax_of(leg.change.path) is Syntax.PROSE
        for at in self._halves(leg.at) if lines else ():
            for change in self._files(at):
                if (syntax_of(change.path) is Syntax.PROSE) != is_prose:
                    continue
                if at >= leg.at or not self._is_same_file(change.path, at, leg):
                    added = letters(b"".join(changed_lines(change, self.blobs, added=True)))
                    if 2 * sum(len(line) for line in lines if line in added) > sum(map(len, lines)):
                        return True
        return False

    def _has_line_turned_up(self, leg: Leg, line: bytes) -> bool:
        """In the same step, or pasted into the same file by the next. `end` alone says nothing."""
        if len(NAME.findall(line)) < 2 and self.blobs.data(leg.change.before).count(line) > 1:
            return False
        changes = [*self._kin(leg.at, leg)]
        then = self.next_leg(leg.change.path, leg.change.after, leg.until + 1)
        if then and then.at <= leg.at + MOVE_WITHIN and not self.steps[then.at].clues.is_restore():
            changes.append(then.change)
        came = (one.translate(None, _LAYOUT) for change in changes for one in self._added(change))
        return line.translate(None, _LAYOUT) in came

    def nearby(self, leg: Leg) -> Iterator[FileChange]:
        """The changes to other files of its language, made about then."""
        for at in self.around(leg.at):
            yield from (c for c in self._kin(at, leg) if c.path != leg.change.path)

    def _replaced_words(self, change: FileChange) -> set[bytes]:
        if not self.blobs.has_tokens(change.before, change.after):
            return set()
        return replaced_words(self.blobs.edits(change.before, change.after).values())

    def _kin(self, at: int, leg: Leg) -> Iterator[FileChange]:
        """A block moves to a file of its own language, so no other is read."""
        syntax = syntax_of(leg.change.path)
        if any(syntax_of(path) is syntax for path in self.steps[at].changes):
            yield from (change for change in self._files(at) if syntax_of(change.path) is syntax)

    def _is_same_file(self, path: bytes, at: int, leg: Leg) -> bool:
        """Whether what an earlier step left at this path is the leg's file, renamed or not."""
        if path == leg.change.path:
            return True
        steps = takewhile(lambda each: each[0] <= leg.at, self.steps_of(path, at + 1))
        return (leg.at, leg.change.old_path) in steps

    def _holds(self, path: bytes, at: int, lines: set[bytes]) -> bool:
        data = self.blobs.data(self.version(path, at))
        return 2 * sum(line in data for line in lines) > len(lines)

    def _touching(self, path: bytes) -> list[int]:
        return [*self._changes_to(path)]

    def _versions(self, path: bytes) -> dict[Oid, int]:
        """The last step that ends with each version, other than one that was taken back.

        After `rm a`, a new `a`, an undo of both and its redo, the old `a` has not come back.
        """
        changes = self._changes_to(path)
        standing: list[int] = []
        taken_back = set()
        for at, sides in changes.items():
            is_inverse = standing and changes[standing[-1]] == sides[::-1]
            if is_inverse and self.steps[at].clues.is_restore():
                taken_back.add(standing.pop())
            else:
                standing.append(at)
        return {after: at for at, (_, after) in changes.items() if at not in taken_back}

    def _moves_in(self, at: int, path: bytes) -> bool:
        """Whether the step renames a file, just as it is, to this vacant path."""
        _, changes, clues = self.steps[at]
        before, after = changes[path]
        return before is None and clues.may_move() and (after, None) in changes.values()

    def _nearest(self, at: int, reach: int) -> list[int]:
        near = range(max(at - reach, 0), min(at + reach + 1, len(self.steps)))
        return sorted(near, key=lambda other: (abs(other - at), -other))

    def _swaps_empty_files(self, at: int, oid: Oid) -> bool:
        """An empty file that goes as another comes may have been renamed. Nothing can tell."""
        return self.blobs.is_empty(oid) and (None, oid) in self.steps[at].changes.values()

    def _renamed(self, at: int, deletion: FileChange) -> Leg | None:
        path, _, oid, _ = deletion
        _, own, clues = self.steps[at]
        if to := told_move(path, own, clues):
            return Leg(at, at, FileChange(path, to, oid, own[to][1]), own[to][0] is not None)
        for other in self._halves(at):
            until = max(at, other)
            changes = self._files(other)
            if other != at:
                made = {c.path: (None, c.after) for c in changes if c.before is None}
                made = {p: sides for p, sides in made.items() if self.version(p, until)}
                changes = file_changes(made | {path: (oid, None)}, self.blobs) if made else []
            for change in changes:
                displaces = other == at and change.after == oid and change.before != oid
                displaces = displaces and not self.blobs.is_empty(oid)
                if change.path != path and (change.old_path == path or displaces):
                    now = FileChange(path, change.path, oid, self.version(change.path, until))
                    is_sure = other == at or is_successor(path, oid, change.after, self.blobs)
                    return Leg(at, until, now, change.old_path != path, not is_sure)
        return None

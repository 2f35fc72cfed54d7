"""Where a patch goes after a step that changed its lines or their neighbours.

Its own lines must all still be there, side by side, and say the same. Text that comes back
needs a neighbour that leaves no doubt about its place.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from agent_time_machine.store.changes.blobs import Blobs
from agent_time_machine.store.changes.correspondence import Correspondence, Match
from agent_time_machine.store.changes.moves import FileChange
from agent_time_machine.store.changes.patches import Patch
from agent_time_machine.store.changes.tokens import (
    CLOSERS,
    NAME,
    OPENERS,
    Syntax,
    Text,
    indent_of,
    width,
)
from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.text.lines import split_lines

_CONTINUES = lazy_pattern(rb"\s*(?:[.(\[?:+&|`]|(?:\} )?(?:else|elif|except|finally|catch)\b)")
_SECTION = lazy_pattern(rb"\[.*\]\s*$|(?:Host|Match|FROM) |---\s*$")
_HEADING = lazy_pattern(rb"#+(?= )")
_COMMENT = lazy_pattern(rb"\s*(?:#|//)")
_LEADS_IN = lazy_pattern(
    rb"^\s*(?:@|#|//)|[:{(\[\\=+&|]\s*$|^[\s}]*(?:if|for|while|else)\b[^;]*$|^\s*for\b.*\)\s*$"
)


class Place(NamedTuple):
    target: FileChange
    lines: range
    # Lines in it or beside it, which show how the step changed their layout.
    guides: list[Match]
    # Whether a blank line that set the text apart above it, and below it, has to come back too.
    spacing: tuple[bool, bool] = False, False


def shape(line: bytes) -> tuple[bytes, int, bool]:
    """What the lines round it depend on."""
    opened = sum(map(line.count, OPENERS)) - sum(map(line.count, CLOSERS))
    return indent_of(line), opened, line.rstrip().endswith((b":", b",", b"\\"))


class Placing:
    def __init__(self, change: FileChange, found: Correspondence, blobs: Blobs) -> None:
        self._change, self._matches, self._blobs = change, found.matches, blobs
        self.old = blobs.text(change.path, change.before)

    def lines(self, patch: Patch) -> range:
        return range(*(bisect_left(self.old.offsets, at) for at in (patch.start, patch.end)))

    def extent(self, patch: Patch) -> tuple[int, int]:
        """A statement that was wrapped anew is replaced whole, as is one that lost its comma."""
        lines = self.lines(patch)
        start, stop = lines.start, lines.stop
        above = _neighbours(self.old, lines)[0]
        if (match := self._matches.get(above)) and not match.is_edited:
            last = self._new(match).tokens[match.new[-1]][-1:]
            ends = {*last, *self.old.tokens[above][-1:]}
            continues = any(_CONTINUES.match(text) for text in (patch.base, patch.wanted))
            # In Markdown, two spaces at the end break the line, once another follows it.
            both = self.old.lines[above], self._new(match).lines[match.new[-1]]
            breaks = [line.rstrip(b"\r\n").endswith(b"  ") for line in both]
            lost_break = self.old.syntax is Syntax.PROSE and breaks == [True, False]
            # A file that has lost its last line ending stays without, whichever line is last.
            new = self._new(match).data
            lost_ending = stop == len(self.old.lines) and self.old.data[-1] == 10 != new[-1]
            if (
                match.old.stop > start
                or lost_break
                or lost_ending
                or (len(ends) > 1 and (b"," in ends or continues))
            ):
                start, stop = match.old.start, max(stop, match.old.stop)
        if stop > start and (match := self._matches.get(stop - 1)):
            stop = max(stop, match.old.stop)
        return self.old.offsets[start], self.old.offsets[stop]

    def moved_to(self, patch: Patch) -> FileChange | None:
        lines = self.lines(patch)
        around = [at for at in lines if at in self._matches] or _neighbours(self.old, lines)
        matches = filter(None, map(self._matches.get, around))
        return next((match.target for match in matches if match.is_moved), None)

    def place(self, patch: Patch) -> Place | None:
        lines = self.lines(patch)
        solid = [at for at in lines if self.old.lines[at].strip()]
        wanted = split_lines(patch.wanted)
        return self._over(lines, solid, wanted) if solid else self._between(lines, wanted)

    def _new(self, match: Match) -> Text:
        return self._blobs.text(match.target.path, match.target.after)

    def _over(self, lines: range, solid: list[int], wanted: list[bytes]) -> Place | None:
        if any(at not in self._matches or self._matches[at].is_edited for at in solid):
            return None
        matches = list(dict.fromkeys(self._matches[at] for at in solid))
        if not all(map(self._adjoin, matches, matches[1:])):
            return None
        new, core = self._new(matches[0]), range(matches[0].new.start, matches[-1].new.stop)
        was = range(solid[0], solid[-1] + 1)
        if self._is_built_on(was, new, core, [line for line in wanted if line.strip()]):
            return None
        # Blank lines at its edges: all that are there now, if it had all that were there.
        had, free = _blanks(self.old, was), _blanks(new, core)
        own = was.start - lines.start, lines.stop - was.stop
        beyond = (self._neighbour(at) for at in _neighbours(self.old, was))
        up, down = (
            now if 0 < taken == then and neighbour else min(taken, now)
            for taken, then, now, neighbour in zip(own, had, free, beyond, strict=True)
        )
        if not wanted and any(own) and (core.start == 0 or core.stop == len(new.lines)):
            up, down = free
        return Place(matches[0].target, range(core.start - up, core.stop + down), matches)

    def _adjoin(self, upper: Match, lower: Match) -> bool:
        below = _neighbours(self._new(upper), upper.new)[1]
        return upper.target == lower.target and below == lower.new.start

    def _is_built_on(self, was: range, new: Text, core: range, wanted: list[bytes]) -> bool:
        """A line added to the end of a block needs its `if`, and a decorator its function."""
        base = [line for line in self.old.lines[was.start : was.stop] if line.strip()]
        old_below = self._matches.get(_neighbours(self.old, was)[1])
        above, below = _neighbours(new, core)
        is_new_below = below < len(new.lines) and not (old_below and below in old_below.new)
        is_new_above = above == core.start - 1 >= 0
        is_new_above &= not any(above in match.new for match in self._matches.values())
        # The new line would be left with an ending that the file no longer has.
        if len(base) == len(wanted) > 1 and _is_crlf(base[0]) != _is_crlf(wanted[0]):
            return is_new_below or is_new_above
        if is_new_below and self._loses_heading(was, wanted, new.lines[below]):
            return True
        if wanted and all(shape(base[end]) == shape(wanted[end]) for end in (0, -1)):
            return False
        if is_new_below:
            # A comment may stand at any depth, so the line that it is about tells.
            rest = (line for line in new.lines[below:] if line.strip())
            code = (line for line in rest if not _COMMENT.match(line))
            is_prose, first = self.old.syntax is Syntax.PROSE, new.lines[below]
            line = first if is_prose else max(first, next(code, first), key=width)
            depth = min((width(new.lines[at]) for at in core if new.tokens[at]), default=0)
            if width(line) > depth or (width(line) == depth and _CONTINUES.match(line)):
                return True
        return is_new_above and not wanted and bool(_LEADS_IN.search(new.lines[above]))

    def _loses_heading(self, was: range, wanted: list[bytes], below: bytes) -> bool:
        """Without indentation to go by, a new line belongs to the section that these lines open."""
        base = [self.old.lines[at] for at in was if at not in self.old.fenced]
        if self.old.syntax is Syntax.LINES:
            opened, kept = (sum(map(bool, map(_SECTION.match, side))) for side in (base, wanted))
            return opened > kept and not _SECTION.match(below)
        if self.old.syntax is not Syntax.PROSE:
            return False
        were, are, new = (
            [len(mark[0]) for mark in map(_HEADING.match, side) if mark]
            for side in (base, wanted, [below])
        )
        return len(were) > len(are) and not (new and new[0] <= min(were))

    def _neighbour(self, at: int) -> Match | None:
        if not 0 <= at < len(self.old.lines):
            end = len(self._blobs.text(self._change.path, self._change.after).lines) * (at >= 0)
            return Match(range(0), range(end, end), self._change) if self._change.after else None
        match = self._matches.get(at)
        if match and match.is_edited:
            was, now = self.old.lines[at], self._new(match).lines[match.new[0]]
            if _COMMENT.match(now) and not _COMMENT.match(was):
                return None
            same = shape(self.old.lines[at])[:2] == shape(self._new(match).lines[match.new[0]])[:2]
            return match if same else None
        return match

    def _between(self, lines: range, wanted: list[bytes]) -> Place | None:
        above, below = _neighbours(self.old, lines)
        upper, lower = self._neighbour(above), self._neighbour(below)
        upper, lower = (
            upper or self._rewritten(above, lower, wanted),
            lower or self._rewritten(below, upper, wanted),
        )
        up, down = _blanks(self.old, lines)
        guides = [match for match in (upper, lower) if match and match.old]
        if any(match.is_edited and self._bears_on(match, wanted) for match in guides):
            return None
        # Under `- name: a` or `Host a`, a line belongs to that name, and not to one in its place.
        if upper and upper.is_edited and self.old.syntax is Syntax.LINES and wanted:
            heads = width(self.old.lines[above]) < width(wanted[0])
            upper = None if heads else upper
        if upper and lower and self._adjoin(upper, lower):
            room = lower.new.start - upper.new.stop
            start = min(up, room) if down or not up else max(room - len(lines), 0)
            at = upper.new.stop + start
            place = range(at, min(at + len(lines), lower.new.start))
            is_apart = up > 0 and not start, down > 0 and place.stop == lower.new.start
            edges = (bool(wanted and wanted[end].strip()) for end in (0, -1))
            top, bottom = (a and b for a, b in zip(is_apart, edges, strict=True))
            return Place(upper.target, place, guides, (top, bottom))
        first = next((line for line in wanted if line.strip()), None)
        if first is None or lines:
            return None
        following = self.old.lines[below] if below < len(self.old.lines) else b""
        is_heading = self.old.syntax is Syntax.PROSE and following[:1] == b"#" != first[:1]
        ends_block = width(first) > width(following) or is_heading
        clings_up = above >= 0 and (ends_block or (not up and bool(wanted[0].strip())))
        clings_down = not ends_block and not down and bool(wanted[-1].strip() and following)
        if upper and clings_up and not clings_down:
            new = self._new(upper)
            after = _neighbours(new, upper.new)[1]
            line = new.lines[after] if after < len(new.lines) else b""
            is_last = line[:1] in b"#" if is_heading else width(line) < width(first)
            if is_last if ends_block else not line or after > upper.new.stop:
                room, at = after - upper.new.stop, upper.new.stop
                return Place(upper.target, range(at + min(up, room), at + min(up, room)), [upper])
        if lower and clings_down and not clings_up:
            at = lower.new.start
            if at == 0 or _blanks(self._new(lower), lower.new)[0]:
                return Place(lower.target, range(at, at), [lower])
        gone = [above] * (not up) + [below] * (not down)
        return next(filter(None, (self._instead_of(at, wanted) for at in gone)), None)

    def _rewritten(self, at: int, other: Match | None, wanted: list[bytes]) -> Match | None:
        """A neighbour that gave way to something else, if the `other` is just as it was."""
        solid = [line for line in wanted if line.strip()]
        if not (solid and other and other.old and 0 <= at < len(self.old.lines)) or other.is_edited:
            return None
        new, is_below = self._new(other), at > other.old.start
        now = _neighbours(new, other.new)[is_below]
        is_old = any(now in m.new and m.target == other.target for m in self._matches.values())
        if not 0 <= now < len(new.lines) or (is_old and at not in self._matches):
            return None
        was, line = self.old.lines[at], new.lines[now]
        # No line may lead in to the next, or carry on the one before, as `if` and `else` do.
        leading, carrying = ([solid[-1]], [was, line]) if is_below else ([was, line], [solid[0]])
        if any(map(_LEADS_IN.search, leading)) or any(map(_CONTINUES.match, carrying)):
            return None
        is_level = indent_of(was) == indent_of(line) == indent_of(solid[0])
        if not is_level or _COMMENT.match(line) or _SECTION.match(was) or _SECTION.match(line):
            return None
        if not is_below and shape(was) != shape(line):
            return None
        return Match(range(at, at + 1), range(now, now + 1), other.target, is_edited=True)

    def _bears_on(self, edited: Match, wanted: list[bytes]) -> bool:
        """Whether the edit typed one of the wanted lines back, or replaced a name that they use."""
        was = self.old.lines[edited.old.start : edited.old.stop]
        now = self._new(edited).lines[edited.new.start : edited.new.stop]
        if any(line.strip() and line in now and line not in was for line in wanted):
            return True
        were, are, used = (NAME.findall(b"".join(lines)) for lines in (was, now, wanted))
        pairs = zip(were, are, strict=False)
        gone = (a for a, b in pairs if a != b and a in used)
        return len(were) == len(are) and any(a not in self._new(edited).data for a in gone)

    def _instead_of(self, gone: int, wanted: list[bytes]) -> Place | None:
        """Of `a`, `c`, `d`, the step deleted `c`: `b` still goes between `a` and `d`."""
        if gone in self._matches or not 0 <= gone < len(self.old.lines):
            return None
        line, lines = self.old.lines[gone], range(gone, gone + 1)
        first, *_, last = 2 * [one for one in wanted if one.strip()]
        upper, lower = map(self._neighbour, _neighbours(self.old, lines))
        is_sibling = shape(line)[:2] == (indent_of(first), 0) and not _LEADS_IN.search(line)
        # A decorator would land on the next function, and a key in the section before.
        if _LEADS_IN.search(last) or _CONTINUES.match(first) or self.old.syntax is Syntax.LINES:
            return None
        if not (upper and lower and is_sibling and self._adjoin(upper, lower)):
            return None
        # One line in place of two may be a version of either, so the gap between them is lost.
        if upper.is_edited or lower.is_edited:
            return None
        at = min(upper.new.stop + _blanks(self.old, lines)[0], lower.new.start)
        return Place(upper.target, range(at, at), [m for m in (upper, lower) if m.old])


def _is_crlf(line: bytes) -> bool:
    return line.endswith(b"\r\n")


def _neighbours(text: Text, lines: range) -> tuple[int, int]:
    """The nearest lines that are not blank. Beyond the text, -1 and its length."""
    above, below = bisect_left(text.solid, lines.start), bisect_left(text.solid, lines.stop)
    return (
        text.solid[above - 1] if above else -1,
        text.solid[below] if below < len(text.solid) else len(text.lines),
    )


def _blanks(text: Text, lines: range) -> tuple[int, int]:
    above, below = _neighbours(text, lines)
    return lines.start - above - 1, below - lines.stop

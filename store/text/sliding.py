"""Where to show a change that repeated lines would let stand in several places.

The choice follows git's: join neighbouring changes, face a change on the other side if there
is one in reach, and otherwise cut where blank lines and indentation suggest that a block ends.
"""

from collections.abc import Iterable, Sequence

_MAX_SLIDE = 100
_MAX_BLANKS = 20
_MAX_INDENT = 200
_INDENT_WEIGHT = 60


class _Group:
    """The run of changed lines, perhaps empty, between one unchanged line and the next."""

    def __init__(self, changed: bytearray) -> None:
        self.changed = changed
        self.start = 0
        self.end = changed.find(0)

    def forward(self) -> None:
        self.start = self.end + 1
        self.end = self.changed.find(0, self.start)

    def skip(self, lines: int) -> None:
        """Forward past this many unchanged lines."""
        while lines:
            # Every group before the next mark is empty, so they are passed all at once.
            mark = self.changed.find(1, self.end)
            stride = lines if mark < 0 else min(lines, mark - self.end)
            self.start = self.end + stride
            self.end = self.changed.find(0, self.start)
            lines -= stride

    def back(self) -> None:
        self.end = self.start - 1
        self.start = self.changed.rfind(0, 0, self.end) + 1

    def slide_up(self, lines: Sequence[bytes]) -> bool:
        if self.start == 0 or lines[self.start - 1] != lines[self.end - 1]:
            return False
        self.end -= 1
        self.changed[self.start - 1], self.changed[self.end] = 1, 0
        self.start = self.changed.rfind(0, 0, self.start) + 1
        return True

    def slide_down(self, lines: Sequence[bytes]) -> bool:
        if self.end == len(lines) or lines[self.start] != lines[self.end]:
            return False
        self.changed[self.start], self.changed[self.end] = 0, 1
        self.start += 1
        self.end = self.changed.find(0, self.end)
        return True


def slide(lines: Sequence[bytes], changed: bytearray, other: bytearray, by_indent: bool) -> None:
    """Move the marks in `changed`. It and `other` hold a flag for each line, then a zero."""
    group, facing = _Group(changed), _Group(other)
    while True:
        if group.start < group.end:
            _place(lines, group, facing, by_indent)
        if (mark := changed.find(1, group.end)) < 0:
            return
        unchanged = mark - group.end
        group.skip(unchanged)
        facing.skip(unchanged)


def _place(lines: Sequence[bytes], group: _Group, facing: _Group, by_indent: bool) -> None:
    size = highest = 0
    can_face = False
    while size != group.end - group.start:  # until it has swallowed every neighbour in reach
        size = group.end - group.start
        while group.slide_up(lines):
            facing.back()
        highest, can_face = group.end, facing.start < facing.end
        while group.slide_down(lines):
            facing.forward()
            can_face = can_face or facing.start < facing.end
    if group.end == highest:
        return
    if can_face:
        while facing.start == facing.end and group.slide_up(lines):
            facing.back()
    elif by_indent:
        first = max(highest, group.end - size - 1, group.end - _MAX_SLIDE)
        best = _best_end(lines, range(first, group.end + 1), size)
        while group.end > best and group.slide_up(lines):
            facing.back()


def _best_end(lines: Sequence[bytes], ends: range, size: int) -> int:
    best: tuple[int, int, int] | None = None
    for end in ends:
        indent, penalty = map(sum, zip(_cut(lines, end - size), _cut(lines, end), strict=True))
        if best is None or (
            _INDENT_WEIGHT * ((indent > best[1]) - (indent < best[1])) + penalty <= best[2]
        ):
            best = (end, indent, penalty)
    return best[0] if best else ends[-1]


def _cut(lines: Sequence[bytes], at: int) -> tuple[int, int]:
    """The indentation at a cut above line `at`, and how bad a cut it is, by git's weights."""
    blank_above, above = _first_text(lines, range(at - 1, -1, -1))
    blank_below, below = _first_text(lines, range(at + 1, len(lines)))
    indent = _indent(lines[at]) if at < len(lines) else -1
    if indent < 0:
        indent, blank_below = below, blank_below + 1
    else:
        blank_below = 0
    blanks = blank_above + blank_below
    penalty = (at == 0) + 21 * (at == len(lines)) - 30 * blanks + 6 * blank_below
    if 0 <= above < indent:
        penalty += 10 if blanks else -4
    elif 0 <= indent < above:
        penalty += 17 if blanks else 24 if below > indent else 23
    return indent, penalty


def _first_text(lines: Sequence[bytes], places: Iterable[int]) -> tuple[int, int]:
    """How many blank lines come first, and the indentation of the line after them."""
    blanks = 0
    for at in places:
        if (indent := _indent(lines[at])) >= 0:
            return blanks, indent
        blanks += 1
        if blanks == _MAX_BLANKS:
            return blanks, 0
    return blanks, -1


def _indent(line: bytes) -> int:
    text = line.lstrip()
    return min(len(line[: -len(text)].expandtabs()), _MAX_INDENT) if text else -1

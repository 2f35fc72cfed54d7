"""An earlier hunk, with the definitions that hold it in today's file."""

from functools import cached_property
from typing import NamedTuple

from agent_time_machine.store.changes import Blobs, FileChange, LineMap
from agent_time_machine.store.model.paths import encode_path
from agent_time_machine.store.syntax.source import NAME, Definition, Source
from agent_time_machine.store.text.lines import Hunk

_MOST_LINES = 200


class PlacedHunk(NamedTuple):
    """One hunk, and where it stands in today's file."""

    hunk: Hunk
    # The file before and after the edit.
    old: Source
    new: Source
    was: list[str]
    became: list[str]
    # The functions and types that it took away.
    undefined: list[str]
    now: Source
    lines: range
    owners: list[Definition]

    @property
    def defines(self) -> bool:
        """Whether a definition begins in it."""
        return any(each.kind != "module" and each.start in self.lines for each in self.owners)


def place_hunk(old: Source, new: Source, hunk: Hunk, now: Source, lines: range) -> PlacedHunk:
    was, became = old.code[hunk.old_start : hunk.old_end], new.code[hunk.new_start : hunk.new_end]
    headings = old.headings_in(range(hunk.old_start, hunk.old_end)[:_MOST_LINES])
    kept = set(NAME.findall(" ".join(became)))
    undefined = [name for name, kind, *_ in headings if kind != "value" and name not in kept]
    return PlacedHunk(hunk, old, new, was, became, undefined, now, lines, _owners(now, lines, was))


class Places:
    """Where the lines of one version stand in a later one."""

    def __init__(self, old: Source, new: Source) -> None:
        self._old, self._new = old, new

    def place(self, start: int, end: int) -> range:
        """Lines that each version has once, with their neighbours, are found without a diff."""
        old, new, above = self._old, self._new, min(start, 1)
        text = b"\n".join([b"", *old.lines[start - above : end + 1], b""])
        if end > start and old.data.count(text) == 1 == new.data.count(text):
            first = new.data.count(b"\n", 0, new.data.index(text)) + 1 + above
            return range(first, first + end - start)
        return self._map.place(start, end)

    @cached_property
    def _map(self) -> LineMap:
        blobs, path = Blobs(lambda _: b""), encode_path(self._new.path)
        before, after = (blobs.keep(each.data) for each in (self._old, self._new))
        return LineMap(FileChange(path, path, before, after), blobs)


def _owners(source: Source, lines: range, removed: list[str]) -> list[Definition]:
    """The definitions that hold these lines, or the place where some were removed."""
    code = source.code
    filled = [line for line in lines[:400] if line < len(code) and code[line].strip()]
    if not filled:
        earlier = (
            line for line in range(min(lines.start, len(code)) - 1, -1, -1) if code[line].strip()
        )
        indented = any(
            line[:1].isspace() for line in [line for line in removed if line.strip()][:1]
        )
        filled = (
            [next(earlier, 0)] if indented else [-1 if "".join(removed).strip() else lines.start]
        )
    return list(dict.fromkeys(map(source.around, filled)))

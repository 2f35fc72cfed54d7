"""Commands and words, as the parser of every shell gives them, and what those parsers share."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

_DEEPEST = 16
_MOST_PIECES = 20_000


class TooComplex(Exception):
    pass


class Kind(Enum):
    BARE = auto()
    QUOTED = auto()
    VARIABLE = auto()
    QUOTED_VARIABLE = auto()
    UNKNOWN = auto()


class Listing(NamedTuple):
    """How PowerShell and cmd pick files by a path. Wildcards match any case, and a leading dot."""

    # A folder stands for what is in it.
    inside: bool = False
    # And for what is in the folders below. So does `d/*.log`.
    deep: bool = False
    # Patterns for the last name.
    included: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    files: bool = True
    folders: bool = True
    wildcards: str = "*?["


class Word(NamedTuple):
    parts: list[tuple[Kind, str]]
    raw: str
    listing: Listing | None = None

    @property
    def text(self) -> str:
        """With `$` for each part that is not written out."""
        return "".join(t if kind in (Kind.BARE, Kind.QUOTED) else "$" for kind, t in self.parts)


@dataclass
class Command:
    words: list[Word] = field(default_factory=list)
    written: list[Word] = field(default_factory=list)
    # Those of them that are emptied first, as by `>` and not `>>`.
    overwritten: list[Word] = field(default_factory=list)
    read: list[Word] = field(default_factory=list)
    # Here-documents and here-strings.
    documents: list[str] = field(default_factory=list)
    here_strings: list[Word] = field(default_factory=list)
    # Subshells and substitutions.
    inner: list[list[Command]] = field(default_factory=list)
    # What follows it: "&&", "|" and so on.
    separator: str = ""
    # As it was typed, if `words` say the same in sh's terms.
    spelling: str = ""
    # It stands for the rest of a text that was too much to read.
    unread: bool = False


def literal(*texts: str) -> list[Word]:
    return [Word([(Kind.QUOTED, text)], text) for text in texts]


def unknown(raw: str = "") -> Word:
    return Word([(Kind.UNKNOWN, "")], raw)


def as_path(word: Word) -> Word:
    """PowerShell and cmd take either slash between names, and PowerShell does on every system."""
    return word._replace(parts=[(kind, text.replace("\\", "/")) for kind, text in word.parts])


def environment_variable(name: str) -> str:
    """Windows ignores the case of its name, and calls the user's home otherwise."""
    return "HOME" if name.upper() == "USERPROFILE" else name.upper()


def assignment(name: str, value: Word) -> Command:
    return Command([Word([(Kind.BARE, f"{name}="), *value.parts], f"{name}={value.raw}")])


def loop(name: str, values: list[Word]) -> Command:
    """Whatever uses the variable after this is read once for each value."""
    return Command([*literal("for", name, "in"), *values], separator="&&")


class Parser:
    """A place in a text, and a limit on the work of reading it."""

    def __init__(self, text: str, pieces: Iterator[int] | None = None) -> None:
        self._text = text
        self._pieces = pieces or iter(range(_MOST_PIECES))
        self._at = 0

    def commands(self) -> list[Command]:
        commands = [Command()]
        try:
            self.read_into(commands, 0, closed=False)
        except TooComplex:
            commands[-1] = Command(unread=True)
        return commands

    def script(self, depth: int, *, closed: bool) -> list[Command]:
        self.read_into(commands := [Command()], depth, closed=closed)
        return commands

    def read_into(self, commands: list[Command], depth: int, *, closed: bool) -> None:
        """Up to the end, or with `closed` to the bracket that closes what was just opened."""
        raise NotImplementedError

    def _goes_on(self, depth: int) -> bool:
        if depth > _DEEPEST or next(self._pieces, None) is None:
            raise TooComplex
        return self._at < len(self._text)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found

    def _sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self._text, self._at)

    def _skip(self, literal: str) -> bool:
        found = self._text.startswith(literal, self._at)
        self._at += len(literal) * found
        return found

    def _until(self, closing: str) -> str:
        start, end = self._at, self._text.find(closing, self._at)
        end = len(self._text) if end < 0 else end
        self._at = end + 1
        return self._text[start:end]

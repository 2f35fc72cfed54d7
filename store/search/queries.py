"""What is searched for: a text, or a pattern that may take only so long."""

import re
import time
import unicodedata
from collections.abc import Iterator
from typing import Any

from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.text.decoding import WINDOWS_1252, decoded

LONGEST_QUERY = 2000
_PATTERN_SECONDS = 1.0
# A sound pattern earns more time than it uses, however long the history is.
_SECONDS_PER_CHARACTER = 1e-6
_SECONDS_PER_TRY = 5e-5
# The engine writes counted repeats out in full before it starts, with no time limit.
_MOST_REPEATS = 20_000
_REPEAT = re.compile(r"(?<![uUxNpP])\{\s*([0-9]+)")
# In a block of lines these can fail, or run on for long, though they match in one line alone.
_LOOKS_PAST_A_LINE = re.compile(r"\\[AZzGK]|\(\?[^:iP]|\(\?i[^:)]|\(\*|[*+?}]\+|\[\^|\\[WD]")


class Query:
    def __init__(self, text: str, *, regex: bool = False) -> None:
        text = text.rstrip("\r\n")
        if not text or len(text) > LONGEST_QUERY:
            raise BadInput(
                f"The query is {f'over {LONGEST_QUERY:,} characters' if text else 'empty'}.",
                hint="Give a word, or a part of one line.",
            )
        if "\n" in text:
            raise BadInput(
                "The query has several lines, and a match lies within one.",
                hint="Search for the most telling of them.",
            )
        # A byte that was not UTF-8 is read as it is in files.
        text = re.sub("[\ud800-\udfff]", _stray_byte, text)
        # What every match holds, as far as that is plain to see.
        self.required = _required(text) if regex else text
        self._spellings = {text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))}
        self._encoded = [spelling.encode() for spelling in self._spellings]
        self._folded = _folded(text)
        self._pattern = _compiled(text) if regex else None
        self._by_line = regex and _LOOKS_PAST_A_LINE.search(text) is not None
        self._seconds_left = _PATTERN_SECONDS

    def may_match(self, lines: bytes) -> bool:
        """False only if none of these lines matches."""
        if self._pattern is None:
            return any(encoded in lines for encoded in self._encoded)
        return self._by_line or self._search(lines.decode()) >= 0

    def in_lines(self, lines: bytes) -> Iterator[tuple[int, str, int]]:
        """For each line that matches: its index, its text, and where in that the match begins."""
        if not self.may_match(lines):
            return
        text = lines.decode()
        for number, line in enumerate(text.split("\n")[:-1]):
            if self._pattern is not None:
                at = self._search(line)
            else:
                at = max(map(line.find, self._spellings))
            if at >= 0:
                yield number, line, at

    def in_prose(self, text: str) -> int:
        """About where a prompt or a command matches, or -1. Plain text matches in any case."""
        return _folded(text).find(self._folded) if self._pattern is None else self._search(text)

    def _search(self, text: str) -> int:
        assert self._pattern is not None
        self._seconds_left += _SECONDS_PER_TRY + len(text) * _SECONDS_PER_CHARACTER
        allowed = min(self._seconds_left, _PATTERN_SECONDS + len(text) * _SECONDS_PER_CHARACTER)
        started = time.thread_time()
        try:
            found = self._pattern.search(text, timeout=max(allowed, 0.001))
        except (TimeoutError, MemoryError) as error:
            raise _explosive() from error
        self._seconds_left -= time.thread_time() - started
        if self._seconds_left < 0:
            raise _explosive()
        return int(found.start()) if found else -1


def _required(pattern: str) -> str:
    """The longest word in a pattern that has no groups, sets or choices."""
    if re.search(r"[(|\[{]|\\[^\WwWdDsSbB]", pattern):
        return ""
    plain = re.sub(r"(?:\\.|.)[?*]|\\.", " ", pattern)
    return max((word[0] for word in re.finditer(r"[A-Za-z0-9]*", plain)), key=len)


def _compiled(text: str) -> Any:
    import regex

    repeats = [max(int(digits[:12]), 1) for digits in _REPEAT.findall(text)]
    nested = re.search(r"\}.*\)\s*\{|\}[?+]?\{", text)
    written_out = 1
    for times in repeats:
        written_out = written_out * times if nested else written_out + times
    if written_out > _MOST_REPEATS:
        raise _explosive()
    try:
        return regex.compile(text, regex.MULTILINE, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise BadInput(
            f"The pattern is not a regular expression: {error}.",
            hint="Put a backslash before punctuation, or search for it as plain text.",
        ) from error


def _explosive() -> BadInput:
    return BadInput(
        "The pattern takes too long to match.",
        hint="Avoid a repeat within a repeat, such as (a+)+, or search for plain text.",
    )


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text).casefold()


def _stray_byte(found: re.Match[str]) -> str:
    return decoded(bytes([ord(found[0]) & 0xFF]), WINDOWS_1252)

"""Times and spans as people type them. A time with no offset is local."""

import re
from datetime import datetime, time, timedelta

from agent_time_machine.store.model.errors import BadInput

_UNITS = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86400: "d day days",
    7 * 86400: "w week weeks",
}
# Compiled on first use, since most commands are given no time.
_AMOUNT = r"(\d{1,9}(?:\.\d+)?|an?(?= )) ?([a-z]+),? ?(?:and )?"
_CLOCK = r"(?:(today|yesterday) (?:at )?)?(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?([ap]m)?"
_EXAMPLES = 'Write a time such as "10 min ago", 14:30, yesterday or 2026-03-01T14:30.'


def parse_span(text: str) -> float | None:
    """The seconds in "10 min", "1h30m" or "an hour"; None if the text is no span."""
    rest, seconds = _plain(text), None
    while found := re.match(_AMOUNT, rest):
        unit = next((size for size, names in _UNITS.items() if found[2] in names.split()), None)
        if unit is None:
            return None
        seconds = (seconds or 0) + unit * (1 if found[1].isalpha() else float(found[1]))
        rest = rest[found.end() :]
    return None if rest else seconds


def parse_time(text: str, now: float) -> float | None:
    """The moment meant, or None if the text does not look like a time.

    A clock time is its latest occurrence, a date is its midnight, and "yesterday" is this time
    yesterday, as in git.
    """
    words = _plain(text)
    try:
        if words.endswith(" ago"):
            span = parse_span(words.removesuffix(" ago"))
            if span is None:
                raise ValueError(words)
            return now - span
        if words[:4].isdigit() and words[4:5] == "-":
            return datetime.fromisoformat(words.upper()).timestamp()
        if re.fullmatch(r"\d{8}t[\d.+z-]+", words):
            return datetime.fromisoformat(words.upper()).timestamp()
        if words[:1].isdigit() or words.startswith(("now", "today", "yesterday")):
            return _near_today(words, now)
    except (ValueError, OverflowError, OSError) as error:
        raise _no_time(text) from error
    return None


def require_time(text: str, now: float) -> float:
    """As `parse_time`, where only a time will do, so that a span needs no "ago"."""
    moment = parse_time(text, now)
    if moment is not None:
        return moment
    span = parse_span(text)
    if span is None:
        raise _no_time(text)
    return now - span


def _near_today(words: str, now: float) -> float | None:
    present = datetime.fromtimestamp(now)
    if words == "now":
        return now
    if words == "today":
        return datetime.combine(present, time()).timestamp()
    if words == "yesterday":
        return (present - timedelta(days=1)).timestamp()
    found = re.fullmatch(_CLOCK, words)
    if found is None or not (found[3] or found[5]):
        return None
    day, hour, half = found[1], int(found[2]), found[5]
    if half:
        if not 1 <= hour <= 12:
            raise ValueError(words)
        hour = hour % 12 + 12 * (half == "pm")
    moment = datetime.combine(present, time(hour, int(found[3] or 0), int(found[4] or 0)))
    if day == "yesterday" or (day is None and moment > present):
        moment -= timedelta(days=1)
    return moment.timestamp()


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _no_time(text: str) -> BadInput:
    return BadInput(f"{text[:80]!r} is not a time.", hint=_EXAMPLES)

"""Numbers, lists, sizes and times as people say them."""

from collections.abc import Sequence
from datetime import datetime


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(lines: Sequence[str], total: int) -> list[str]:
    """The first `lines` of `total`, indented, and how many more there are."""
    more = [f"and {total - len(lines):,} more"] if total > len(lines) else []
    return [f"  {line}" for line in [*lines, *more]]


def place(path: str, line: int | None) -> str:
    return f"{path}:{line}" if line else path


def first_line(text: str) -> str:
    """A here-document or a script would fill the page, and `tm show` has it whole."""
    first, _, rest = text.strip().partition("\n")
    return f"{first} …" if rest else text


def size(byte_count: int) -> str:
    amount = float(byte_count)
    for unit in ("B", "KB", "MB", "GB"):
        if amount < 1000 or unit == "GB":
            break
        amount /= 1024
    return f"{amount:.1f} {unit}" if amount < 10 and unit != "B" else f"{amount:,.0f} {unit}"


def iso(time: float) -> str:
    return datetime.fromtimestamp(time).astimezone().isoformat(timespec="milliseconds")


def ago(time: str, now: datetime | None = None) -> str:
    """An ISO 8601 time as "9 min ago", or as a date once that is easier to read."""
    then = datetime.fromisoformat(time)
    seconds = int(((now or datetime.now(then.tzinfo)) - then).total_seconds())
    if -60 < seconds < 60:
        return "just now"
    if 0 < seconds < 3600:
        return f"{seconds // 60} min ago"
    if 0 < seconds < 86400:
        return f"{count(seconds // 3600, 'hour')} ago"
    if 0 < seconds < 14 * 86400:
        return f"{count(seconds // 86400, 'day')} ago"
    return f"{then:%Y-%m-%d}"


def moment(time: str) -> str:
    return f"{datetime.fromisoformat(time):%Y-%m-%d %H:%M:%S %z}"

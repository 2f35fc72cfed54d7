"""The lines that ran, from the reports of coverage.py, lcov, istanbul and Go."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple

# Where each tool writes by default, or where its manual says to.
USUAL_NAMES = (
    ".coverage",
    "coverage/coverage-final.json",
    "coverage/lcov.info",
    "lcov.info",
    "coverage.lcov",
    "coverage.out",
    "cover.out",
    "c.out",
    "coverage.txt",
)
_GO_BLOCK = re.compile(r"(?m)^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)\r?$")
_LAST_LINE = 100_000
# In thousands of SQLite's instructions. A view can make a query endless.
_MOST_STEPS = 50_000


class Hits(NamedTuple):
    """Of one source file. Lines count from 1."""

    # By the test that ran them, where the report knows. Otherwise under "".
    ran: dict[str, set[int]]
    # Those that it could have seen run. None for all.
    measured: set[int] | None


def read(data: bytes, is_wanted: Callable[[str], bool]) -> dict[str, Hits]:
    """By each wanted file's name, as the report spells it. Empty for a damaged report."""
    try:
        if data.startswith(b"SQLite format 3\0"):
            return _coverage_py(data, is_wanted)
        text = data.decode("utf-8-sig")
        reader = _istanbul if text[:1] == "{" else _go if text.startswith("mode: ") else _lcov
        found: dict[str, tuple[set[int], set[int]]] = {}
        for name, first, last, count in reader(text, is_wanted):
            ran, measured = found.setdefault(name, (set(), set()))
            lines = range(max(first, 1), min(last, _LAST_LINE) + 1)
            measured.update(lines)
            ran.update(lines if count > 0 else ())
        return {name: Hits({"": ran}, measured) for name, (ran, measured) in found.items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, sqlite3.Error):
        return {}


# A file, a first and a last line, and how often they ran.
_Counts = Iterator[tuple[str, int, int, int]]


def _lcov(text: str, is_wanted: Callable[[str], bool]) -> _Counts:
    *records, rest = text.split("end_of_record")
    if rest.strip():
        raise ValueError("cut short")
    for record in records:
        if (source := re.search(r"(?m)^SF:(.+?)\r?$", record)) and is_wanted(source[1]):
            for line, count in re.findall(r"(?m)^DA:(\d+),(\d+)", record):
                yield source[1], int(line), int(line), int(count)


def _istanbul(text: str, is_wanted: Callable[[str], bool]) -> _Counts:
    for name, file in json.loads(text).items():
        for key, place in file["statementMap"].items() if is_wanted(name) else ():
            # An `if` that ran spans a block that may not have.
            yield name, place["start"]["line"], place["start"]["line"], file["s"][key]


def _go(text: str, is_wanted: Callable[[str], bool]) -> _Counts:
    if not text.endswith("\n"):
        raise ValueError("cut short")
    for name, first, last, count in _GO_BLOCK.findall(text):
        if is_wanted(name):
            yield name, int(first), int(last), int(count)


def _coverage_py(data: bytes, is_wanted: Callable[[str], bool]) -> dict[str, Hits]:
    """Read from a copy in memory, so that no journal or lock appears in the project."""
    found: dict[str, Hits] = {}
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(data)
        steps = iter(range(_MOST_STEPS))
        db.set_progress_handler(lambda: next(steps, None) is None, 1000)
        tests = dict(db.execute("SELECT id, context FROM context"))
        for file, name in db.execute("SELECT id, path FROM file").fetchall():
            if not is_wanted(name):
                continue
            ran = found.setdefault(name, Hits({}, None)).ran
            bitmaps = "SELECT context_id, numbits FROM line_bits WHERE file_id = ?"
            for test, bits in db.execute(bitmaps, [file]):
                digits = bin(int.from_bytes(bits[: _LAST_LINE // 8], "little"))[:1:-1]
                lines = (one.start() for one in re.finditer("1", digits))
                ran.setdefault(str(tests[test]), set()).update(lines)
            # With branch coverage, it keeps the jumps between lines in their place.
            arcs = "SELECT context_id, fromno, tono FROM arc WHERE file_id = ?"
            for test, *ends in db.execute(arcs, [file]):
                ran.setdefault(str(tests[test]), set()).update(end for end in ends if end > 0)
    return found

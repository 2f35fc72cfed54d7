"""Taking a change out of git's config, and keeping what was changed there since.

Git appends each new section at the end, so as lines any two changes would touch. As sections
they do not: `git branch -D f` drops `[branch "f"]`, and a later `git remote add` is not in its way.
"""

import re
from collections.abc import Callable

_Sections = dict[bytes, list[bytes]]
_HEADER = re.compile(rb'\s*\[\s*([\w.-]+)\s*("(?:[^"\\]|\\.)*")?\s*\]')


def reversed_config(
    before: bytes, after: bytes, now: bytes, goes_back: Callable[[bytes, bool], bool]
) -> bytes | None:
    """`now` without what changed from `before` to `after`. None if a setting changed again.

    `goes_back` is asked of each changed section's name, and whether the section was deleted.
    """
    old, new, present = map(_sections, (before, after, now))
    result = dict(present)
    for name in dict.fromkeys([*old, *new]):
        if old.get(name) == new.get(name) or not goes_back(name, name not in new):
            continue
        lines = _reversed_lines(old.get(name, []), new.get(name, []), present.get(name, []))
        if lines is None:
            return None
        result[name] = lines
        if name not in old and len(lines) <= bool(name):  # Nothing is left but its header.
            del result[name]
    if result == old:
        return before
    return now if result == present else b"".join(map(b"".join, result.values()))


def _sections(data: bytes) -> _Sections:
    """Each section's lines, from its first header on, by a name such as b'branch "main"'."""
    found: _Sections = {}
    name = b""
    for line in data.splitlines(keepends=True):
        if header := _HEADER.match(line):
            name = b" ".join(filter(None, [header[1].lower(), header[2]]))
        found.setdefault(name, []).append(line if line.endswith(b"\n") else line + b"\n")
    return found


def _reversed_lines(old: list[bytes], new: list[bytes], now: list[bytes]) -> list[bytes] | None:
    if now in (old, new):
        return old
    kept = [line for line in now if line in old or line not in new or _HEADER.match(line)]
    lost = [line for line in old if line not in new and line not in now]
    set_since = {_key(line) for line in now if line not in old and line not in new}
    if any(_key(line) in set_since for line in lost):
        return None
    return [*kept, *lost]


def _key(line: bytes) -> bytes:
    return line.partition(b"=")[0].strip().lower()

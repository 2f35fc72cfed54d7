"""The hunks between two releases of a project, turned round: each takes the newer back a little."""

import difflib
from typing import NamedTuple


class Edit(NamedTuple):
    path: str
    # The lines of the newer release that it replaces, from 0, and what the older had there.
    start: int
    end: int
    text: str


def hunks(project):
    """As `diff -U1` cuts them, in the files that both releases have."""
    found = []
    for path in project.source_files():
        older = (project.release(project.old) / each for each in (path, path.removeprefix("src/")))
        if source := next((each for each in older if each.exists()), None):
            new, old = _lines(project.original / path), _lines(source)
            for group in difflib.SequenceMatcher(None, new, old, False).get_grouped_opcodes(1):
                first, *_, last = [step for step in group if step[0] != "equal"] * 2
                text = b"".join(old[first[3] : last[4]]).decode()
                found.append(Edit(path, first[1], last[2], text))
    return found


def applied(original, path, edits):
    """The file's bytes with those of the edits that are its own."""
    lines = _lines(original / path)
    for edit in sorted((each for each in edits if each.path == path), reverse=True):
        lines[edit.start : edit.end] = [edit.text.encode()]
    return b"".join(lines)


def _lines(path):
    return path.read_bytes().replace(b"\r\n", b"\n").splitlines(keepends=True)

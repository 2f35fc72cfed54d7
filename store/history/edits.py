"""What a snapshot did to each ordinary text file, with renames followed.

Files that a state holds as ignored, sealed or chunks stay out.
Whoever shows a line still asks `Privacy`.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from agent_time_machine.store.changes import Blobs, Oid, file_changes
from agent_time_machine.store.model.entries import Area, Change, Entry, Kind, is_chunked, is_gap
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.text.decoding import WINDOWS_1252, decoded, is_utf16
from agent_time_machine.store.text.diffing import line_hunks
from agent_time_machine.store.text.lines import Hunk, is_binary
from agent_time_machine.store.workspace import Workspace

CACHES = {b"__pycache__", b".pytest_cache", b".mypy_cache", b".ruff_cache", b".hypothesis"}
CACHES |= {b".cache", b".vite", b".turbo"}


class Edit(NamedTuple):
    path: bytes
    # Differs from `path` after a rename.
    old_path: bytes
    # Blob ids; empty where there was no file.
    before: bytes
    after: bytes
    hunks: tuple[Hunk, ...] = ()


def is_ordinary(entry: Entry | None) -> bool:
    if entry is None or is_chunked(entry.oid):
        return False
    return entry.kind is Kind.FILE and entry.area is Area.FILES


def is_cache(path: bytes) -> bool:
    """Such files are recorded where nothing ignores them, but they break no test."""
    return not CACHES.isdisjoint(path.split(b"/"))


def plain_text(data: bytes) -> bytes:
    """In UTF-8, with no byte order mark, and each line ended by LF. Binary data has no text."""
    if is_utf16(data) or not is_binary(data):
        data = decoded(data, WINDOWS_1252).encode()
    if is_binary(data):
        return b""
    data = data.replace(b"\r\n", b"\n")
    return data if data[-1:] in b"\n" else data + b"\n"


def text_lines(data: bytes) -> list[bytes]:
    """The lines of its plain text, with no ends."""
    return _lines(plain_text(data))


def read_text(workspace: Workspace, oid: bytes) -> bytes:
    return plain_text(workspace.objects.read(oid)) if oid else b""


def read_lines(workspace: Workspace, oid: bytes) -> list[bytes]:
    return _lines(read_text(workspace, oid))


def _lines(text: bytes) -> list[bytes]:
    return text.split(b"\n")[:-1]


def changes_of(workspace: Workspace, snapshot: Snapshot) -> list[Change]:
    trees = workspace.trees
    return list(trees.diff(trees.root(snapshot.before), trees.root(snapshot.after)))


def edits_in(workspace: Workspace, changes: Iterable[Change]) -> list[Edit]:
    """By path, and with no hunks yet. A file that was merely saved at last is no edit."""
    versions: dict[bytes, tuple[Oid, Oid]] = {}
    for change in changes:
        if change.ignored or is_gap(change.before) or is_gap(change.after):
            continue
        path, sides = change.path, (change.before, change.after)
        if any(side and (side.area is Area.SEALED or is_chunked(side.oid)) for side in sides):
            continue
        before, after = (side.oid if side and is_ordinary(side) else None for side in sides)
        versions[path] = before, after
    blobs = Blobs(partial(read_text, workspace))
    return [
        Edit(path, old_path, before or b"", after or b"")
        for old_path, path, before, after in file_changes(versions, blobs)
    ]


def compared(workspace: Workspace, edit: Edit) -> tuple[Edit, list[bytes], list[bytes]]:
    """The edit with its hunks, and the lines before and after it."""
    old, new = (read_text(workspace, oid) for oid in (edit.before, edit.after))
    return edit._replace(hunks=tuple(line_hunks(old, new))), _lines(old), _lines(new)

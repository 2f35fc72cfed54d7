"""What a snapshot did to each ordinary text file, with renames followed.

Files that a state holds as ignored or sealed stay out. Whoever shows a line still asks `Privacy`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Change, Entry, Kind, is_gap
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.text.decoding import WINDOWS_1252, decoded, is_utf16
from agent_time_machine.store.text.lines import Hunk, hunks, is_binary
from agent_time_machine.store.workspace import Workspace

# As in git, a file that keeps half of its content was renamed.
LEAST_LIKENESS = 0.5
_MOST_COMPARED = 2500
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
    return entry is not None and entry.kind is Kind.FILE and entry.area is Area.FILES


def is_cache(path: bytes) -> bool:
    """Such files are recorded where nothing ignores them, but they break no test."""
    return not CACHES.isdisjoint(path.split(b"/"))


def text_lines(data: bytes) -> list[bytes]:
    """The lines in UTF-8, with no ends and no byte order mark. Binary data has none."""
    if is_utf16(data) or not is_binary(data):
        data = decoded(data, WINDOWS_1252).encode()
    if is_binary(data):
        return []
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    lines = data.split(b"\n")
    if not lines[-1]:
        lines.pop()
    return lines


def read_lines(workspace: Workspace, oid: bytes) -> list[bytes]:
    return text_lines(workspace.objects.read(oid)) if oid else []


def changes_of(workspace: Workspace, snapshot: Snapshot) -> list[Change]:
    trees = workspace.trees
    return list(trees.diff(trees.root(snapshot.before), trees.root(snapshot.after)))


def edits_in(workspace: Workspace, changes: Iterable[Change]) -> list[Edit]:
    """By path, and with no hunks yet. A file that was merely saved at last is no edit."""
    edits, came, went = [], {}, {}
    for change in changes:
        if change.ignored or is_gap(change.before) or is_gap(change.after):
            continue
        path, sides = change.path, (change.before, change.after)
        if any(side and side.area is Area.SEALED for side in sides):
            continue
        before, after = (side.oid if side and is_ordinary(side) else b"" for side in sides)
        if before and after and before != after:
            edits.append(Edit(path, path, before, after))
        elif after and not before:
            came[path] = after
        elif before and not after:
            went[path] = before
    for path, old_path in list(_renames(workspace, came, went)):
        edits.append(Edit(path, old_path, went.pop(old_path), came.pop(path)))
    edits += [Edit(path, path, b"", oid) for path, oid in came.items()]
    edits += [Edit(path, path, oid, b"") for path, oid in went.items()]
    return sorted(edits)


def compared(workspace: Workspace, edit: Edit) -> tuple[Edit, list[bytes], list[bytes]]:
    """The edit with its hunks, and the lines before and after it."""
    old, new = read_lines(workspace, edit.before), read_lines(workspace, edit.after)
    return edit._replace(hunks=tuple(hunks(old, new))), old, new


def likeness(one: Counter[bytes], other: Counter[bytes]) -> float:
    """The share of the larger text, by bytes, that is in both."""
    shared, *sizes = (
        sum(len(line) * times for line, times in lines.items())
        for lines in (one & other, one, other)
    )
    return shared / (max(sizes) or 1)


def _renames(
    workspace: Workspace, came: dict[bytes, bytes], went: dict[bytes, bytes]
) -> Iterator[tuple[bytes, bytes]]:
    if not came or not went:
        return
    new, old = dict(came), dict(went)
    # Copies of one content, such as empty files, pair by their own names first.
    for named in (True, False):
        sources: dict[tuple[bytes, bytes], list[bytes]] = {}
        for path, oid in reversed(old.items()):
            sources.setdefault((oid, paths.split(path)[1] * named), []).append(path)
        for path, oid in list(new.items()):
            if same := sources.get((oid, paths.split(path)[1] * named)):
                yield path, same[-1]
                del new[path], old[same.pop()]
    if len(new) * len(old) <= _MOST_COMPARED:
        pairs = [(path, source) for path in new for source in old]
    else:
        by_name = {paths.split(path)[1]: path for path in old}
        pairs = [(path, by_name[name]) for path in new if (name := paths.split(path)[1]) in by_name]
    oids = {oid for path, source in pairs for oid in (new[path], old[source])}
    texts = {oid: Counter(read_lines(workspace, oid)) for oid in oids}
    rated = [(likeness(texts[new[path]], texts[old[was]]), path, was) for path, was in pairs]
    for share, path, source in sorted(rated, reverse=True):
        if share >= LEAST_LIKENESS and path in new and source in old:
            yield path, source
            del new[path], old[source]

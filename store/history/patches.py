"""Changes between states as patches and line counts."""

from collections.abc import Iterable, Iterator

from agent_time_machine.store.model.entries import Area, Change, Entry, Kind, is_chunked
from agent_time_machine.store.objects.layout import git_mode
from agent_time_machine.store.text.diffing import count_lines
from agent_time_machine.store.text.patch import Version, file_patch
from agent_time_machine.store.workspace import Workspace


def patch_of(
    workspace: Workspace, changes: Iterable[Change], *, binary: bool = True
) -> Iterator[bytes]:
    """A chunk for each file. Folders, gaps and sealed files are passed over."""
    return filter(None, (chunk_of(workspace, change, binary=binary) for change in changes))


def chunk_of(
    workspace: Workspace, change: Change, *, binary: bool, old_path: bytes | None = None
) -> bytes:
    """One file's patch. With another `old_path`, the file was renamed."""
    sides = _sides(workspace, change)
    return file_patch(change.path, *sides, binary=binary, old_path=old_path) if sides else b""


def lines_of(workspace: Workspace, change: Change) -> tuple[int, int] | None:
    """How many lines a change added and removed, where it has lines."""
    sides = _sides(workspace, change)
    if sides is None or any(side and side.is_large for side in sides):
        return None
    old, new = (side.data if side else b"" for side in sides)
    return count_lines(old, new)


def has_patch(change: Change) -> bool:
    """Git spells no empty folder, and no permission but the owner's executable bit."""
    old, new = (
        (entry.oid, git_mode(entry)) if entry is not None and entry.is_content else None
        for entry in (change.before, change.after)
    )
    return old != new


def is_opaque(entry: Entry | None) -> bool:
    """Whether what stands here cannot be shown, so that no patch can lead to it or from it."""
    return entry is not None and (
        entry.kind is Kind.GAP or (entry.is_content and entry.area is Area.SEALED)
    )


def _sides(workspace: Workspace, change: Change) -> tuple[Version | None, Version | None] | None:
    if is_opaque(change.before) or is_opaque(change.after):
        return None
    old, new = version_of(workspace, change.before), version_of(workspace, change.after)
    return (old, new) if old or new else None


def version_of(workspace: Workspace, entry: Entry | None) -> Version | None:
    if entry is None or not entry.is_content:
        return None
    if is_chunked(entry.oid):
        return Version(entry.oid, int(git_mode(entry), 8), is_large=True)
    return Version(workspace.objects.read(entry.oid), int(git_mode(entry), 8))

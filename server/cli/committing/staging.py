"""What the index is to hold once the commits are made, in files where something was staged.

Each commit's change is applied to the staged version too, so the two still differ by the same.
"""

from collections.abc import Sequence
from typing import NamedTuple

from agent_time_machine.server.cli.committing.files import Files, Stored
from agent_time_machine.store.changes import OnConflict, merged
from agent_time_machine.store.history.own_diff import FileDiff, entry_of
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.timeline import Snapshot


class Draft(NamedTuple):
    """A commit to make."""

    message: str
    files: Sequence[FileDiff]
    snapshots: Sequence[Snapshot]


def still_staged(
    files: Files, staged: set[bytes], drafts: Sequence[Draft]
) -> dict[bytes, Stored | None]:
    """By git's names."""
    index = files.index() if staged else {}
    entries: dict[bytes, Entry | None] = {}

    def now(path: bytes) -> Entry | None:
        return (
            entries[path] if path in entries else files.entry(path, index.get(files.name_of(path)))
        )

    for draft in drafts:
        for file in draft.files:
            names = file.old_path, file.change.path
            if any(path in entries or files.name_of(path) in staged for path in names):
                # After `git mv`, it is staged under its new name already.
                entry = _with_change(files, now(names[1]) or now(names[0]), file, draft)
                entries |= {names[0]: None, names[1]: entry}
    return {files.name_of(path): files.store(path, entry) for path, entry in entries.items()}


def _with_change(files: Files, staged: Entry | None, file: FileDiff, draft: Draft) -> Entry | None:
    timeline, (path, old, new) = files.timeline, file.change
    before, after, own = (timeline.version(path, side) for side in (old, new, staged))
    # What was staged half way through the prompt gives way to what the prompt made of it.
    later = (
        timeline.trees.at(one.before, name)
        for one in draft.snapshots
        for name in {path, file.old_path}
    )
    is_outdated = any(own == timeline.version(path, side) for side in later)
    how = OnConflict.OVERRIDE if is_outdated and own else OnConflict.MINE
    on_disk = timeline.version(path, files.on_disk(path))
    oid = merged(path, before, after, own, on_disk, timeline.blobs, how=how)
    is_chmod = old and new and old.mode != new.mode
    with_mode = new if is_chmod or staged is None else staged
    return entry_of(timeline, oid, with_mode.mode if with_mode else 0)

"""What the index is to hold once the commits are made, in files where something was staged.

Each commit's change is applied to the staged version too, so the two still differ by the same.
"""

import contextlib
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.server.cli.committing.files import Files, Stored
from agent_time_machine.server.cli.committing.git import Git
from agent_time_machine.store.changes import Oid, Rebase, merged
from agent_time_machine.store.history.own_diff import FileDiff, entry_of
from agent_time_machine.store.history.own_work import OwnWork, still_standing
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.privacy.rule import Privacy


class Draft(NamedTuple):
    """A commit to make."""

    message: str
    files: Sequence[FileDiff]
    snapshots: Sequence[Snapshot]
    # They leave git, and stay on disk.
    untracked: Sequence[bytes] = ()


def index_at(git: Git, path: Path) -> dict[str, str]:
    """A copy keeps what git knows of each file's stamp, and of a sparse checkout."""
    with contextlib.suppress(FileNotFoundError):
        shutil.copy2(git.file("index"), path)
    return {"GIT_INDEX_FILE": str(path)}


def update(git: Git, wanted: Mapping[bytes, Stored | None], env: Mapping[str, str]) -> None:
    nothing = Stored(b"0", b"0" * len(git.blob_id([])))
    # Deletions go first, since a file may take a folder's place.
    ordered = sorted(wanted.items(), key=lambda item: item[1] is not None)
    records = (b"%b %b\t%b\0" % (*(stored or nothing), name) for name, stored in ordered)
    git.run("update-index", "-z", "--index-info", stdin=b"".join(records), env=env)


def index_with(git: Git, wanted: Mapping[bytes, Stored | None], copy: Path) -> bytes:
    """The person's index with these entries, made in the file `copy`."""
    env = index_at(git, copy)
    update(git, wanted, env)
    git.attempt("update-index", "-q", "--refresh", env=env)
    return copy.read_bytes()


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
    on_disk = timeline.version(path, files.on_disk(path))
    oid = _with_rest(files, path, own, draft) if after else None
    oid = oid or merged(path, before, after, own, on_disk, timeline.blobs)
    is_chmod = old and new and old.mode != new.mode
    with_mode = new if is_chmod or staged is None else staged
    return entry_of(timeline, oid, with_mode.mode if with_mode else 0)


def _with_rest(files: Files, path: bytes, staged: Oid, draft: Draft) -> Oid:
    """A file that was staged half way through the prompt lacks only what came after that."""
    timeline, workspace = files.timeline, files.timeline.workspace
    if not (staged and draft.snapshots):
        return None
    bounds = draft.snapshots[0].seq - 1, draft.snapshots[-1].seq
    for seq, _, _, state in reversed(workspace.snapshots.states(*bounds)):
        if timeline.version(path, timeline.trees.at(state, path)) == staged:
            rest = still_standing(workspace, [one for one in draft.snapshots if one.seq > seq])
            hunks = OwnWork(timeline, Privacy(workspace), rest).hunks() if rest else []
            on_disk = timeline.version(path, files.on_disk(path))
            rebase = Rebase(lambda _: staged, {path: on_disk}.get, timeline.blobs)
            rebase.apply(hunk for hunk in hunks if hunk.file[:2] == (path, path))
            return None if rebase.rests_on else rebase.now(path)
    return None

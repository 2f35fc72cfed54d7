"""One snapshot, one file as it was, and one file's versions."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from agent_time_machine.resources import results
from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.history.names import is_fixed
from agent_time_machine.store.history import elsewhere
from agent_time_machine.store.history import versions as saved
from agent_time_machine.store.history.comparison import compare
from agent_time_machine.store.history.patches import patch_of
from agent_time_machine.store.history.points import Point, resolve
from agent_time_machine.store.model.entries import (
    Kind,
    Reason,
    is_chunked,
    is_folder,
    is_gap,
    split_chunked,
)
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.places import Place
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.privacy.rule import Privacy, Private
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.resources.models import ChangeResult, ShowResult, SnapshotResult

_MOST_VERSIONS = 100
_LARGEST_HELD = 64 << 20
_MOST_NOT_COVERED = 50


def show(ctx: Context, id: str, *, patch: bool = False, max_changes: int = 200) -> ShowResult:
    if not is_fixed(ctx, id):
        ctx.catch_up()
    workspace = ctx.workspace
    snapshot = snapshot_at(workspace, resolve(workspace, id))
    gaps, gap_count, unsaved_count = results.state_gaps(workspace, snapshot.after)
    text = None
    if patch:
        changes = compare(workspace, snapshot.before, snapshot.after).changes
        text = b"".join(patch_of(workspace, changes)).decode()
    return {
        **results.snapshot_result(Privacy(workspace), snapshot, max_changes),
        "workspace": ctx.root_text,
        "gaps": gaps,
        "gap_count": gap_count,
        "unsaved_count": unsaved_count,
        "not_covered": _not_covered(workspace, snapshot),
        "changes_elsewhere": [*islice(_changes_elsewhere(workspace, snapshot), max_changes)],
        "patch": text,
    }


def _changes_elsewhere(workspace: Workspace, snapshot: Snapshot) -> Iterator[ChangeResult]:
    for other, part in elsewhere.changing(workspace, snapshot):
        place = Place(str(other.root), str(workspace.root))
        for row in other.snapshots.changes(part):
            yield results.change_result(row._replace(path=place.outer(row.path)))


def _not_covered(workspace: Workspace, snapshot: Snapshot) -> list[str]:
    """What could not be worked out before a call, and what it changed that had not been saved."""
    if snapshot.call is None:
        return []
    before = workspace.trees.root(snapshot.before)
    rows = workspace.snapshots.changes(snapshot)
    doubted = [row.path for row in rows if row.kind == Kind.GAP or row.change == "saved"]
    lost = [
        f"{path_text(path)}: {results.gap_detail(entry, workspace, path)}"
        for path in doubted[:_MOST_NOT_COVERED]
        if (entry := workspace.trees.lookup(before, path)) and is_gap(entry)
    ]
    return [*map(valid_text, snapshot.call.not_covered), *lost]


def snapshot_at(workspace: Workspace, point: Point) -> Snapshot:
    """The snapshot that led to this point."""
    if not point.before:
        return point.snapshot
    earlier = workspace.snapshots.before(point.snapshot.seq)
    if earlier is None or earlier.after != point.state:
        raise BadInput(
            f"No snapshot on the timeline led to {point.id}.",
            hint=Hint.NAME_SNAPSHOT_OR_DIFF(point.snapshot.id, point.id),
        )
    return earlier


def file_bytes(ctx: Context, id: str, path: str, *, for_model: bool = True) -> bytes:
    """A file's content, or a link's target, for a reader that must hold it whole."""
    oid = _content_id(ctx, id, path, for_model)
    if is_chunked(oid) and split_chunked(oid)[1] > _LARGEST_HELD:
        raise BadInput(
            f"{path_text(ctx.path(path))} is over {_LARGEST_HELD >> 20} MB.",
            hint=Hint.STREAM_THE_FILE(id, path),
        )
    if for_model and (private := Privacy(ctx.workspace).of_chunks(oid)):
        raise _not_served(path_text(ctx.path(path)), private)
    return b"".join(chunks.stream(oid, ctx.workspace.objects.read))


def file_stream(ctx: Context, id: str, path: str) -> tuple[int, Iterator[bytes]]:
    """For a person: the size of the content, and its bytes in pieces."""
    oid, read = _content_id(ctx, id, path, for_model=False), ctx.workspace.objects.read
    if is_chunked(oid):
        return split_chunked(oid)[1], chunks.stream(oid, read)
    return len(data := read(oid)), iter([data])


def _content_id(ctx: Context, id: str, path: str, for_model: bool) -> bytes:
    located = ctx.path(path)
    if not is_fixed(ctx, id):
        ctx.catch_up([located])
    workspace = ctx.workspace
    point = resolve(workspace, id)
    entry, name = workspace.trees.at(point.state, located), path_text(located)
    if is_folder(entry):
        raise BadInput(
            f"{name} is a folder in {point.id}.",
            hint=Hint.NAME_A_FILE(path),
        )
    private = Privacy(workspace).of_entry(located, entry)
    if private is Private.CREDENTIAL:
        raise BadInput(
            f"{name} is a credential, and is never shown.",
            hint=Hint.RESTORE_CREDENTIAL(point.id, path),
        )
    if entry is None or entry.reason:
        why = entry and results.gap_detail(entry, workspace, located)
        problem = f"was not saved in {point.id}: {why}" if why else ""
        last = saved.last_saved_in(workspace, located)
        raise BadInput(
            f"{name} {problem or f'does not exist in {point.id}'}.",
            hint=f"It was last saved in {last}." if last else Hint.NEVER_SAVED(),
        )
    if for_model and private:
        raise _not_served(name, private)
    return entry.oid


def _not_served(name: str, private: Private) -> BadInput:
    return BadInput(
        f"{name} is {results.WHY_PRIVATE[private]}, so its content is not served.",
        hint="It is saved, and a restore that names it brings it back.",
    )


def versions(ctx: Context, path: str) -> list[tuple[str, SnapshotResult]]:
    """The newest different versions: the ID that holds each, and that ID's snapshot."""
    located = ctx.path(path)
    ctx.catch_up([located])
    workspace, privacy = ctx.workspace, Privacy(ctx.workspace)
    return [
        (point.id, results.snapshot_result(privacy, point.snapshot, 20, located))
        for point in islice(saved.versions(workspace, located), _MOST_VERSIONS)
    ]


def why_unsaved(ctx: Context, path: str) -> str:
    """Empty if the path was never seen as a gap."""
    gap = saved.last_gap(ctx.workspace, ctx.path(path))
    if gap is None or gap.reason is Reason.PENDING:
        return ""
    return results.gap_detail(gap, ctx.workspace, ctx.path(path))

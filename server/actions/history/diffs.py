"""Comparing two states, whole or in pages."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from agent_time_machine.resources import results
from agent_time_machine.resources.escaping import path_text
from agent_time_machine.resources.wording import count
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.history.names import is_fixed
from agent_time_machine.server.actions.history.showing import snapshot_at
from agent_time_machine.store.history.comparison import Comparison
from agent_time_machine.store.history.joint_reading import compare_across, reading_all
from agent_time_machine.store.history.patches import chunk_of, has_patch, lines_of, patch_of
from agent_time_machine.store.history.points import Point, resolve, workspace_holding
from agent_time_machine.store.history.versions import last_saved_in
from agent_time_machine.store.ledger.snapshots import ChangeRow
from agent_time_machine.store.model import places
from agent_time_machine.store.model.entries import Change
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.privacy.rule import Private
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.resources.models import ChangeResult, DiffResult, GapResult

GAPS_LISTED = 50
_NAMED = 3

Item = TypeVar("Item")


class Place(NamedTuple):
    """Where a page starts. It names both states, so that later edits do not shift the pages."""

    old: str
    new: str
    file: int = 0
    offset: int = 0

    def cursor(self, file: int, offset: int) -> str:
        return f"{self.old}.{self.new}.{file}.{offset}"


class _Side(NamedTuple):
    workspace: Workspace
    point: Point


class Streamed(NamedTuple):
    chunks: Iterator[bytes]
    differs: bool
    gaps: list[GapResult]
    warnings: list[str]


def diff(
    ctx: Context,
    id: str,
    other: str | None = None,
    *,
    paths: Iterable[str] = (),
    ignored: bool = False,
    own: bool = False,
    stat: bool = False,
    renames: bool = False,
    cursor: str | None = None,
    max_chars: int | None = None,
) -> DiffResult:
    """From `id` to `other` or the workspace; with `own`, the snapshot's own change.

    `stat` leaves the patch out. A paged patch is for reading, and leaves binary content out.
    Without `renames`, a file that was renamed is one deletion and one addition.
    """
    within = ctx.paths(paths)
    if cursor:
        place = place_of(cursor)
        old, new = _side(ctx, place.old), _side(ctx, place.new)
        warnings: list[str] = []
    else:
        old, new, warnings = _sides(ctx, id, other, within, own)
        place = Place(old.point.id, new.point.id)
    workspace, found = _compared(ctx, old, new, within, ignored)
    changes = [(change, change.path) for change in found.changes]
    if renames:  # A plain diff does not pay for importing the engine.
        from agent_time_machine.store.history.renamed_files import with_renames

        changes = with_renames(workspace, found.changes)
    if cursor and place.file >= len(changes):
        raise bad_cursor(cursor)

    def shown(pair: tuple[Change, bytes]) -> tuple[ChangeResult, bytes]:
        (change, old_path), binary = pair, max_chars is None
        file = _file(workspace, change)
        if old_path != change.path:
            file["renamed_from"] = path_text(old_path)
        return file, b"" if stat else chunk_of(workspace, change, binary=binary, old_path=old_path)

    files, patch, following = page(changes, shown, place, max_chars)
    return {
        "workspace": ctx.root_text,
        "from_id": old.point.id,
        "to_id": new.point.id if own or other is not None else None,
        "files": files,
        "file_count": len(changes),
        "patch": patch,
        "gaps": [] if cursor else results.gap_results(ctx.workspace, found.gaps, GAPS_LISTED),
        "next_cursor": following,
        "warnings": [] if cursor else [*warnings, *left_out(found.withheld, found.gaps)],
    }


def streamed(
    ctx: Context,
    id: str,
    other: str | None = None,
    *,
    paths: Iterable[str] = (),
    ignored: bool = False,
    own: bool = False,
) -> Streamed:
    """The patch a file at a time, with all that it leaves out. Bad input fails at once."""
    within = ctx.paths(paths)
    old, new, warnings = _sides(ctx, id, other, within, own)
    workspace, found = _compared(ctx, old, new, within, ignored)
    unspelt = [change.path for change in found.changes if not has_patch(change)]
    warnings += left_out(found.withheld, found.gaps)
    if unspelt:
        warnings.append(f"Changed in a way that a patch cannot say: {some_names(unspelt, _NAMED)}.")
    gaps = results.gap_results(ctx.workspace, found.gaps, GAPS_LISTED)
    return Streamed(patch_of(workspace, found.changes), bool(found.changes), gaps, warnings)


def _sides(
    ctx: Context, id: str, other: str | None, within: Sequence[bytes], own: bool
) -> tuple[_Side, _Side, list[str]]:
    # Catching up moves `last` to the workspace itself, and that diff would always be empty.
    head = ctx.workspace.snapshots.latest() if id == "last" and other is None and not own else None
    fixed = is_fixed(ctx, id) and (own or (other is not None and is_fixed(ctx, other)))
    warnings = [] if fixed else ctx.catch_up(within)
    old = _side(ctx, head.id if head else id)
    if own:
        snapshot = snapshot_at(*old)
        old, new = (_Side(old.workspace, Point(snapshot, before)) for before in (True, False))
    elif other is not None:
        new = _side(ctx, other)
    else:
        newest = ctx.workspace.snapshots.latest()
        new = _Side(ctx.workspace, Point(newest, False)) if newest else old
    readable = reading_all(ctx.workspace, [old.workspace, new.workspace])
    check_paths(readable, within, old.point.state, new.point.state)
    return old, new, warnings


def _side(ctx: Context, text: str) -> _Side:
    """An id may be of any workspace that this reader can reach."""
    try:
        return _Side(ctx.workspace, resolve(ctx.workspace, text))
    except BadInput:
        found = workspace_holding(ctx.workspace, text.strip().removesuffix("^"))
        if found is None or not places.Place(found.path, str(ctx.root)).is_within(ctx.reach):
            raise
    other = ctx.of(Path(found.path)).workspace
    return _Side(other, resolve(other, text))


def _compared(
    ctx: Context, old: _Side, new: _Side, within: Sequence[bytes], ignored: bool
) -> tuple[Workspace, Comparison]:
    """With a workspace that can read both sides."""
    both = [old.workspace, new.workspace]
    found = compare_across(both, old.point.state, new.point.state, within, private=ignored)
    return reading_all(old.workspace, both), found


def check_paths(workspace: Workspace, within: Sequence[bytes], *states: bytes) -> None:
    for path in within:
        known = any(workspace.trees.at(state, path) for state in states)
        on_disk = os.path.lexists(workspace.root / os.fsdecode(path))
        if path and not (known or on_disk or last_saved_in(workspace, path)):
            raise BadInput(
                f"{path_text(path)} is not in the workspace, and no snapshot holds it.",
                hint="Check the spelling, or name no path to compare everything.",
            )


def page(
    changes: Sequence[Item],
    shown: Callable[[Item], tuple[ChangeResult, bytes]],
    start: Place,
    max_chars: int | None,
) -> tuple[list[ChangeResult], str, str | None]:
    """The files that fit, their patch, and the cursor of the next page."""
    files: list[ChangeResult] = []
    pieces: list[str] = []
    room, offset = max_chars, start.offset
    for index in range(start.file, len(changes)):
        file, chunk = shown(changes[index])
        text = chunk.decode(errors="backslashreplace")[offset:]
        if room is not None:
            room -= len(json.dumps(file))
            if files and len(text) > room:
                return files, "".join(pieces), start.cursor(index, 0)
            if len(text) > (room := max(room, 200)):
                cut = text.rfind("\n", 0, room) + 1 or room
                return [file], text[:cut], start.cursor(index, offset + cut)
            room -= len(text)
        files.append(file)
        pieces.append(text)
        offset = 0
    return files, "".join(pieces), None


def _file(workspace: Workspace, change: Change) -> ChangeResult:
    entry = change.after or change.before
    assert entry is not None
    lines = lines_of(workspace, change) or (None, None)
    row = ChangeRow(change.path, change.name, entry.kind, change.ignored, *lines)
    return results.change_result(row)


def left_out(withheld: Sequence[tuple[bytes, Private]], gaps: Sized) -> Iterator[str]:
    for why, words in results.WHY_PRIVATE.items():
        if names := [path for path, reason in withheld if reason is why]:
            yield f"Changed, but {words} and left out: {some_names(names, _NAMED)}."
    if len(gaps) > GAPS_LISTED:
        yield f"{count(len(gaps) - GAPS_LISTED, 'more path')} could not be compared."


def place_of(cursor: str) -> Place:
    found = re.fullmatch(r"(\w+\^?)\.(\w+\^?)\.([0-9]{1,12})\.([0-9]{1,12})", cursor)
    if found is None:
        raise bad_cursor(cursor)
    return Place(found[1], found[2], int(found[3]), int(found[4]))


def bad_cursor(cursor: str) -> BadInput:
    return BadInput(
        f"{cursor[:80]!r} is not a cursor of this diff.",
        hint="Pass the `next_cursor` of the page before with the same paths, or no cursor.",
    )

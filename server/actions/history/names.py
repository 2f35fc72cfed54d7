"""Recognising and completing IDs, paths and sessions. Nothing here records, so a Tab is quick."""

from agent_time_machine.resources.escaping import path_bytes, path_text, valid_text
from agent_time_machine.server.actions.context import Context
from agent_time_machine.store.history import filters
from agent_time_machine.store.history.points import resolve
from agent_time_machine.store.model.entries import is_folder, is_gap
from agent_time_machine.store.model.errors import BadInput

_IDS_OFFERED = 50


def is_id(ctx: Context, text: str) -> bool:
    """Whether the text names a point on the timeline."""
    if not ctx.recorded:
        return False
    try:
        resolve(ctx.workspace, text)
    except BadInput:
        return False
    return True


def is_fixed(ctx: Context, id: str) -> bool:
    """Whether this is a whole id, whose meaning nothing newly recorded could change."""
    return id.isascii() and ctx.workspace.snapshots.get(id.removesuffix("^")) is not None


def complete_ids(ctx: Context, prefix: str) -> list[str]:
    if not ctx.recorded:
        return []
    snapshots = ctx.workspace.snapshots
    names = [name for name in ("last", *snapshots.labels()) if name.startswith(prefix)]
    return [*dict.fromkeys([*names, *snapshots.ids(valid_text(prefix), _IDS_OFFERED)])]


def complete_paths(ctx: Context, id: str, prefix: str) -> list[str]:
    """One level at a time, spelt from the workspace's root. A folder ends in a slash."""
    if not is_id(ctx, id):
        return []
    workspace = ctx.workspace
    typed_folder, slash, start = prefix.rpartition("/")
    folder = workspace.trees.at(resolve(workspace, id).state, path_bytes(typed_folder))
    return [
        f"{typed_folder}{slash}{path_text(name)}{'/' * is_folder(entry)}"
        for name, entry in sorted(workspace.trees.children(folder).items())
        if entry is not None and not is_gap(entry) and path_text(name).startswith(start)
    ]


def sessions(ctx: Context) -> list[str]:
    return filters.sessions(ctx.workspace) if ctx.recorded else []

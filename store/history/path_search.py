"""From a part of a path to the paths that the timeline knows, deleted ones too."""

from functools import lru_cache

from agent_time_machine.store.history.versions import last_saved_in
from agent_time_machine.store.workspace import Workspace


def is_known(workspace: Workspace, path: bytes) -> bool:
    latest = workspace.snapshots.latest()
    return bool(
        (latest and workspace.trees.at(latest.after, path))
        or path in workspace.changes.paths_holding(path)
        or last_saved_in(workspace, path)
    )


def paths_like(workspace: Workspace, part: bytes) -> tuple[list[bytes], list[bytes]]:
    """Those that end in these whole names, and those that hold the text in any case.

    `tax.py` ends `api/tax.py`, and is only held by `api/syntax.py`. Short paths come first.
    """
    latest, lower = workspace.snapshots.latest(), part.lower()
    present = _paths_in(workspace, latest.after) if latest else []
    holding = {path for path in present if lower in path.lower()}
    holding.update(workspace.changes.paths_holding(part))
    ordered = sorted(holding, key=lambda path: (len(path), path))
    return [path for path in ordered if path.endswith(b"/" + part)], ordered


@lru_cache(maxsize=1)  # It is asked again as a person types.
def _paths_in(workspace: Workspace, state: bytes) -> list[bytes]:
    return [change.path for change in workspace.trees.diff(None, workspace.trees.root(state))]

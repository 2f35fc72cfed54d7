"""What a model is told after a restore, so that it stops relying on what it has read."""

from collections.abc import Sequence

from agent_time_machine.resources.escaping import path_text, printable
from agent_time_machine.store.model.entries import Kind
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.workspace import Workspace

_MOST_NAMED = 30
_WORDS = {"added": "back", "deleted": "removed"}


def restores_text(workspace: Workspace, restores: Sequence[Snapshot]) -> str:
    changed = {
        row.path: _WORDS.get(row.change, "changed")
        for restore in restores
        for row in workspace.snapshots.changes(restore)
        if row.kind != Kind.FOLDER
    }
    if not changed:
        return ""
    # Edits first: a model that misses one of those writes the old code back.
    ordered = sorted(changed, key=lambda path: (changed[path] != "changed", path))
    names = [f"{printable(path_text(path))} ({changed[path]})" for path in ordered[:_MOST_NAMED]]
    if more := len(ordered) - len(names):
        names.append(f"and {more:,} more (`tm show {restores[-1].id}` lists them)")
    return (
        f"tm: an undo or restore has changed files in {printable(str(workspace.root))}: "
        f"{', '.join(names)}. Read them again before you rely on them, and do not make the "
        "undone change again unless the user asks."
    )

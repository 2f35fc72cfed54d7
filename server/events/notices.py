"""What a hook's reply tells the person and the model."""

import time
from collections.abc import Sequence
from itertools import chain

from agent_time_machine.resources.escaping import path_text, printable, valid_text
from agent_time_machine.resources.notices import notice_text
from agent_time_machine.server.agents.base.events import Event
from agent_time_machine.server.events.protocol import Request
from agent_time_machine.server.events.routing import Router
from agent_time_machine.store.history import elsewhere
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.entries import Kind
from agent_time_machine.store.model.places import Place
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.workspace import Workspace

FAILED_TESTS = (
    "tm: if this passed before, time_machine_recover (or `tm recover`) names the edit that most "
    "likely broke it."
)
# A notice waits this long for a session in its own workspace. Then any session tells it.
_OWN_SESSION_SECONDS = 600
_MOST_NAMED = 30
_WORDS = {"added": "back", "deleted": "removed"}


def take_notices(home: Home, request: Request, event: Event) -> list[str]:
    """For the person. Each is told once."""
    if not (untold := home.notices.untold()):
        return []
    root = Router(home, event, request.fields.get("workspace", ""), request.agent).root
    folders = {known.id: known.path for known in home.registry.all()}
    lines = []
    for owner, topic in untold:
        notice = home.notices.get(owner, topic)
        if notice is None or owner not in folders:  # Its timeline was erased.
            home.notices.claim(owner, topic)
            continue
        due = folders[owner] == str(root) or time.time() - notice.began > _OWN_SESSION_SECONDS
        if due and home.notices.claim(owner, topic):
            lines.append(printable(valid_text(f"tm, in {folders[owner]}: {notice_text(notice)}")))
    return lines


def restores_text(workspace: Workspace, restores: Sequence[Snapshot]) -> str:
    """For the model, so that it stops relying on what it has read."""
    changed: dict[bytes, str] = {}
    for restore in restores:
        replayed = filter(None, map(workspace.snapshots.get, restore.copies))
        here = ((workspace, one) for one in (*replayed, restore))
        for own, part in chain(here, elsewhere.changing(workspace, restore)):
            place = Place(str(own.root), str(workspace.root))
            rows = (row for row in own.snapshots.changes(part) if row.kind != Kind.FOLDER)
            words = _WORDS | {"added": "new"} if part.copy_of else _WORDS
            changed |= {place.outer(row.path): words.get(row.change, "changed") for row in rows}
    if not changed:
        return ""
    # Edits first: a model that misses one of those writes the old code back.
    ordered = sorted(changed, key=lambda path: (changed[path] != "changed", path))
    names = [f"{printable(path_text(path))} ({changed[path]})" for path in ordered[:_MOST_NAMED]]
    if more := len(ordered) - len(names):
        names.append(f"and {more:,} more (`tm show {restores[-1].id}` lists them)")
    files = f"{printable(str(workspace.root))}: {', '.join(names)}"
    if all(restore.copies for restore in restores):
        return (
            f"tm: a replay has changed files in {files}. Read them again before you rely on them."
        )
    return (
        f"tm: an undo or restore has changed files in {files}. Read them again before you rely on "
        "them, and do not make the undone change again unless the user asks."
    )

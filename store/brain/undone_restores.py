"""Undoing a restore also resets the merge bases that the restore moved.

A restore brings in another machine's line, and `tm redo` takes it out again. With the new base,
that would look like a deletion made here, and the next backup would send it. So each restore notes
the bases that it moved, and the local history tells whether its writes still stand.
"""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from agent_time_machine.store.brain import ancestry
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.model.errors import NotRecorded
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.model.plans import Status, StoredPlan
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.remote.commits import File
from agent_time_machine.store.remote.push_journal import BranchState
from agent_time_machine.store.workspace import Workspace

_RESTORES_KEPT = 50


class Moved(NamedTuple):
    """A file that a restore wrote or deleted. None stands for no file."""

    # On the remote.
    name: bytes
    old_base: File | None
    before: bytes | None
    after: bytes | None


def note_restore(brain: Brain, moved: Mapping[bytes, Moved], settled: set[bytes]) -> None:
    """Call it just after the restore's plan. The `settled` files have a new base from it."""
    restores, plans = brain.files.get("restores") or [], _plans(brain)
    for restore in restores:
        for path in settled.intersection(_reversed_files(restore, plans)):
            del restore["files"][decode_path(path)]
    if moved and plans:
        files = {
            decode_path(path): {
                "name": decode_path(one.name),
                "base": one.old_base and [one.old_base.mode, one.old_base.oid.hex()],
                "before": _blob_id(one.before),
                "after": _blob_id(one.after),
            }
            for path, one in moved.items()
        }
        restores.append({"time": plans[-1].time, "snapshot": plans[-1].snapshot, "files": files})
    brain.files.note(restores=[one for one in restores if one["files"]][-_RESTORES_KEPT:])


def with_old_bases(brain: Brain, sent: BranchState) -> BranchState:
    """Each file whose restore was taken back gets the base that it had before."""
    if not (restores := brain.files.get("restores")):
        return sent
    bases, marks, plans = dict(ancestry.bases(sent)), dict(sent.notes), _plans(brain)
    for restore in reversed(restores):
        for path in _reversed_files(restore, plans):
            noted = restore["files"][decode_path(path)]
            name = encode_path(noted.get("name", decode_path(path)))
            marks.pop(decode_path(name), None)
            bases.pop(name, None)
            if base := noted["base"]:
                bases[name] = File(base[0], bytes.fromhex(base[1]))
    return sent._replace(bases=bases, notes=marks)


def _reversed_files(restore: dict[str, Any], plans: list[StoredPlan]) -> set[bytes]:
    files = {encode_path(name): one for name, one in restore["files"].items()}
    found = set()
    for stored in (one for one in plans if one.time > restore["time"]):
        undoes_it = restore["snapshot"] in stored.plan.undoes
        for step in (one for one in stored.plan.steps if one.path in files):
            written = step.wanted.oid.hex() if step.wanted else None
            if written == files[step.path]["after"]:
                found.discard(step.path)
            elif undoes_it or written == files[step.path]["before"]:
                found.add(step.path)
    return found


def _plans(brain: Brain) -> list[StoredPlan]:
    """Those that have written in the agent's home, oldest first."""
    try:
        workspace = Workspace.open(brain.home, brain.root)
    except NotRecorded:
        return []
    with contextlib.closing(workspace):
        plans = workspace.plans.with_status(Status.APPLIED, Status.INTERRUPTED)
    return [one for one in reversed(plans) if not one.plan.destination]


def _blob_id(data: bytes | None) -> str | None:
    return None if data is None else object_id(BLOB, data).hex()

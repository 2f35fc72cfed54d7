"""What belongs to some calls beyond the files that git sees, and what may belong to them."""

from collections.abc import Container, Iterator, Sequence
from itertools import islice

from agent_time_machine.store.history.selection import Selection, shortened, standing
from agent_time_machine.store.ledger.queries import Changed, How, SnapshotQuery
from agent_time_machine.store.model.file_names import is_credential, is_log_or_cache
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.model.timeline import Call, Cause, Snapshot
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.scanning.sqlite_files import with_logs
from agent_time_machine.store.workspace import Workspace

_NAMES_SHOWN = 10
_LATER_NAMED = 5


def only_logs_or_caches(workspace: Workspace, snapshot: Snapshot) -> bool:
    """Whether all that a call changed is ignored, and is a log, a cache or a folder of output."""
    return bool(snapshot.call and snapshot.ignored_only) and all(
        is_log_or_cache(row.path)
        or row.kind == "folder"
        or row.change == "saved"
        or (row.kind == "gap" and row.change == "added")
        for row in workspace.snapshots.changes(snapshot)
    )


def with_ignored_files(workspace: Workspace, selected: Selection) -> Selection:
    """What a call wrote goes back even if git ignores it, apart from logs and caches.

    A credential that the call did not name stays too: programs renew those as they run.
    """
    found = (
        row.path
        for snapshot in selected.snapshots
        if snapshot.call
        for row in workspace.snapshots.changes(snapshot)
        if row.ignored and row.kind not in ("gap", "folder") and not row.change.endswith("saved")
    )
    wanted = (path for path in found if not (is_log_or_cache(path) or is_credential(path)))
    return selected._replace(ignored=tuple(dict.fromkeys(wanted)))


def with_changes_in_doubt(
    workspace: Workspace, selected: Selection, calls: Sequence[Call], chosen: Sequence[bytes]
) -> Selection:
    """Name what changed during these calls and may be someone else's. It is kept.

    Whoever chooses such a file by its own path has settled the doubt, and it goes back too.
    """
    by_id = {call.id: call for call in calls}
    changed = Changed(within=chosen, how=How.ON_DISK)
    query = SnapshotQuery(causes=[Cause.OUTSIDE, Cause.MANUAL], during=[*by_id], changed=changed)
    exact, taken = with_logs(chosen), []
    warnings: list[Message] = []
    for snapshot in standing(workspace, query):
        files = [*_files(workspace, snapshot, chosen)]
        if files and exact.issuperset(files):
            taken.append(snapshot)
        elif files:
            warnings.append(_kept(workspace, snapshot, by_id[snapshot.during], files))
    return selected._replace(
        snapshots=sorted([*selected.snapshots, *taken], key=lambda one: -one.seq),
        warnings=(*selected.warnings, *warnings),
    )


def in_doubt_since(
    workspace: Workspace, seq: int, chosen: Sequence[bytes], apart_from: Container[str] = ()
) -> tuple[Message, ...]:
    """What changed during the test runs, and the like, that an undo with no id passes over."""
    changed = Changed(within=chosen, how=How.ON_DISK)
    later = standing(workspace, SnapshotQuery(after_seq=seq, in_doubt=True, changed=changed))
    return tuple(
        _kept(workspace, snapshot, run.call, files)
        for snapshot in islice(later, _LATER_NAMED)
        if snapshot.during not in apart_from
        and (run := workspace.runs.get(snapshot.during))
        and (files := [*_files(workspace, snapshot, chosen)])
    )


def _kept(workspace: Workspace, snapshot: Snapshot, call: Call, files: list[bytes]) -> Message:
    call = public_call(Privacy(workspace), call)
    names = some_names(files, _NAMES_SHOWN)
    return Warn.KEPT_IN_DOUBT(snapshot.id, f'"{shortened(call.command or call.tool)}"', names)


def _files(workspace: Workspace, snapshot: Snapshot, chosen: Sequence[bytes]) -> Iterator[bytes]:
    rows = (
        row for top in chosen or [b""] for row in workspace.snapshots.changes(snapshot, under=top)
    )
    yield from dict.fromkeys(row.path for row in rows if row.kind != "folder")

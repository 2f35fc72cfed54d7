"""The saved versions of one path."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from agent_time_machine.store.history.points import Point
from agent_time_machine.store.ledger.queries import Changed, How, SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, is_folder, is_gap
from agent_time_machine.store.model.git_changes import GitAction, GitPart
from agent_time_machine.store.model.timeline import Cause, Snapshot
from agent_time_machine.store.workspace import Workspace

# The longest pause between two snapshots of one `rm -r`.
_ONE_DELETION_SECONDS = 30
_IGNORE_RULES = (b".gitignore", b".git")
# Every snapshot's reply names the same gaps. For each, the last snapshot known not to have it.
_never_saved: WeakKeyDictionary[Workspace, dict[bytes, int]] = WeakKeyDictionary()


def last_saved_in(workspace: Workspace, path: bytes) -> str | None:
    """The ID of the newest state that holds this file or folder."""
    never = _never_saved.setdefault(workspace, {})
    if (known := never.get(path)) is not None:
        if seq := workspace.changes.untouched_until(path, known):
            never[path] = seq
            return None
        never.pop(path, None)
    latest = workspace.snapshots.latest()
    if latest is None or not path:
        return None
    if _saved(workspace, Point(latest, False), path):
        return latest.id
    for snapshot in _turning_points(workspace, path):
        for point in (Point(snapshot, False), Point(snapshot, True)):
            if _saved(workspace, point, path):
                return point.id
    never[path] = latest.seq
    return None


def last_gap(workspace: Workspace, path: bytes) -> Entry | None:
    """The gap that last stood for this path, even if the file is gone by now."""
    named = SnapshotQuery(changed=Changed(exactly=[path]))
    snapshots = workspace.snapshots
    for snapshot in filter(None, (snapshots.latest(), snapshots.newest(named))):
        for state in (snapshot.after, snapshot.before):
            if is_gap(entry := workspace.trees.at(state, path)):
                return entry
    return None


def last_whole(workspace: Workspace) -> Point | None:
    """The last state of a workspace that is gone, from before its deletion began."""
    if (point := next(versions(workspace, b""), None)) is None:
        return None
    # Versions go by files alone. Git may have gained a commit since, or begun to go before them.
    if point.before or _breaks_git(workspace, point.snapshot):
        point = Point(point.snapshot, True)
        for snapshot in workspace.snapshots.where(SnapshotQuery(before_seq=point.snapshot.seq)):
            pause = point.snapshot.time - snapshot.time
            if pause > _ONE_DELETION_SECONDS or not _breaks_git(workspace, snapshot):
                break
            point = Point(snapshot, True)
        return point
    for snapshot in workspace.snapshots.where(SnapshotQuery(after_seq=point.snapshot.seq)):
        is_git_alone = snapshot.changes_git and snapshot.after == point.state
        if is_git_alone and not _breaks_git(workspace, snapshot):
            return Point(snapshot, False)
    return point


def _breaks_git(workspace: Workspace, snapshot: Snapshot) -> bool:
    """Whether this may be the part of an `rm -r` that went through `.git`, and no file."""
    rows = workspace.snapshots.changes(snapshot)
    if snapshot.cause is not Cause.OUTSIDE or any(row.kind != "gap" for row in rows):
        return False
    return any(
        change.action is GitAction.DELETED or change.part is GitPart.DAMAGE
        for change in snapshot.git_changes
    )


def versions(workspace: Workspace, path: bytes) -> Iterator[Point]:
    """A point for each different version, newest first.

    A version goes by the snapshot that made it. One that was then deleted, or whose making is
    not on the timeline, goes by the point just before it ended. A folder that was caught half
    deleted is no version.
    """
    seen: set[object] = set()

    def unseen(point: Point, entry: Entry | None) -> Iterator[Point]:
        if entry is not None and (key := _identity(entry)) not in seen:
            seen.add(key)
            yield point

    waiting: tuple[Point, Entry | None] | None = None
    # While stepping back through a folder's deletion: the earliest that it could have gone on.
    going_since: float | None = None
    if latest := workspace.snapshots.latest():
        waiting = Point(latest, False), _saved(workspace, Point(latest, False), path)
        if is_folder(waiting[1]) and not workspace.origin and not workspace.root.is_dir():
            going_since = 0  # The end of a whole workspace may not be on the timeline.
    for snapshot in _turning_points(workspace, path):
        after, before = Point(snapshot, False), Point(snapshot, True)
        made, ended = _saved(workspace, after, path), _saved(workspace, before, path)
        if (
            going_since is not None
            and snapshot.time >= going_since
            and _is_mid_deletion(workspace, snapshot, path)
        ):
            waiting, going_since = (before, ended), snapshot.time - _ONE_DELETION_SECONDS
            continue
        if waiting and (waiting[1] != made or (going_since and waiting[0].before)):
            yield from unseen(*waiting)
        going_since = None
        yield from unseen(after, made)
        waiting = before, ended
        if made is None and is_folder(ended) and snapshot.cause is Cause.OUTSIDE:
            going_since = snapshot.time - _ONE_DELETION_SECONDS
        elif made is None:
            yield from unseen(*waiting)
    if waiting:
        yield from unseen(*waiting)


def _turning_points(workspace: Workspace, path: bytes) -> Iterator[Snapshot]:
    """The snapshots that changed the path, and the oldest, which speaks for those pruned."""
    snapshots, last = workspace.snapshots, None
    for last in snapshots.where(SnapshotQuery(changed=Changed([path], how=How.VERSIONED)), 50):
        yield last
    if (oldest := snapshots.oldest()) is not None and oldest != last:
        yield oldest


def _is_mid_deletion(workspace: Workspace, snapshot: Snapshot, path: bytes) -> bool:
    """A call is recorded when it ends. Only an outside change can be caught part way."""
    if snapshot.cause is not Cause.OUTSIDE or snapshot.git_move:
        return False
    rows = workspace.snapshots.changes(snapshot, under=path)
    gone = {paths.split(row.path)[1] for row in rows if row.change == "deleted"}
    # Once the ignore rules have gone, what is left of `node_modules` seems to be new.
    if not gone.isdisjoint(_IGNORE_RULES):
        return True
    # A file that goes while it is being read becomes a gap.
    return bool(gone) and all(row.change in ("deleted", "unsaved") for row in rows)


def _saved(workspace: Workspace, point: Point, path: bytes) -> Entry | None:
    entry = workspace.trees.at(point.state, path)
    return entry if entry is not None and entry.reason is None else None


def _identity(entry: Entry) -> object:
    # Sealing the same bytes twice gives two blobs, and only the mark says that they are one.
    return (
        entry.kind,
        entry.mode,
        entry.mark if entry.mark and entry.kind is Kind.FILE else entry.oid,
    )

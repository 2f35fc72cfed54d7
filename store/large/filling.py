"""Putting what a reader found on the timeline. Needs the writer's lock.

A gap of a large file is filled in where it stands, in every snapshot that has it. The timeline is
then as if the scan had read the file: the change belongs to the call that made it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.ledger.snapshots import ChangeRow
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Entry, is_folder
from agent_time_machine.store.model.former import version_of
from agent_time_machine.store.model.timeline import Cause, Snapshot
from agent_time_machine.store.recording import backlog
from agent_time_machine.store.recording.backlog import Unread
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.recording.writer import Writer, change_rows
from agent_time_machine.store.scanning import sqlite_files
from agent_time_machine.store.upkeep.rewriting import with_children, with_roots

# What should stand at a path, given what does.
_Swap = Callable[[bytes, Entry | None], Entry | None]


class Filling(NamedTuple):
    unread: Unread
    # By the mark of the gap that each replaces. It is another gap if the quota had no room.
    entries: Mapping[str, Entry]


def fill(tracker: Tracker, fillings: Sequence[Filling]) -> None:
    """One transaction. A snapshot that turns out to have changed nothing, as by `touch`, goes."""
    workspace, writer = tracker.workspace, tracker.writer
    waiting, keys = backlog.unread(workspace), {one.unread.key for one in fillings}
    found = [*(one.unread for one in fillings), *(one for one in waiting if one.key in keys)]
    places = {place for one in found for place in one.places}
    entries = {mark: entry for one in fillings for mark, entry in one.entries.items()}

    def swap(_: bytes, entry: Entry | None) -> Entry | None:
        if entry is None or not backlog.key_of(entry) or entry.mark not in entries:
            return entry
        return entries[entry.mark]._replace(area=entry.area)

    filled: dict[bytes, Entry | None] = {}

    def root_of(state: bytes) -> Entry | None:
        if state not in filled:
            filled[state] = _swapped(writer, writer.trees.root(state), b"", [*places], swap)
        return filled[state]

    was, since = tracker.recorded(), min(one.since for one in found)
    revised: list[tuple[int, ChangeRow]] = []
    unchanged: list[tuple[int, bytes]] = []
    emptied: list[str] = []
    for old in [*workspace.snapshots.where(SnapshotQuery(after_seq=since - 1))]:
        if (new := with_roots(writer, old, root_of)) == old:
            continue
        if old.before != old.after and new.before == new.after and _is_only_its_change(old):
            emptied.append(old.id)
            continue
        changes = writer.trees.diff(root_of(old.before), root_of(old.after))
        own = [change for change in changes if change.path in places]
        writer.requeue(new)
        revised += [(new.seq, row) for row in change_rows(own, writer.batch.read)]
        unchanged += [(new.seq, path) for path in places - {change.path for change in own}]

    def along_with() -> None:
        versions = {mark.encode(): version_of(entry) for mark, entry in entries.items()}
        workspace.formers.rename_versions(since, versions)
        workspace.snapshots.revise_changes(revised)
        workspace.snapshots.remove_changes(unchanged)
        workspace.snapshots.remove(emptied)
        workspace.log.append([], dict.fromkeys(emptied, b""))
        backlog.put(workspace, [one for one in waiting if one.key not in keys])

    writer.commit(along_with)
    writer.note_refusals(was, tracker.recorded())


def record_later_version(tracker: Tracker, unread: Unread, members: Mapping[bytes, Entry]) -> None:
    """For a file in use, which no gap's mark names by the time that it is read."""
    writer, before = tracker.writer, tracker.recorded()
    places = sqlite_files.members(unread.path) if unread.is_database else [unread.path]
    if not backlog.key_of(tracker.trees.lookup(before, unread.path)):
        return
    area = Area.IGNORED if unread.is_ignored else Area.FILES

    def swap(path: bytes, _: Entry | None) -> Entry | None:
        entry = members.get(paths.split(path)[1])
        return entry and entry._replace(area=area)

    after = _swapped(writer, before, b"", places, swap)
    head = tracker.head
    assert head is not None
    changes = [*tracker.trees.diff(before, after)]
    details = {"position": head.position, "ignored_only": unread.is_ignored}
    writer.queue(Cause.OUTSIDE, before, after, changes, **details)
    writer.commit()


def _is_only_its_change(snapshot: Snapshot) -> bool:
    is_plain = not (snapshot.labels or snapshot.changes_git or snapshot.git_move or snapshot.marker)
    return is_plain and snapshot.cause in (Cause.CALL, Cause.OUTSIDE, Cause.MANUAL)


def _swapped(
    writer: Writer, entry: Entry | None, path: bytes, places: Sequence[bytes], swap: _Swap
) -> Entry | None:
    """`places` are relative to `path`."""
    if b"" in places:
        entry = swap(path, entry)
    if entry is None or not is_folder(entry):
        return entry
    below: dict[bytes, list[bytes]] = {}
    for place in filter(None, places):
        name, _, rest = place.partition(b"/")
        below.setdefault(name, []).append(rest)
    old = writer.trees.children(entry)
    new = {
        name: _swapped(writer, old.get(name), paths.join(path, name), rests, swap)
        for name, rests in below.items()
    }
    return with_children(writer, entry, {n: one for n, one in new.items() if one != old.get(n)})

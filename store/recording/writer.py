"""Making snapshots durable.

The order of writes, and what a crash leaves:
1. A large batch becomes a synced pack. A crash leaves a pack that nothing points at.
2. One synced ledger transaction holds the snapshots, with their refs and any loose objects in
   its log. The snapshots exist from here on.
3. Loose objects, then refs, are written to git; the recorder sends its reply first. A crash leaves
   them in the log, where readers find them, until `Log.settle` writes them again.
"""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from agent_time_machine.store.home.notices import Topic
from agent_time_machine.store.ledger.snapshots import ChangeRow
from agent_time_machine.store.model.entries import Area, Change, Entry, Kind, Reason, is_chunked
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.ids import new_id
from agent_time_machine.store.model.paths import decode_path
from agent_time_machine.store.model.timeline import Cause, Snapshot
from agent_time_machine.store.objects.batch import Batch
from agent_time_machine.store.objects.commits import write_commit
from agent_time_machine.store.objects.layout import encode_state
from agent_time_machine.store.objects.trees import Trees, same_notes
from agent_time_machine.store.recording import backlog
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.text.diffing import count_lines
from agent_time_machine.store.workspace import Workspace

# Counting lines is for the timeline's "+3 -5", and must not make a large change slow.
_MOST_COUNTED = 50
_LARGEST_COUNTED = 256 << 10
# If a caller never pauses, older ones than these reach git when the log is settled.
_MOST_UNPUBLISHED = 200


class Writer:
    """Only for whoever holds the workspace's lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.batch = Batch(workspace.objects)
        self.add = self.batch.add
        # Unlike the workspace's own, these can open what is not committed yet.
        self.trees = Trees(self.batch.read)
        self._queued: list[tuple[Snapshot, list[ChangeRow]]] = []
        # Number, before and after, for the new snapshots among those whose gaps differ.
        self._states: list[tuple[int, Entry | None, Entry | None]] = []
        # Set by an owner that calls `publish` itself, once nobody is waiting.
        self.publishes_later = False
        self._unpublished: deque[tuple[list[bytes], list[str]]] = deque(maxlen=_MOST_UNPUBLISHED)

    def queue(
        self,
        cause: Cause,
        before: Entry | None,
        after: Entry | None,
        changes: Sequence[Change] = (),
        **details: Any,
    ) -> Snapshot:
        seq = self._workspace.snapshots.next_seq() + len(self._queued)
        states = encode_state(before, self.add), encode_state(after, self.add)
        for trees in (self.trees, self._workspace.trees):
            trees.note_newest(states[1], after)
        if "git_after" not in details and (known := Known.load(self._workspace)):
            details |= {"git_before": known.state, "git_after": known.state}
        snapshot = Snapshot(new_id(), seq, time.time(), cause, *states, **details)
        self._queued.append((snapshot, change_rows(changes, self.batch.read)))
        if not same_notes(before, after):
            self._states.append((seq, before, after))
        return snapshot

    def requeue(self, snapshot: Snapshot) -> None:
        """Write a snapshot's details again. Its id and its changes stay."""
        self._queued.append((snapshot, []))

    def commit(self, along_with: Callable[[], None] | None = None) -> None:
        """`along_with` writes to the ledger in the same transaction."""
        workspace = self._workspace
        queued, self._queued = self._queued, []
        states, self._states = self._states, []
        refs = {snapshot.id: write_commit(snapshot, self.add) for snapshot, _ in queued}
        unread = backlog.after_snapshots(workspace, self.trees, states) if states else None
        bulk, past_bulk = max(self.batch.room.bulk, 0), self.batch.past_bulk
        loose, size = self.batch.flush()
        with workspace.sql.transaction(synced=True):
            workspace.log.append(loose, refs)
            for snapshot, rows in queued:
                workspace.snapshots.put(snapshot, refs[snapshot.id], rows)
                if snapshot.call:
                    workspace.runs.mark_changed(snapshot.call.id)
            if unread is not None:
                backlog.put(workspace, unread)
            if along_with is not None:
                along_with()
        with contextlib.suppress(OSError):
            # Only content draws on the reserve. Naming a data set's gaps must not use it up.
            workspace.home.meter.add(workspace.id, size, min(past_bulk, max(size - bulk, 0)))
        for _, before, after in states:
            with contextlib.suppress(Damaged):
                self.note_refusals(before, after)
        self._unpublished.append(([oid for oid, _ in loose], [*refs]))
        if not self.publishes_later:
            self.publish()

    @property
    def has_unpublished(self) -> bool:
        return bool(self._unpublished)

    def publish(self, stop: Callable[[], bool] = lambda: False) -> None:
        """Let stock git see what was committed, oldest first."""
        try:
            while self._unpublished and not stop():
                self._workspace.log.write_out(self._workspace.objects, *self._unpublished.popleft())
        except OSError:  # They are safe in the log, and will be tried again.
            self._unpublished.clear()

    def abandon(self) -> None:
        self._queued.clear()
        self._states.clear()
        self.batch.abandon()

    def has_refused(self, root: Entry | None) -> bool:
        """Whether the quota has turned away anything in this state."""
        return self._refused(root) is not None

    def note_refusals(self, before: Entry | None, after: Entry | None) -> None:
        """The notice stands from the first gap that the quota makes until the last one closes."""
        refused = self._refused
        workspace, notices = self._workspace, self._workspace.home.notices
        if path := refused(after, before):
            details = {"path": decode_path(path), "quota_mb": workspace.settings().quota_mb}
            notices.post(workspace.id, Topic.NO_ROOM, details)
        elif refused(before, after) and not refused(after):
            notices.end(workspace.id, Topic.NO_ROOM, withdraw=True)

    def _refused(self, root: Entry | None, apart_from: Entry | None = None) -> bytes | None:
        gaps = self.trees.gaps(root, apart_from=apart_from)
        return next((path for path, gap in gaps if gap.reason is Reason.QUOTA), None)


def change_rows(changes: Sequence[Change], read: Callable[[bytes], bytes]) -> list[ChangeRow]:
    rows = []
    for change in changes:
        entry = change.after or change.before
        assert entry is not None
        counts = _line_counts(change, read) if len(changes) <= _MOST_COUNTED else None
        rows.append(ChangeRow(change.path, change.name, entry.kind, change.ignored, *counts or ()))
    return rows


def _line_counts(change: Change, read: Callable[[bytes], bytes]) -> tuple[int, int] | None:
    sides = (change.before, change.after)
    if any(side and (side.kind is not Kind.FILE or side.area is not Area.FILES) for side in sides):
        return None
    if any(side and is_chunked(side.oid) for side in sides):
        return None
    try:
        old, new = (read(side.oid) if side else b"" for side in sides)
    except Damaged:
        return None
    return count_lines(old, new) if max(len(old), len(new)) <= _LARGEST_COUNTED else None

"""A replay on the timeline: a snapshot for each call, as if it had been made here.

They come between the safety snapshot and the restore that ends the plan, in one transaction with
that restore. It lists them, so that a redo takes them back together.
"""

import time
from typing import Any

from agent_time_machine.store.ledger.runs import Session
from agent_time_machine.store.model.entries import Change, Entry, alike
from agent_time_machine.store.model.ids import new_id
from agent_time_machine.store.model.replays import Replay
from agent_time_machine.store.model.timeline import Cause, Run, Snapshot
from agent_time_machine.store.recording import sessions
from agent_time_machine.store.recording.states import with_entries
from agent_time_machine.store.recording.tracker import Tracker


class Copies:
    def __init__(self, tracker: Tracker, replay: Replay) -> None:
        self._tracker, self._replay = tracker, replay
        self._made: list[Snapshot] = []

    def queue(
        self, state: Entry | None, seen: Entry | None, written: list[Change], **details: Any
    ) -> tuple[Entry | None, list[Change]]:
        """Returns the state after the last call, and what of `written` is still to be recorded."""
        writer, trees = self._tracker.writer, self._tracker.trees
        found, done = state, {change.path for change in written}
        last = {path: one for one in self._replay.calls for path, _ in one.entries}
        # A file that came and went within the work is neither there before nor after it.
        done |= {p for p in last if not (trees.lookup(found, p) or trees.lookup(seen, p))}
        ids: dict[str, str] = {}
        for one in self._replay.calls:
            entries = {
                path: trees.lookup(seen, path) if last[path] is one else entry
                for path, entry in one.entries
                if path in done
            }
            after = with_entries(writer, state, entries, seen)
            changes = [*trees.diff(state, after)]
            if any(not alike(change.before, change.after) for change in changes):
                call = one.call and one.call._replace(id=ids.setdefault(one.call.id, new_id()))
                cause = Cause.CALL if call else Cause.OUTSIDE
                own = {"call": call, "uncertain": one.uncertain, "copy_of": one.original}
                self._made.append(writer.queue(cause, state, after, changes, **own, **details))
                state = after
        return state, [change for change in trees.diff(state, seen) if change.path in done]

    def details(self, *, is_whole: bool) -> dict[str, Any]:
        """The fields of the restore that ends the replay."""
        brought = self._replay.calls if is_whole and self._replay.is_whole else ()
        copies = tuple(one.id for one in self._made)
        return {"copies": copies, "originals": tuple(one.original for one in brought)}

    def note_calls(self) -> None:
        """Their runs, and their sessions, which are not at work here. Needs a transaction."""
        workspace, now = self._tracker.workspace, time.time()
        for snapshot in reversed(self._made):
            if (call := snapshot.call) and workspace.runs.session(call.agent, call.session) is None:
                about = call.agent, call.session, call.turn, call.prompt
                workspace.runs.put_session(Session(*about, now, workspace.snapshots.next_seq() - 1))
                sessions.note_stop(workspace, call.agent, call.session, closed=True)
        for snapshot in self._made:
            if snapshot.call:
                workspace.runs.put(Run(snapshot.call, snapshot.time, snapshot.time, snapshot.id))
                workspace.runs.mark_changed(snapshot.call.id)

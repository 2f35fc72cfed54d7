"""Commands that go on after their call has returned, and the changes that are still theirs."""

import time
from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Change, is_folder
from agent_time_machine.store.model.timeline import Call
from agent_time_machine.store.recording import sessions
from agent_time_machine.store.scanning.sqlite_files import with_logs
from agent_time_machine.store.workspace import Workspace

_FACT = "jobs"
# Few agents say when a job ends.
_LONGEST_JOB_SECONDS = 30 * 60
_MOST_KEPT = 20


class JobKind(StrEnum):
    # An `rm` that returned while some of what it names was still there.
    REMOVAL = "removal"
    # These three were sent to the background.
    SERVER = "server"
    REWRITER = "rewriter"
    OTHER = "other"


class Job:
    def __init__(self, workspace: Workspace, call: Call, kind: JobKind) -> None:
        self._workspace = workspace
        self.call = call
        self.kind = kind
        self._named = with_logs(call.named)
        session = workspace.runs.session(call.agent, call.session)
        # Once the agent has stopped, the person is as likely to be at work as the job.
        self.is_in_turn = bool(
            session and session.turn == call.turn and sessions.is_in_turn(workspace, session)
        )

    def named(self, change: Change) -> bool:
        """Whether it is the job's for being among the paths that the command names."""
        if not paths.within(change.path, self._named):
            return False
        if change.after is None or self.kind is JobKind.REMOVAL:
            return change.after is None
        if self.is_in_turn or change.before is None:
            return True
        # After `sed -i s/a/b/ f &` has changed f once, the next change may be the person's.
        call, changed = self.call, Changed(exactly=[change.path])
        own = SnapshotQuery(session=call.session, call=call.id, changed=changed)
        return self._workspace.snapshots.newest(own) is None

    def may_have_made(self, change: Change) -> bool:
        """Whether a change to a path that it does not name is likelier its than a person's."""
        if not self.is_in_turn or self.kind in (JobKind.REMOVAL, JobKind.SERVER):
            return False
        is_edit = change.before and change.after and not is_folder(change.after)
        return self.kind is JobKind.REWRITER or self.call.bounded or change.ignored or not is_edit


class _Noted(NamedTuple):
    call: str
    kind: str
    until: float


def begin(workspace: Workspace, call: Call, kind: JobKind) -> None:
    """Needs the lock."""
    others = [one for one in _noted(workspace) if one.call != call.id]
    new = _Noted(call.id, kind, time.time() + _LONGEST_JOB_SECONDS)
    workspace.facts.put(_FACT, [*others, new][-_MOST_KEPT:])


def end(workspace: Workspace, call_ids: Collection[str]) -> None:
    """Needs the lock."""
    workspace.facts.put(_FACT, [one for one in _noted(workspace) if one.call not in call_ids])


def running(workspace: Workspace) -> list[Job]:
    """Newest first. A call that has been taken back owns nothing more."""
    found = []
    for noted in reversed(_noted(workspace)):
        if run := workspace.runs.get(noted.call):
            part = workspace.snapshots.newest(
                SnapshotQuery(session=run.call.session, call=noted.call)
            )
            if not (part and workspace.snapshots.undone(part.id)):
                found.append(Job(workspace, run.call, JobKind(noted.kind)))
    return found


def _noted(workspace: Workspace) -> list[_Noted]:
    rows = map(_Noted._make, workspace.facts.get(_FACT) or ())
    return [one for one in rows if one.until > time.time()]

"""Which snapshots and runs a listing is about."""

import heapq
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from agent_time_machine.store.ledger.queries import Changed, How, RunQuery, SnapshotQuery
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.timeline import Run, Snapshot
from agent_time_machine.store.workspace import Workspace


class Filter(NamedTuple):
    path: bytes = b""
    session: str | None = None
    agent: str | None = None
    since: float | None = None
    deleted: bool = False
    # A subagent's id, within `session`.
    subagent: str | None = None

    def snapshots(self, workspace: Workspace, below: int, page: int) -> Iterator[Snapshot]:
        """Newest first, from the one before the sequence number `below`.

        A file's history goes on under the names that it had before.
        """
        names = {}
        if self.path and not self.deleted:
            # A plain `tm list` does not pay for importing the engine.
            from agent_time_machine.store.history.earlier_names import earlier_names

            names = earlier_names(workspace, self.path)
        found = [
            self._replace(path=name)._changing(workspace, min(below, until + 1), page)
            for name, until in {self.path: below, **names}.items()
        ]
        newest_first = heapq.merge(*found, key=lambda snapshot: -snapshot.seq)
        return (snapshot for snapshot, _ in groupby(newest_first))

    def _changing(self, workspace: Workspace, below: int, page: int) -> Iterator[Snapshot]:
        changed = Changed(within=[self.path], how=How.DELETED if self.deleted else How.ANY)
        query = SnapshotQuery(
            before_seq=below,
            since=self.since,
            agent_family=self.agent,
            session=self.session,
            subagent=self.subagent,
            changed=changed if self.path or self.deleted else None,
        )
        found = workspace.snapshots.where(query, page)
        return (each for each in found if self._really_touches(workspace, each))

    def runs(self, workspace: Workspace, below: int, limit: int) -> list[Run]:
        """The finished calls that changed nothing, newest first."""
        if self.path or self.deleted:
            return []
        query = RunQuery(
            before_seq=below,
            ended_since=self.since,
            agent_family=self.agent,
            session=self.session,
            by_subagent=self.subagent,
            is_open=False,
            changed=False,
        )
        return workspace.runs.where(query, limit)

    def _really_touches(self, workspace: Workspace, snapshot: Snapshot) -> bool:
        """A folder that was saved whole stands for every path below it, existing or not."""
        if not self.path or self.deleted:
            return True
        trees = workspace.trees
        sides = (trees.lookup(trees.root(s), self.path) for s in (snapshot.after, snapshot.before))
        return any(entry is not None and entry.reason is None for entry in sides) or any(
            len(row.path) >= len(self.path)
            for row in workspace.snapshots.changes(snapshot, 100, self.path)
        )


def sessions(workspace: Workspace) -> list[str]:
    """The most recently active first. A rebuilt ledger knows some only from their snapshots."""
    names = [one.session for one in workspace.runs.sessions()]
    names += [one.session for one in workspace.snapshots.sessions()]
    return [name for name in dict.fromkeys(names) if name]


def find_session(workspace: Workspace, text: str) -> str | None:
    """The session with this name, or the only one whose name begins with it."""
    known = sessions(workspace)
    if text in known:
        return text
    matching = [name for name in known if text and name.startswith(text)]
    if len(matching) > 1:
        raise BadInput(
            f"{text!r} is ambiguous: it begins the sessions {', '.join(matching[:5])}.",
            hint="Give more of the session's name.",
        )
    return matching[0] if matching else None


def require_session(workspace: Workspace, text: str) -> str:
    found = find_session(workspace, text)
    if found is None:
        known = sessions(workspace)[:5]
        raise BadInput(
            f"No session {text[:80]!r} was recorded in {workspace.root}.",
            hint=f"The newest sessions are {', '.join(known)}."
            if known
            else Hint.SESSIONS_NEED_HOOKS(),
        )
    return found

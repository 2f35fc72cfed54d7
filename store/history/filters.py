"""Which snapshots and runs a listing is about."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from agent_time_machine.store.ledger.snapshots import touching
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.timeline import Run, Snapshot
from agent_time_machine.store.workspace import Workspace


class Filter(NamedTuple):
    path: bytes = b""
    session: str | None = None
    agent: str | None = None
    since: float | None = None
    deleted: bool = False

    def snapshots(self, workspace: Workspace, below: int, page: int) -> Iterator[Snapshot]:
        """Newest first, from the one before the sequence number `below`."""
        terms, values = self._terms("time", below)
        if self.path or self.deleted:
            condition, paths = touching(self.path)
            gone = " AND change = 'deleted'" * self.deleted
            terms.append(f"seq IN (SELECT seq FROM changes WHERE ({condition}){gone})")
            values += paths
        found = workspace.snapshots.where(" AND ".join(terms), *values, page=page)
        return (each for each in found if self._really_touches(workspace, each))

    def runs(self, workspace: Workspace, below: int, limit: int) -> list[Run]:
        """The finished calls that changed nothing, newest first."""
        if self.path or self.deleted:
            return []
        terms, values = self._terms("ended", below)
        terms.append("changed = 0 AND ended IS NOT NULL")
        return workspace.runs.where(" AND ".join(terms), *values, limit=limit)

    def _terms(self, time_column: str, below: int) -> tuple[list[str], list[Any]]:
        terms = ["seq < ?"]
        values: list[Any] = [below]
        if self.session is not None:
            terms.append("session = ?")
            values.append(_storable(self.session))
        if self.agent is not None:
            # "claude" finds "claude-code".
            terms.append("instr(agent || '-', ?) = 1")
            values.append(_storable(self.agent) + "-")
        if self.since is not None:
            terms.append(f"{time_column} >= ?")
            values.append(self.since)
        return terms, values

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
    older = workspace.sql.query(
        "SELECT session FROM snapshots WHERE session IS NOT NULL "
        "GROUP BY session ORDER BY max(seq) DESC"
    )
    names = [each.session for each in workspace.runs.sessions()] + [row[0] for row in older]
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
            else "Sessions come from agents' hooks, which `tm setup` installs.",
        )
    return found


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()

"""The timeline's index: snapshots, and the paths that each one changed."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from agent_time_machine.store import records
from agent_time_machine.store.ledger.connection import Table
from agent_time_machine.store.ledger.queries import (
    Changed,
    SnapshotQuery,
    change_condition,
    condition_of,
)
from agent_time_machine.store.model.timeline import BROUGHT_BACK, Snapshot, Standing

_PAGE = 200
_EVERY = SnapshotQuery()


class ChangeRow(NamedTuple):
    path: bytes
    change: str
    kind: str
    ignored: bool
    added: int | None = None
    removed: int | None = None


class Totals(NamedTuple):
    changes: int
    deleted: int
    added: int
    removed: int
    # The changes, without folders.
    files: int


class Outline(NamedTuple):
    """A snapshot, as far as the ledger can name it without decoding its record."""

    seq: int
    id: str
    commit: bytes
    time: float
    cause: str
    ignored_only: bool


class SessionOutline(NamedTuple):
    agent: str
    session: str
    snapshots: int
    first_seq: int
    last: float


class Snapshots(Table):
    # The newest record that was read or written, and its snapshot.
    _latest: tuple[str | None, Snapshot | None] = None, None

    def put(self, snapshot: Snapshot, commit: bytes, changes: Iterable[ChangeRow] = ()) -> None:
        """Add a snapshot, or update one that was written again. Needs a transaction."""
        call, seq = snapshot.call, snapshot.seq
        record = json.dumps(records.snapshot_record(snapshot))
        self._latest = record, snapshot
        self._sql.query(
            "INSERT INTO snapshots VALUES (?,?,?,?,?,?,?,?,?,?,?) ON CONFLICT (seq) DO UPDATE "
            "SET git_commit = excluded.git_commit, record = excluded.record, "
            "cause = excluded.cause, agent = excluded.agent, session = excluded.session, "
            "turn = excluded.turn, call = excluded.call",
            *(seq, snapshot.id, snapshot.time, snapshot.cause),
            *((call.agent, call.session, call.turn, call.id) if call else (None,) * 4),
            *(snapshot.ignored_only, commit, record),
        )
        insert = self._sql.insert_many
        insert("REPLACE INTO changes VALUES (?,?,?,?,?,?,?)", ((seq, *row) for row in changes))
        if snapshot.labels:
            insert("REPLACE INTO labels VALUES (?,?,?)", ((seq, *row) for row in snapshot.labels))
        if targets := (*snapshot.undoes, *snapshot.taken_back):
            insert("REPLACE INTO undoings VALUES (?,?)", ((seq, one) for one in targets))

    def remove(self, ids: Iterable[str]) -> None:
        """Needs a transaction."""
        self._sql.insert_many("DELETE FROM snapshots WHERE id = ?", zip(ids))

    def revise_changes(self, rows: Iterable[tuple[int, ChangeRow]]) -> None:
        """Each comes with its snapshot's number. Needs a transaction."""
        self._sql.insert_many(
            "UPDATE changes SET change = ?, kind = ? WHERE seq = ? AND path = ?",
            ((row.change, row.kind, seq, row.path) for seq, row in rows),
        )

    def remove_changes(self, rows: Iterable[tuple[int, bytes]]) -> None:
        """Each row is a snapshot's number and a path. Needs a transaction."""
        self._sql.insert_many("DELETE FROM changes WHERE seq = ? AND path = ?", rows)

    def commits(self) -> dict[str, bytes]:
        """Each snapshot's commit, newest first."""
        return dict(self._sql.query("SELECT id, git_commit FROM snapshots ORDER BY seq DESC"))

    def next_seq(self) -> int:
        used = self._sql.value("SELECT seq FROM sqlite_sequence WHERE name = 'snapshots'")
        return int(used or 0) + 1

    def count(self) -> int:
        return int(self._sql.value("SELECT count(*) FROM snapshots"))

    def latest(self) -> Snapshot | None:
        """Asked for several times in every call, so it is parsed only when it differs."""
        record = self._sql.value("SELECT record FROM snapshots ORDER BY seq DESC LIMIT 1")
        known = self._latest
        if record != known[0]:
            self._latest = known = record, record and records.snapshot_from(json.loads(record))
        return known[1]

    def get(self, snapshot_id: str) -> Snapshot | None:
        return self._one("id = ?", snapshot_id)

    def at(self, seq: int) -> Snapshot | None:
        return self._one("seq = ?", seq)

    def before(self, seq: int) -> Snapshot | None:
        return self.newest(SnapshotQuery(before_seq=seq))

    def ids(self, prefix: str, limit: int) -> list[str]:
        return self._sql.column(
            "SELECT id FROM snapshots WHERE id >= ? AND id < ? ORDER BY seq DESC LIMIT ?",
            *(prefix, prefix + "~", limit),
        )

    def labelled(self, name: str) -> Snapshot | None:
        """A person's label wins over an agent's of the same name; then the newest does."""
        best = "SELECT seq FROM labels WHERE name = ? ORDER BY pinned DESC, seq DESC LIMIT 1"
        return self._one(f"seq = ({best})", name)

    def labels(self) -> list[str]:
        return self._sql.column("SELECT name FROM labels GROUP BY name ORDER BY max(seq) DESC")

    def pinned(self) -> set[str]:
        """The ids of those that a person labelled."""
        return set(
            self._sql.column("SELECT id FROM labels JOIN snapshots USING (seq) WHERE pinned")
        )

    def newest(self, query: SnapshotQuery) -> Snapshot | None:
        return next(self.where(query, page=1), None)

    def oldest(self, query: SnapshotQuery = _EVERY) -> Snapshot | None:
        condition, values = condition_of(query)
        return self._one(f"{condition} ORDER BY seq", *values)

    def outlines(self, query: SnapshotQuery = _EVERY, limit: int = -1) -> list[Outline]:
        """Newest first."""
        condition, values = condition_of(query)
        rows = self._sql.query(
            "SELECT seq, id, git_commit, time, cause, churn FROM snapshots "
            f"WHERE {condition} ORDER BY seq DESC LIMIT ?",
            *(*values, limit),
        )
        return [*map(Outline._make, rows)]

    def states(
        self, after_seq: int, before_seq: int = 1 << 62
    ) -> list[tuple[int, str, bytes, bytes]]:
        """The number, id, `before` and `after` of each, oldest first. No record is decoded."""
        rows = self._sql.query(
            "SELECT seq, id, json_extract(record, '$.before'), json_extract(record, '$.after') "
            "FROM snapshots WHERE seq > ? AND seq < ? ORDER BY seq",
            *(after_seq, before_seq),
        )
        return [(seq, id, bytes.fromhex(old), bytes.fromhex(new)) for seq, id, old, new in rows]

    def git_states(self) -> set[bytes]:
        """Every state of the user's repositories that a snapshot holds."""
        rows = self._sql.query(
            "SELECT DISTINCT json_extract(record, '$.git_before'), "
            "json_extract(record, '$.git_after') FROM snapshots"
        )
        return {bytes.fromhex(state) for row in rows for state in row if state}

    def sessions(self, limit: int = -1) -> list[SessionOutline]:
        """Those that changed something, the most recently active first."""
        rows = self._sql.query(
            "SELECT agent, session, count(*), min(seq), max(time) FROM snapshots "
            "WHERE session IS NOT NULL AND session != '' GROUP BY agent, session "
            "ORDER BY max(seq) DESC LIMIT ?",
            limit,
        )
        return [*map(SessionOutline._make, rows)]

    def where(self, query: SnapshotQuery = _EVERY, page: int = _PAGE) -> Iterator[Snapshot]:
        """Newest first, read a page at a time."""
        condition, values = condition_of(query)
        below = 1 << 62
        while True:
            rows = self._sql.query(
                f"SELECT seq, record FROM snapshots WHERE seq < ? AND ({condition}) "
                f"ORDER BY seq DESC LIMIT {page}",
                *(below, *values),
            )
            for _, record in rows:
                yield records.snapshot_from(json.loads(record))
            if len(rows) < page:
                return
            below = rows[-1][0]

    def changes(self, snapshot: Snapshot, limit: int = -1, under: bytes = b"") -> list[ChangeRow]:
        rows = self._sql.query(
            "SELECT path, change, kind, ignored, added, removed FROM changes "
            f"WHERE seq = ? AND {change_condition(Changed(within=[under]))} ORDER BY path LIMIT ?",
            *(snapshot.seq, limit),
        )
        return [ChangeRow(row[0], row[1], row[2], bool(row[3]), row[4], row[5]) for row in rows]

    def totals(self, snapshot: Snapshot) -> Totals:
        (row,) = self._sql.query(
            "SELECT count(*), total(change = 'deleted' AND kind != 'folder'), total(added), "
            "total(removed), total(kind != 'folder') FROM changes WHERE seq = ?",
            snapshot.seq,
        )
        return Totals(*map(int, row))

    def standing(self, snapshot_id: str) -> Standing:
        return self._undoings(snapshot_id)[0]

    def undone(self, snapshot_id: str) -> bool:
        """Whether restores that still stand took all of this snapshot back."""
        return self.standing(snapshot_id) is Standing.UNDONE

    def taken_back(self, snapshot_id: str) -> set[str]:
        """The marks of the hunks and files that restores which still stand took back of it."""
        return self._undoings(snapshot_id)[1]

    def _undoings(self, snapshot_id: str) -> tuple[Standing, set[str]]:
        # A target is a snapshot's id, or "id:mark" for a piece of it. ";" sorts just after ":".
        rows = self._sql.query(
            "WITH RECURSIVE chain (seq, id) AS (SELECT 0, ? UNION SELECT s.seq, s.id FROM chain "
            "JOIN undoings u ON u.target >= chain.id AND u.target < chain.id || ';' "
            "JOIN snapshots s ON s.seq = u.seq) SELECT s.id, u.target FROM chain "
            "JOIN undoings u ON u.target >= chain.id AND u.target < chain.id || ';' "
            "JOIN snapshots s ON s.seq = u.seq ORDER BY u.seq DESC, u.target",
            snapshot_id,
        )
        # Each restore speaks only of earlier snapshots, so a chain is settled from its far end.
        states: dict[str, Standing] = {}
        brought_back, marks = set(), set()
        for restore, piece in rows:
            target, is_piece, mark = piece.partition(":")
            own = states.get(restore, Standing.STANDING)
            if own is Standing.UNDONE or target in brought_back:
                continue
            is_whole = own is Standing.STANDING
            if is_whole and mark == BROUGHT_BACK:
                brought_back.add(target)
            elif is_whole and not is_piece:
                states[target] = Standing.UNDONE
            else:
                states.setdefault(target, Standing.PARTLY_UNDONE)
                if is_whole and target == snapshot_id:
                    marks.add(mark)
        return states.get(snapshot_id, Standing.STANDING), marks

    def undone_by(self, limit: int) -> dict[str, str]:
        """For the snapshots that were taken back most recently, the newest restore that did so."""
        rows = self._sql.query(
            "SELECT target, id FROM undoings JOIN snapshots USING (seq) "
            "WHERE NOT instr(target, ':') ORDER BY seq DESC LIMIT ?",
            limit,
        )
        return dict(reversed(rows))

    def undoes_any(self, seq: int) -> bool:
        return bool(self._sql.value("SELECT 1 FROM undoings WHERE seq = ?", seq))

    def _one(self, condition: str, *values: Any) -> Snapshot | None:
        record = self._sql.value(f"SELECT record FROM snapshots WHERE {condition} LIMIT 1", *values)
        return None if record is None else records.snapshot_from(json.loads(record))

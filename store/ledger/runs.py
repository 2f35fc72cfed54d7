"""Agents' calls and sessions."""

import json
from typing import Any, NamedTuple

from agent_time_machine.store import records
from agent_time_machine.store.ledger.connection import Table
from agent_time_machine.store.ledger.queries import RunQuery, condition_of
from agent_time_machine.store.model.timeline import Run, Verdict
from agent_time_machine.store.redaction.redacting import redact
from agent_time_machine.store.shell.verdicts import judge, read_command

_EVERY = RunQuery()


class Session(NamedTuple):
    agent: str
    session: str
    turn: str
    prompt: str
    last_event: float
    # The agent has been told of every restore up to this snapshot.
    told_seq: int


class Runs(Table):
    def put(self, run: Run, key: str = "") -> None:
        """Add a run under the agent's own `key` for the call, or update it."""
        call = run.call
        self._sql.write(
            "INSERT INTO runs (id, key, agent, session, started, ended, snapshot, output, "
            "record) VALUES (?,?,?,?,?,?,?,?,?) ON CONFLICT (id) DO UPDATE SET "
            "ended = excluded.ended, snapshot = excluded.snapshot, "
            "output = excluded.output, record = excluded.record",
            *(call.id, key, call.agent, call.session, run.started, run.ended, run.snapshot),
            *(run.output, json.dumps(records.call_record(call))),
        )

    def mark_changed(self, call_id: str) -> None:
        self._sql.query("UPDATE runs SET changed = 1 WHERE id = ?", call_id)

    def remove(self, call_id: str) -> None:
        """A call that never ran."""
        self._sql.write("DELETE FROM runs WHERE id = ? AND changed = 0", call_id)

    def changed_nothing(self, call_id: str) -> bool:
        """False for a call that is not known."""
        return bool(self._sql.value("SELECT NOT changed FROM runs WHERE id = ?", call_id))

    def get(self, call_id: str) -> Run | None:
        return next(iter(self.where(RunQuery(id=call_id))), None)

    def open(self) -> list[Run]:
        """Oldest first."""
        return self.where(RunQuery(is_open=True))[::-1]

    def last_end(self) -> float | None:
        ended: float | None = self._sql.value("SELECT max(ended) FROM runs")
        return ended

    def where(self, query: RunQuery = _EVERY, limit: int = -1) -> list[Run]:
        """Newest first."""
        condition, values = condition_of(query)
        rows = self._sql.query(
            "SELECT record, started, ended, snapshot, output, seq FROM runs "
            f"WHERE {condition} ORDER BY seq DESC LIMIT ?",
            *(*values, limit),
        )
        return [_run_from(*row) for row in rows]

    def endings(self) -> list[tuple[int, float, bool]]:
        """For each run that ended and changed nothing: its number, its end, and if it failed."""
        ended = "FROM runs WHERE changed = 0 AND ended IS NOT NULL"
        verdict = "json_extract(record, '$.verdict')"
        status = "json_extract(record, '$.exit_status')"
        # Without a stored verdict, only a status or some output can show a failure.
        unjudged = self._sql.query(
            f"SELECT seq, coalesce(json_extract(record, '$.command'), ''), {status}, output "
            f"{ended} AND {verdict} IS NULL AND ({status} != 0 OR output != '')"
        )
        worked_out = {
            seq: judge(read_command(command), *outcome) for seq, command, *outcome in unjudged
        }
        rows = self._sql.query(f"SELECT seq, ended, {verdict} {ended}")
        return [(seq, end, worked_out.get(seq, own) == Verdict.FAILED) for seq, end, own in rows]

    def session(self, agent: str, session: str) -> Session | None:
        rows = self._sql.query(
            "SELECT * FROM sessions WHERE agent = ? AND session = ?", agent, session
        )
        return _session_from(rows[0]) if rows else None

    def sessions(self) -> list[Session]:
        """The most recently active first."""
        rows = self._sql.query("SELECT * FROM sessions ORDER BY last_event DESC")
        return [_session_from(row) for row in rows]

    def put_session(self, session: Session) -> None:
        self._sql.write("REPLACE INTO sessions VALUES (?,?,?,?,?,?)", *session)

    def drop(self, before: float, expired: float) -> None:
        """Drop the runs that ended `before` and have no snapshot. Needs a transaction.

        A run whose result speaks of a state that is still kept stays until it has `expired`. So
        does a session, and each agent's last one stays for good.
        """
        self._sql.query(
            "DELETE FROM runs WHERE ended < ? AND id NOT IN "
            "(SELECT call FROM snapshots WHERE call IS NOT NULL) "
            "AND (changed OR snapshot NOT IN (SELECT id FROM snapshots) OR ended < ?)",
            *(before, expired),
        )
        self._sql.query(
            "DELETE FROM sessions WHERE last_event < ? AND last_event < "
            "(SELECT max(last_event) FROM sessions other WHERE other.agent = sessions.agent)",
            expired,
        )


def _run_from(
    record: str, started: float, ended: float | None, snapshot: str, output: str, seq: int
) -> Run:
    fields = json.loads(record)
    output = redact(output, fields.get("command", ""))
    return Run(records.call_from(fields), started, ended, snapshot, output, seq)


def _session_from(row: tuple[Any, ...]) -> Session:
    session = Session(*row)
    return session._replace(prompt=redact(session.prompt))

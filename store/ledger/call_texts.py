"""The prompts and commands of all calls, sifted in SQL so that a search decodes few records."""

import json
from typing import Any, NamedTuple

from agent_time_machine.store import records
from agent_time_machine.store.ledger.connection import Connection
from agent_time_machine.store.ledger.queries import RunQuery, SnapshotQuery, condition_of
from agent_time_machine.store.model.timeline import Call
from agent_time_machine.store.redaction.redacting import redact


class CallRow(NamedTuple):
    call: Call
    time: float
    # None for a run that changed nothing.
    snapshot: str | None


class CallTexts:
    def __init__(self, sql: Connection, query: SnapshotQuery | RunQuery, holding: str) -> None:
        """The calls of these snapshots or runs that may hold a text, in any case."""
        self._sql = sql
        if isinstance(query, SnapshotQuery):
            table, self._call, self._columns = "snapshots", "$.call", "time, id"
            query = query._replace(by_call=True)
        else:
            table, self._call, self._columns = "runs", "$", "started, NULL"
        condition, values = condition_of(query)
        sieve, needle = _sieve(holding)
        self._source, self._values = f"FROM {table} WHERE {condition} AND {sieve}", values + needle

    def distinct(self) -> set[str]:
        """Calls share their prompts, so there are few."""
        pair = f"json_extract(record, '{self._call}.prompt', '{self._call}.command')"
        rows = self._select(f"DISTINCT CAST({pair} AS BLOB)")
        return {redact(text) for (both,) in rows for text in json.loads(both) if text}

    def calls_with(self, texts: set[str]) -> list[CallRow]:
        """Those whose prompt or command is one of these."""
        found = []
        whole = f"CAST(json_extract(record, '{self._call}') AS BLOB), {self._columns}"
        for record, time, snapshot in self._select(whole) if texts else ():
            fields = json.loads(record)
            if any(redact(fields.get(name, "")) in texts for name in ("prompt", "command")):
                found.append(CallRow(records.call_from(fields), time, snapshot))
        return found

    def _select(self, columns: str) -> list[Any]:
        return self._sql.query(f"SELECT {columns} {self._source}", *self._values)


def _sieve(text: str) -> tuple[str, list[str]]:
    """Passes every record that could hold the text. LIKE ignores the case of ASCII."""
    if not text:
        return "1", []
    if not text.isascii():
        return r"instr(record, '\u')", []
    # Its own % and _ only let more through.
    return "record LIKE ?", [f"%{json.dumps(text)[1:-1]}%"]

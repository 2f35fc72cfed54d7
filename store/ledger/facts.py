"""Small named values about a workspace, such as whether recording is paused."""

import json
from typing import Any

from agent_time_machine.store.ledger.connection import Connection


class Facts:
    def __init__(self, sql: Connection) -> None:
        self._sql = sql

    def get(self, name: str) -> Any:
        text = self._sql.value("SELECT value FROM facts WHERE name = ?", name)
        return None if text is None else json.loads(text)

    def put(self, name: str, value: Any) -> None:
        """None removes the fact."""
        with self._sql.transaction(synced=False):
            if value is None:
                self._sql.query("DELETE FROM facts WHERE name = ?", name)
            else:
                self._sql.query("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

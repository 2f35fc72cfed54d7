"""Small named values about a workspace, such as whether recording is paused."""

import json
from typing import Any

from agent_time_machine.store.ledger.connection import Table


class Facts(Table):
    def get(self, name: str) -> Any:
        text = self._sql.value("SELECT value FROM facts WHERE name = ?", name)
        return None if text is None else json.loads(text)

    def put(self, name: str, value: Any) -> None:
        """None removes the fact."""
        if value is None:
            self._sql.write("DELETE FROM facts WHERE name = ?", name)
        else:
            self._sql.write("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

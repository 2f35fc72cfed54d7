"""Plans, from preview to outcome. A row in the state "applying" is the journal of a restore."""

import hashlib
import json
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from agent_time_machine.store.ledger.connection import Table
from agent_time_machine.store.model.codec import decode, encode
from agent_time_machine.store.model.ids import new_id
from agent_time_machine.store.model.plans import Asker, Plan, Status, StoredPlan
from agent_time_machine.store.records import plan_from, plan_record

_PREVIEWS_KEPT = 100
_LARGEST_KEPT = 200_000
# These are in a plan's record, and not in its digest.
_BESIDE = ("request", "asker", "replaces", "stale_at")

_Parsed = tuple[Plan, Mapping[str, Any] | None, Asker, str, bytes]


class Plans(Table):
    def add(self, plan: Plan, request: Mapping[str, Any] | None = None) -> str:
        """The same plan keeps its id until it is spent, so an approval can be asked for twice."""
        record = json.dumps(plan_record(plan))
        digest = hashlib.sha256(record.encode()).hexdigest()
        record = f'{record[:-1]}, "request": {json.dumps(encode(request))}}}'
        with self._sql.transaction(synced=False):
            known: str | None = self._sql.value(
                "SELECT id FROM plans WHERE status IN ('previewed', 'staged') AND digest = ?",
                digest,
            )
            if known is not None:
                self._sql.query(
                    "UPDATE plans SET time = ?, "
                    "record = CASE status WHEN 'previewed' THEN ? ELSE record END WHERE id = ?",
                    *(time.time(), record, known),
                )
                return known
            plan_id = new_id()
            self._sql.query(
                "INSERT INTO plans (id, time, status, digest, record) VALUES (?,?,?,?,?)",
                *(plan_id, time.time(), Status.PREVIEWED, digest, record),
            )
            self._sql.query(
                "DELETE FROM plans WHERE id IN (SELECT id FROM plans WHERE status = 'previewed' "
                f"ORDER BY time DESC LIMIT -1 OFFSET {_PREVIEWS_KEPT})"
            )
        return plan_id

    def renew(self, plan_id: str) -> None:
        """A preview that is still in use, and fits the files, must outlast newer ones."""
        self._sql.write(
            "UPDATE plans SET time = ? WHERE id = ? AND status = 'previewed'", time.time(), plan_id
        )

    def adopt(self, stored: StoredPlan) -> None:
        """Keep a part of another workspace's plan, under that plan's id."""
        self._sql.write(
            "INSERT OR IGNORE INTO plans (id, time, status, digest, record) VALUES (?,?,?,'',?)",
            *(stored.id, time.time(), stored.status, json.dumps(plan_record(stored.plan))),
        )

    def update(self, stored: StoredPlan, *, revised: bool = False) -> None:
        """Its status and snapshots. All else is written again only if it is `revised`."""
        record = _record(stored) if revised else None
        self._sql.write(
            "UPDATE plans SET status = ?, safety = ?, snapshot = ?, "
            "record = coalesce(?, record) WHERE id = ?",
            *(stored.status, stored.safety, stored.snapshot, record, stored.id),
        )

    def remove(self, plan_id: str) -> None:
        self._sql.write("DELETE FROM plans WHERE id = ?", plan_id)

    def drop(self, *, previewed: float, staged: float, applied: float) -> None:
        """Drop those of each status from before its time. Needs a transaction."""
        self._sql.query(
            "DELETE FROM plans WHERE (status = 'previewed' AND time < ?) "
            "OR (status IN ('staged', 'stale') AND time < ?) "
            "OR (status = 'applied' AND time < ? AND snapshot NOT IN (SELECT id FROM snapshots))",
            *(previewed, staged, applied),
        )

    def get(self, plan_id: str) -> StoredPlan | None:
        return next(iter(self._where("id = ?", plan_id)), None)

    def all(self) -> list[StoredPlan]:
        return self._where("1")

    def starting_with(self, prefix: str) -> list[StoredPlan]:
        return self._where("id >= ? AND id < ?", prefix, prefix + "~")

    def with_status(self, *statuses: str) -> list[StoredPlan]:
        """Newest first."""
        return self._where(f"status IN ({','.join('?' * len(statuses))})", *statuses)

    def version(self) -> int:
        """Differs whenever the plans that wait for a person do."""
        waiting = "SELECT id, status FROM plans WHERE status IN ('staged', 'stale', 'interrupted')"
        return hash(tuple(self._sql.query(waiting)))

    def _where(self, condition: str, *values: Any) -> list[StoredPlan]:
        rows = self._sql.query(
            "SELECT id, time, status, safety, snapshot, record FROM plans "
            f"WHERE {condition} ORDER BY time DESC",
            *values,
        )
        return [
            StoredPlan(id, made, Status(status), safety, snapshot, *_parsed(record))
            for id, made, status, safety, snapshot, record in rows
        ]


def _record(stored: StoredPlan) -> str:
    beside = {name: encode(getattr(stored, name)) for name in _BESIDE}
    return json.dumps(plan_record(stored.plan) | beside)


def _parsed(record: str) -> _Parsed:
    """An undo reads its plan three times in a row. A large one is not worth its memory."""
    return (_newest if len(record) < _LARGEST_KEPT else _newest.__wrapped__)(record)


@lru_cache(1)
def _newest(record: str) -> _Parsed:
    fields = json.loads(record)
    request, asker, replaces, stale_at = (decode(fields.get(name)) for name in _BESIDE)
    return plan_from(fields), request, Asker(*asker or ()), replaces or "", stale_at or b""

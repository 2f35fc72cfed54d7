"""Model values as JSON. Commits and the ledger share this spelling, and it is the format."""

from __future__ import annotations

from typing import Any

from agent_time_machine.store.model import (
    Area,
    Call,
    Cause,
    Effect,
    Entry,
    Kind,
    Label,
    Position,
    Reason,
    Snapshot,
)
from agent_time_machine.store.paths import stored, unstored

Record = dict[str, Any]


def call_record(call: Call) -> Record:
    return _set_fields(call) | {"cwd": stored(call.cwd), "named": [stored(p) for p in call.named]}


def call_from(record: Record) -> Call:
    fields = _known_fields(Call, record)
    fields["effect"] = Effect(record["effect"])
    fields["cwd"] = unstored(record["cwd"])
    fields["named"] = tuple(map(unstored, record["named"]))
    return Call(**fields)


def snapshot_record(snapshot: Snapshot) -> Record:
    record = _set_fields(snapshot)
    record["before"], record["after"] = snapshot.before.hex(), snapshot.after.hex()
    if snapshot.call:
        record["call"] = call_record(snapshot.call)
    if snapshot.labels:
        record["labels"] = [label._asdict() for label in snapshot.labels]
    if "position" in record:
        record["position"] = snapshot.position._asdict()
    return record


def snapshot_from(record: Record) -> Snapshot:
    fields = _known_fields(Snapshot, record)
    fields["cause"] = Cause(record["cause"])
    fields["before"] = bytes.fromhex(record["before"])
    fields["after"] = bytes.fromhex(record["after"])
    if "call" in record:
        fields["call"] = call_from(record["call"])
    if "labels" in record:
        fields["labels"] = tuple(Label(**label) for label in record["labels"])
    if "position" in record:
        fields["position"] = Position(**record["position"])
    return Snapshot(**fields)


def entry_record(entry: Entry | None) -> list[Any] | None:
    if entry is None:
        return None
    return [entry.kind, entry.mode, entry.oid.hex(), entry.area, entry.reason, entry.mark]


def entry_from(record: list[Any] | None) -> Entry | None:
    if record is None:
        return None
    kind, mode, oid, area, reason, mark = record
    return Entry(Kind(kind), mode, bytes.fromhex(oid), Area(area), reason and Reason(reason), mark)


def _set_fields(value: Call | Snapshot) -> Record:
    defaults = value._field_defaults
    return {k: v for k, v in value._asdict().items() if k not in defaults or v != defaults[k]}


def _known_fields(kind: type[Call] | type[Snapshot], record: Record) -> Record:
    """Fields that a later release added are passed over, so that it need not raise the format."""
    return {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in record.items()
        if key in kind._fields
    }

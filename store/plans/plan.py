"""A plan is a value: what will be written, and what each path must hold for that to be right."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from agent_time_machine.store.model import Entry, alike
from agent_time_machine.store.paths import stored, unstored
from agent_time_machine.store.records import Record, entry_from, entry_record
from agent_time_machine.store.text.redaction import redact

REDO = "redo"
# The note on a path that changed while a command ran, and that the command did not name.
CHANGED_DURING = "changed during"


class Step(NamedTuple):
    """Neither entry is ever a gap, and a folder's says nothing of what is in it."""

    path: bytes
    expected: Entry | None
    wanted: Entry | None
    note: str = ""
    merged: bool = False


def only_mode_differs(step: Step) -> bool:
    expected, wanted = step.expected, step.wanted
    return bool(expected and wanted and alike(expected._replace(mode=wanted.mode), wanted))


class Plan(NamedTuple):
    title: str
    # Sorted by path, so a folder comes before what is in it.
    steps: tuple[Step, ...] = ()
    conflicts: tuple[tuple[bytes, str], ...] = ()
    gaps: tuple[tuple[bytes, Entry], ...] = ()
    warnings: tuple[str, ...] = ()
    undoes: tuple[str, ...] = ()
    # The folder that is written instead of the workspace.
    destination: bytes = b""
    note: str = ""

    @property
    def is_empty(self) -> bool:
        return not (self.steps or self.conflicts or self.gaps)


class Status(StrEnum):
    PREVIEWED = "previewed"
    STAGED = "staged"
    APPLYING = "applying"
    APPLIED = "applied"
    INTERRUPTED = "interrupted"


class StoredPlan(NamedTuple):
    id: str
    time: float
    status: Status
    safety: str
    snapshot: str
    plan: Plan


def plan_record(plan: Plan) -> Record:
    return plan._asdict() | {
        "steps": [
            [stored(path), entry_record(expected), entry_record(wanted), *rest]
            for path, expected, wanted, *rest in plan.steps
        ],
        "conflicts": [[stored(path), reason] for path, reason in plan.conflicts],
        "gaps": [[stored(path), entry_record(entry)] for path, entry in plan.gaps],
        "destination": stored(plan.destination),
    }


def plan_from(record: Record) -> Plan:
    return Plan(
        redact(record["title"]),
        tuple(
            Step(unstored(path), entry_from(expected), entry_from(wanted), note, merged)
            for path, expected, wanted, note, merged in record["steps"]
        ),
        tuple((unstored(path), reason) for path, reason in record["conflicts"]),
        tuple((unstored(path), gap) for path, row in record["gaps"] if (gap := entry_from(row))),
        tuple(map(redact, record["warnings"])),
        tuple(record["undoes"]),
        unstored(record["destination"]),
        record["note"],
    )

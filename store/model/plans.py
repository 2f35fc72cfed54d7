"""A plan is a value: what will be written, and what each path must hold for that to be right."""

from enum import StrEnum
from typing import NamedTuple

from agent_time_machine.store.model.entries import Entry, alike
from agent_time_machine.store.model.messages import Message, Text


class StepNote(StrEnum):
    """The values are stored, and given in JSON."""

    # The path changed while a command ran, and the command did not name it.
    CHANGED_DURING = "changed during"


class Step(NamedTuple):
    """Neither entry is ever a gap, and a folder's says nothing of what is in it."""

    path: bytes
    expected: Entry | None
    wanted: Entry | None
    note: StepNote | None = None
    merged: bool = False


def only_mode_differs(step: Step) -> bool:
    expected, wanted = step.expected, step.wanted
    return bool(expected and wanted and alike(expected._replace(mode=wanted.mode), wanted))


class Plan(NamedTuple):
    title: str
    # Sorted by path, so a folder comes before what is in it.
    steps: tuple[Step, ...] = ()
    conflicts: tuple[tuple[bytes, Message], ...] = ()
    gaps: tuple[tuple[bytes, Entry], ...] = ()
    warnings: tuple[Text, ...] = ()
    undoes: tuple[str, ...] = ()
    # The folder that is written instead of the workspace.
    destination: bytes = b""
    # It takes back a restore or an undo.
    is_redo: bool = False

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

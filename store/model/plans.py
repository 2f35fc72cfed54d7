"""A plan is a value: what will be written, and what each path must hold for that to be right."""

import hashlib
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from agent_time_machine.store.model.entries import Entry, alike
from agent_time_machine.store.model.former import Link
from agent_time_machine.store.model.git_changes import GitStep
from agent_time_machine.store.model.messages import Message, Text
from agent_time_machine.store.model.replays import Replay


class StepNote(StrEnum):
    """The values are stored, and given in JSON."""

    # The path changed while a command ran, and the command did not name it.
    CHANGED_DURING = "changed during"


class Step(NamedTuple):
    """A folder's entry says nothing of what is in it. Only a rename's `wanted` can be a gap."""

    path: bytes
    expected: Entry | None
    wanted: Entry | None
    note: StepNote | None = None
    merged: bool = False
    # Whatever is at this other path is renamed, saved or not. Then `expected` is None.
    moved_from: bytes = b""


def only_mode_differs(step: Step) -> bool:
    expected, wanted = step.expected, step.wanted
    return bool(expected and wanted and alike(expected._replace(mode=wanted.mode), wanted))


# What to do with a file that conflicts: nothing, take back its other hunks, or write markers too.
ConflictChoice = Literal["leave", "mine", "markers"]


class Excerpt(NamedTuple):
    """Whole lines of one version of a file, as `data[start:end]` of the blob `oid`.

    A plan holds no content. It is read when the plan is shown, under that day's privacy rule.
    """

    path: bytes
    oid: bytes
    start: int
    end: int


class PlannedHunk(NamedTuple):
    """A piece of an undo that can be chosen alone. `added` and `removed` are what the undo does."""

    id: str
    path: bytes
    # In today's file, from 1.
    line: int = 1
    # Counts of lines. Both are 0 for content that is one unit, and for a rename.
    added: int = 0
    removed: int = 0
    # One of edit, create, delete, rename and replace.
    action: str = "edit"
    added_lines: Excerpt | None = None
    removed_lines: Excerpt | None = None


class Clash(NamedTuple):
    """One place where later work is in the way. Its path is among the plan's `conflicts`."""

    path: bytes
    # In today's file, from 1. It is 0 if the conflict is about the whole file.
    line: int = 0
    # The snapshot that is in the way. Empty if that is not known.
    caused_by: str = ""
    hunks: tuple[str, ...] = ()
    # The lines before the work that is undone, as that work left them, and today.
    before: Excerpt | None = None
    after: Excerpt | None = None
    today: Excerpt | None = None


class TakenBack(NamedTuple):
    """A piece of a snapshot that a plan takes back."""

    snapshot: str
    # A hunk's id, a `file_mark`, or one of the marks in `timeline`.
    mark: str
    path: bytes = b""


def file_mark(path: bytes) -> str:
    """Stands for all that a snapshot did to this path."""
    return "/" + hashlib.sha256(path).hexdigest()[:16]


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
    # What the steps of an undo consist of, in file order.
    hunks: tuple[PlannedHunk, ...] = ()
    clashes: tuple[Clash, ...] = ()
    taken_back: tuple[TakenBack, ...] = ()
    # For each moved file, the path that is emptied and the one that its content goes back to.
    moves: tuple[tuple[bytes, bytes], ...] = ()
    git: GitStep | None = None
    links: tuple[Link, ...] = ()
    # The parts of an undo that lie in other workspaces, each after its workspace's root.
    elsewhere: tuple[tuple[str, "Plan"], ...] = ()
    # On such a part: the root of the workspace whose plan holds it.
    part_of: str = ""
    # As `moves`, from one workspace to another. The paths are relative to this one: `../B/a`.
    ties: tuple[tuple[bytes, bytes], ...] = ()
    replay: Replay | None = None

    @property
    def writes(self) -> bool:
        return bool(self.steps or self.git) or any(part.writes for _, part in self.elsewhere)

    @property
    def falls_short(self) -> bool:
        own = self.conflicts or self.gaps
        return bool(own) or any(part.falls_short for _, part in self.elsewhere)

    @property
    def is_empty(self) -> bool:
        return not (self.writes or self.falls_short)

    @property
    def paths(self) -> list[bytes]:
        """Those that it names in its own workspace."""
        of_git = [change.path for change in self.git.changes] if self.git else []
        stuck = [path for path, _ in (*self.conflicts, *self.gaps)]
        return [step.path for step in self.steps] + stuck + of_git

    @property
    def applied_in(self) -> tuple[str, ...]:
        """The other workspaces in which it has something to write, or to record as undone."""
        parts = self.elsewhere if self.writes or self.is_redo else ()
        return tuple(root for root, one in parts if one.writes or one.undoes or one.taken_back)


class Status(StrEnum):
    PREVIEWED = "previewed"
    STAGED = "staged"
    # It was staged, and then refused since a path had changed.
    STALE = "stale"
    APPLYING = "applying"
    APPLIED = "applied"
    INTERRUPTED = "interrupted"


class Asker(NamedTuple):
    """Who staged a plan, as far as that is known."""

    agent: str = ""
    session: str = ""


class StoredPlan(NamedTuple):
    id: str
    time: float
    status: Status
    safety: str
    snapshot: str
    plan: Plan
    # What made it, with no "last" or "newest" left in it, so that it can be made again.
    request: Mapping[str, Any] | None = None
    asker: Asker = Asker()
    # The waiting plan of which this is a part, or a newer version.
    replaces: str = ""
    stale_at: bytes = b""

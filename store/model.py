"""The values that a timeline is made of.

Paths are bytes, relative to the workspace and joined by "/"; the root is b"". Object ids are
the 20 raw bytes. An absent path is None wherever an entry could stand.
"""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    FILE = "file"
    LINK = "link"
    FOLDER = "folder"
    GAP = "gap"


class Area(StrEnum):
    """Which tree of a commit holds an entry."""

    FILES = "files"
    IGNORED = "ignored"
    SEALED = "sealed"


class Reason(StrEnum):
    """Why a path was not saved. The values are stored, so they never change."""

    PENDING = "not-scanned"
    UNWALKED = "never-scanned"
    TOO_LARGE = "too-large"
    IGNORED_LIMIT = "ignored-limit"
    UNREADABLE = "unreadable"
    CHANGING = "changing"
    SPECIAL = "special"
    TOO_DEEP = "too-deep"
    TOO_MANY = "too-many"
    CREDENTIAL = "credential"
    REGENERABLE = "regenerable"
    EXCLUDED = "excluded"
    VERSION_CONTROL = "version-control"
    WORKTREE = "worktree"
    STORE = "store"
    SHARED_MEMORY = "shared-memory"
    QUOTA = "quota"
    EVICTED = "evicted"
    FORGOTTEN = "forgotten"
    DAMAGED = "damaged"
    NOT_BRAIN = "not-brain"
    NOT_PUSHED = "not-pushed"


# Gaps that every project has and nobody needs to hear about while they stay in place.
ROUTINE_GAPS = frozenset(
    {
        Reason.REGENERABLE,
        Reason.VERSION_CONTROL,
        Reason.STORE,
        Reason.SHARED_MEMORY,
        Reason.NOT_BRAIN,
    }
)


class Entry(NamedTuple):
    """What one path holds."""

    kind: Kind
    mode: int = 0
    # A blob for a file or link. For a folder, a handle that only `Trees` can open.
    oid: bytes = b""
    area: Area = Area.FILES
    # Why a gap was not saved. On a folder: the names that it does not list are gaps too.
    reason: Reason | None = None
    # Tells two versions apart where the id cannot: of a gap, or of a sealed file.
    mark: str = ""

    @property
    def is_content(self) -> bool:
        return self.kind is Kind.FILE or self.kind is Kind.LINK


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind is Kind.FOLDER


def is_gap(entry: Entry | None) -> bool:
    return entry is not None and entry.kind is Kind.GAP


def is_ignored(entry: Entry | None) -> bool:
    """A sealed credential counts: it too stays out of whatever does not name it."""
    return entry is not None and entry.area is not Area.FILES


def is_sealed(entry: Entry | None) -> bool:
    return entry is not None and entry.area is Area.SEALED


def alike(one: Entry | None, other: Entry | None) -> bool:
    """Whether the disk looks the same in both, leaving aside what a folder contains."""
    if one is None or other is None:
        return one is other
    if one.kind is not other.kind or one.mode != other.mode or one.mark != other.mark:
        return False
    return not one.is_content or one.oid == other.oid or one.area is Area.SEALED


class Change(NamedTuple):
    path: bytes
    before: Entry | None
    after: Entry | None

    @property
    def name(self) -> str:
        """added, deleted or modified; or saved and unsaved, where only our knowledge changed."""
        before, after = self.before, self.after
        if before is None:
            return "added"
        if after is None:
            # Looking for the first time and finding nothing is no deletion.
            return "saved" if before.reason in (Reason.PENDING, Reason.UNWALKED) else "deleted"
        if before.kind is Kind.GAP and after.kind is not Kind.GAP:
            return "saved"
        if before.kind is not Kind.GAP and after.kind is Kind.GAP:
            return "unsaved"
        return "modified"

    @property
    def ignored(self) -> bool:
        return is_ignored(self.before) or is_ignored(self.after)


class Cause(StrEnum):
    CALL = "call"
    OUTSIDE = "outside"
    MANUAL = "manual"
    RESTORE = "restore"
    SAFETY = "safety"


class Effect(StrEnum):
    """What a call may do to files, which decides the changes that it owns."""

    FILES = "files"  # only the paths that it names
    SHELL = "shell"  # anything
    CHECK = "check"  # a command known only to read or test, apart from the paths that it names


class Verdict(StrEnum):
    """How a command's run went. The values are stored, so they never change."""

    PASSED = "passed"
    FAILED = "failed"
    UNKNOWN = "unknown"


class Call(NamedTuple):
    """One tool call of an agent. All of its text is already redacted."""

    id: str
    agent: str
    session: str
    turn: str
    prompt: str
    tool: str
    effect: Effect
    command: str = ""
    cwd: bytes = b""
    named: tuple[bytes, ...] = ()
    # None while the call runs, and where the agent does not say.
    exit_status: int | None = None
    # The hook had to let the call run before everything was saved.
    partial: bool = False
    # What the call may have touched that nobody could work out beforehand, in words.
    not_covered: tuple[str, ...] = ()
    # Roots of the other workspaces that it wrote into.
    elsewhere: tuple[str, ...] = ()
    # Git's HEAD when a command began.
    head: str = ""
    # Set when a command ends. Read both through `verdicts.judged`, which fills in what is missing.
    verdict: Verdict | None = None
    # It runs tests, a linter or a build.
    is_check: bool = False

    def ended_as(self, told: Call) -> Call:
        """With the outcome of `told`, which is this call as its after-event gave it."""
        return self._replace(
            exit_status=told.exit_status, verdict=told.verdict, is_check=told.is_check
        )


class Run(NamedTuple):
    """A call as it happened, whether or not it changed anything."""

    call: Call
    started: float
    # None while the call is open.
    ended: float | None = None
    # The newest snapshot when the call ended: the state that its result speaks of.
    snapshot: str = ""
    output: str = ""
    seq: int = 0


class Label(NamedTuple):
    name: str
    # Only a person's labels keep a snapshot from being pruned.
    pinned: bool


class Position(NamedTuple):
    """Where the user's own repository stood."""

    branch: str = ""
    head: str = ""
    # The length of HEAD's reflog, from which to read what moved it since.
    log_size: int = 0


class Snapshot(NamedTuple):
    """One change with one cause. `before` and `after` are ids of state trees."""

    id: str
    seq: int
    time: float
    cause: Cause
    before: bytes
    after: bytes
    call: Call | None = None
    labels: tuple[Label, ...] = ()
    position: Position = Position()
    # How the repository moved, if this was a switch, pull or rebase: "main → feat/tax".
    divider: str = ""
    # Another call, or a person, may have made some of these changes.
    uncertain: bool = False
    # Only ignored files changed, and no call named or deleted them.
    churn: bool = False
    # On a restore or safety snapshot: its plan, and that plan's title.
    plan: str = ""
    title: str = ""
    # The snapshots that this restore took back.
    undoes: tuple[str, ...] = ()
    interrupted: bool = False
    # What the recorder itself did at this point: "paused" or "resumed".
    note: str = ""

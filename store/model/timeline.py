"""What a timeline is made of: snapshots, and the calls behind them."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from agent_time_machine.store.model.git_changes import GitChange
from agent_time_machine.store.model.paths import folded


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


class Shell(StrEnum):
    """The language of a command. The values are stored."""

    SH = "sh"  # also bash and zsh
    POWERSHELL = "powershell"
    CMD = "cmd"


class Verdict(StrEnum):
    """How a command's run went. The values are stored, so they never change."""

    PASSED = "passed"
    FAILED = "failed"
    UNKNOWN = "unknown"


class Marker(StrEnum):
    """A snapshot that marks where recording stopped or went on. The values are stored."""

    PAUSED = "paused"
    RESUMED = "resumed"


class Standing(StrEnum):
    """How much of a snapshot the undos and restores since have left."""

    STANDING = "standing"
    PARTLY_UNDONE = "partly undone"
    UNDONE = "undone"


# Marks in `Snapshot.taken_back`, which are stored. A part went back, and it is not known which.
SOME = ""
# An undo took back all of it, apart from ignored files that it may have left.
ALL = "*"
# A redo brought the snapshot back, whatever was taken back of it before.
BROUGHT_BACK = "~"
# In a `Snapshot.git_move`, between the two branches of a switch.
SWITCH = " → "


class Subagent(NamedTuple):
    """An agent that another one started, to do a part of its prompt."""

    # Unique within its parent's session.
    id: str
    # Its type or role, such as "Explore". Empty where the agent does not say.
    name: str = ""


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
    # Its command changes only what it names, and what a build or a test run leaves behind.
    bounded: bool = False
    # Build folders were saved before it ran, and are to be read again when it ends.
    rescued: bool = False
    # Who made it, if not the main conversation. `session`, `turn` and `prompt` are the parent's.
    subagent: Subagent | None = None
    shell: Shell = Shell.SH

    def ended_as(self, told: Call) -> Call:
        """With the outcome of `told`, which is this call as its after-event gave it.

        Where case is ignored, a path may be spelt otherwise by now, as after `mv readme README`.
        """
        named = self.named
        if told.named != named:
            meant = set(map(folded, named))
            named += tuple(one for one in sorted({*told.named} - {*named}) if folded(one) in meant)
        return self._replace(
            exit_status=told.exit_status, verdict=told.verdict, is_check=told.is_check, named=named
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
    git_move: str = ""
    # Another call, or a person, may have made some of these changes.
    uncertain: bool = False
    # Only ignored files changed, and no call named or deleted them.
    ignored_only: bool = False
    # On a restore or safety snapshot: its plan, and that plan's title.
    plan: str = ""
    title: str = ""
    # The snapshots that this restore took back.
    undoes: tuple[str, ...] = ()
    interrupted: bool = False
    # This restore took back a restore or an undo.
    is_redo: bool = False
    marker: Marker | None = None
    # On an outside change: the id of a call that was open and may have made it, as a build may.
    during: str = ""
    # The pieces that this restore took back of other snapshots, each as "snapshot:mark".
    taken_back: tuple[str, ...] = ()
    # Roots of the other workspaces in which this restore's plan has a part.
    elsewhere: tuple[str, ...] = ()
    # On a change that a replay brought: the snapshot that first recorded it, wherever that is.
    copy_of: str = ""
    # On the restore that ends a replay: those snapshots, and the originals if they came whole.
    copies: tuple[str, ...] = ()
    originals: tuple[str, ...] = ()
    # Ids of the states of the user's repositories. Empty where there is none, or none is known.
    git_before: bytes = b""
    git_after: bytes = b""
    # The first of the differences between those two. What loses history comes first.
    git_changes: tuple[GitChange, ...] = ()

    @property
    def changes_git(self) -> bool:
        return self.git_before != self.git_after

    @property
    def is_switch(self) -> bool:
        return SWITCH in self.git_move

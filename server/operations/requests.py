"""Everything that a workspace's writer can be asked, with the type of each answer.

Whoever only sends a request imports this module, and none of those that do the work.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, dataclass_transform

from agent_time_machine.store.model.messages import Text

if TYPE_CHECKING:
    from agent_time_machine.resources.models import GapResult
    from agent_time_machine.server.operations import Job
    from agent_time_machine.store.history.selection import Scope
    from agent_time_machine.store.model.plans import ConflictChoice

Answer = TypeVar("Answer")
# For single conflicts: the path, the hunk's id or "", and "mine" or "override".
Decisions = Sequence[tuple[bytes, str, str]]

REQUESTS: dict[str, type[Request[Any]]] = {}
HANDLERS: dict[type[Request[Any]], Callable[[Job, Any], Any]] = {}


@dataclass_transform(kw_only_default=True)
class Request(Generic[Answer]):
    """To mypy each is a dataclass. Real ones would slow the start of every command."""

    # The module beside this one that has its handler.
    module: ClassVar[str]

    def __init_subclass__(cls, module: str) -> None:
        super().__init_subclass__()
        cls.module = module
        REQUESTS[cls.__name__] = cls

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)

    def but(self, **fields: object) -> Self:
        return type(self)(**vars(self) | fields)

    @classmethod
    def handler(cls, function: Callable[[Job, Self], Answer]) -> Callable[[Job, Self], Answer]:
        HANDLERS[cls] = function
        return function


# Each request about a plan is answered with that plan's id.
class Restore(Request[str], module="plans"):
    id: str
    paths: Sequence[bytes]
    ignored: bool
    to: bytes | None
    force: bool


class RestorePulled(Request[str], module="plans"):
    id: str
    paths: Sequence[bytes]
    force: bool


class Undo(Request[str], module="plans"):
    # With none, the newest work.
    ids: Sequence[str]
    scope: Scope
    session: str | None
    paths: Sequence[bytes]
    force: bool
    by_person: bool
    # Only the hunks with these ids.
    hunks: Sequence[str] = ()
    # Only the hunk that wrote this line of today's file, from 1.
    line: tuple[bytes, int] | None = None
    # The folders in which other workspaces' parts may be planned. None stands for all.
    reach: Sequence[str] | None = None
    conflicts: ConflictChoice = "leave"
    # The commits, branches and tags that the work added go too.
    git: bool = False
    decisions: Decisions = ()


class Redo(Request[str], module="plans"):
    force: bool
    # The call to bring back. With none, whatever the newest undo or restore took.
    id: str | None = None
    reach: Sequence[str] | None = None
    conflicts: ConflictChoice = "leave"
    hunks: Sequence[str] = ()
    decisions: Decisions = ()


class Replay(Request[str], module="replays"):
    # With none, the newest call of `session`.
    id: str | None
    scope: Scope
    session: str | None
    # With none, a conflict keeps the whole plan back.
    conflicts: ConflictChoice | None
    force: bool


class Narrow(Request[str], module="plans"):
    plan_id: str
    paths: Sequence[bytes]


class PlanAgain(Request[str], module="revising"):
    """What a plan was asked for, for the files as they are now."""

    plan_id: str
    reach: Sequence[str] | None
    force: bool
    # With None, as before.
    git: bool | None = None
    ignored: bool | None = None
    # The plan's conflicts, by path and line, in which later work stays, and in which it goes.
    kept: Sequence[tuple[bytes, int]] = ()
    overridden: Sequence[tuple[bytes, int]] = ()
    # Only the hunks with these ids.
    hunks: Sequence[str] = ()


class LeaveOut(Request[str], module="revising"):
    plan_id: str
    paths: Sequence[bytes]
    # Each hunk's path and id.
    hunks: Sequence[tuple[bytes, str]]


class Stage(Request[str], module="plans"):
    plan_id: str
    # What the asker says of itself.
    client: str = ""
    session: str = ""


class Dismiss(Request[str], module="plans"):
    plan_id: str


class Check(Request[str], module="plans"):
    plan_id: str


class Apply(Request[str], module="plans"):
    plan_id: str


class StageReversal(Request[str], module="finding"):
    id: str
    paths: Sequence[bytes]
    # The ids of hunks in those files that stay.
    kept: Sequence[str]
    # Otherwise it is only previewed.
    stages: bool = True
    client: str = ""
    # The fingerprint of the failure that it is to mend.
    failure: str = ""


class StageProven(Request[str], module="finding"):
    # Each one's id, the numbers of its pieces that go, and whether later work gives way.
    culprits: Sequence[tuple[str, Sequence[int], bool]]
    client: str = ""


class TakeSnapshot(Request[tuple[str, bool, Sequence["GapResult"], int, int]], module="recording"):
    """Answered with its id, whether it is new, and what `state_gaps` gives."""

    label: str | None
    pinned: bool


class CatchUp(Request[Sequence[Text]], module="recording"):
    """Record what is new, for a reader. Answered with warnings."""

    paths: Sequence[bytes]
    flush: bool


class CatchUpForPush(Request[None], module="recording"):
    """Unlike a reader, a push waits for the writer, and for the first reading of a large tree."""


class KeepRecording(Request[bool], module="recording"):
    """For whoever wants a timeline without hooks. Says whether a recorder sees to it."""


class Release(Request[None], module="recording"):
    """Stop watching a workspace whose timeline is about to be erased."""


class Describe(Request[str | None], module="recording"):
    """Why changes here are found by scanning: None if they are not, "" if that is as set."""


class AnswerHook(Request[bytes], module="hooks"):
    event: bytes


class Pause(Request[bool], module="hooks"):
    """Says whether recording was paused before."""

    until: float | None


class Resume(Request[bool], module="hooks"):
    """Says whether recording was paused before."""

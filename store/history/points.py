"""From an ID as someone typed it to a point on the timeline."""

import contextlib
import time
from datetime import datetime
from typing import NamedTuple

from agent_time_machine.store.history.times import parse_span, parse_time
from agent_time_machine.store.home.registry import Registration
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.errors import BadInput, TimeMachineError
from agent_time_machine.store.model.ids import ID_PREFIX
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.workspace import Workspace

_CANDIDATES = 8
# A shorter prefix fits some id in another workspace by chance.
_TELLING_PREFIX = 4
# Results give times to the millisecond, and a snapshot's own time must find it.
_TICK = 0.001


class Point(NamedTuple):
    """The state just after a snapshot, or just before it."""

    snapshot: Snapshot
    before: bool

    @property
    def id(self) -> str:
        return self.snapshot.id + "^" * self.before

    @property
    def state(self) -> bytes:
        return self.snapshot.before if self.before else self.snapshot.after


def resolve(workspace: Workspace, text: str, *, now: float | None = None) -> Point:
    """Tries an id, a label, `last`, a time, then a unique prefix; each may end in `^`."""
    now = time.time() if now is None else now
    # SQLite refuses lone surrogates, and no id or label holds one.
    text = text.encode(errors="backslashreplace").decode().strip()
    name = text.removesuffix("^")
    if name != text and (labelled := workspace.snapshots.labelled(text)):
        return Point(labelled, False)
    snapshots = workspace.snapshots
    found = snapshots.get(name) or snapshots.labelled(name)
    if found is None and name == "last":
        found = snapshots.latest()
        if found is None:
            raise _empty(workspace)
    if found is None and (moment := parse_time(name, now)) is not None:
        found = _at(workspace, name, moment, now)
    found = found or _by_prefix(workspace, name)
    if found is None:
        raise _unknown(workspace, name)
    return Point(found, name != text)


def _at(workspace: Workspace, text: str, moment: float, now: float) -> Snapshot:
    if moment > now + 60:
        raise BadInput(
            f"{text!r} is in the future.", hint="Name an earlier time, or `last` for the newest."
        )
    snapshots = workspace.snapshots
    if found := snapshots.newest(SnapshotQuery(until=moment + _TICK)):
        return found
    oldest = snapshots.oldest()
    if oldest is None:
        raise _empty(workspace)
    raise BadInput(
        f"The history does not reach back to {text!r}: it begins at "
        f"{datetime.fromtimestamp(oldest.time):%Y-%m-%d %H:%M:%S}.",
        hint=f"The oldest snapshot is {oldest.id}.",
    )


def _by_prefix(workspace: Workspace, prefix: str) -> Snapshot | None:
    if not ID_PREFIX.fullmatch(prefix):
        return None
    ids = workspace.snapshots.ids(prefix, _CANDIDATES + 1)
    if len(ids) > 1:
        more = " and more" * (len(ids) > _CANDIDATES)
        raise BadInput(
            f"{prefix!r} is ambiguous: it begins {', '.join(ids[:_CANDIDATES])}{more}.",
            hint=Hint.LONGER_ID(),
        )
    return workspace.snapshots.get(ids[0]) if ids else None


def _unknown(workspace: Workspace, text: str) -> BadInput:
    if other := workspace_holding(workspace, text):
        return BadInput(
            f"{text} is a snapshot of the workspace {other.path}, not of {workspace.root}.",
            hint=Hint.NAME_ITS_WORKSPACE(other.path, text),
        )
    import difflib

    hint: Text = Hint.SEE_IDS()
    if text.endswith("^"):
        text += "^"  # As it was typed.
        hint = Hint.ONE_CARET()
    elif parse_span(text) is not None:
        hint = f'For a time, write "{text} ago".'
    elif near := difflib.get_close_matches(text[:200], [*workspace.snapshots.labels(), "last"], 1):
        hint = Hint.DID_YOU_MEAN(repr(near[0]))
    return BadInput(f"There is no snapshot {text[:80]!r} in {workspace.root}.", hint=hint)


def workspace_holding(workspace: Workspace, prefix: str) -> Registration | None:
    """Another of the home that has a snapshot with this id or prefix."""
    if len(prefix) < _TELLING_PREFIX or not ID_PREFIX.fullmatch(prefix):
        return None
    for registration in workspace.home.registry.all():
        if registration.id != workspace.id:
            # Trouble with another timeline is not this request's to report.
            with (
                contextlib.suppress(TimeMachineError),
                contextlib.closing(Workspace(workspace.home, registration)) as other,
            ):
                if other.snapshots.ids(prefix, 1):
                    return registration
    return None


def _empty(workspace: Workspace) -> BadInput:
    return BadInput(f"{workspace.root} has no snapshot yet.", hint=Hint.TAKE_A_SNAPSHOT())

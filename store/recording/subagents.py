"""Which prompt each subagent works for. One in the background may outlast that prompt's turn."""

from collections.abc import Callable
from typing import NamedTuple

from agent_time_machine.store.ledger.runs import Session
from agent_time_machine.store.model.timeline import Call, Subagent
from agent_time_machine.store.recording.sessions import is_in_turn
from agent_time_machine.store.workspace import Workspace

# Says whether an event is the end of a call that is still open.
Ends = Callable[[Call], bool]

_FACT = "subagents"
_MOST_KEPT = 64


class _Assignment(NamedTuple):
    agent: str
    session: str
    subagent: str
    turn: str
    prompt: str


def assign(workspace: Workspace, session: Session, subagent: Subagent) -> None:
    """It starts, or is given more to do, for its session's present prompt. Needs the lock."""
    new = _Assignment(session.agent, session.session, subagent.id, session.turn, session.prompt)
    others = [one for one in _assignments(workspace) if one[:3] != new[:3]]
    workspace.facts.put(_FACT, [*others, new][-_MOST_KEPT:])


def as_assigned(workspace: Workspace, session: Session, subagent: Subagent) -> Session:
    """The session, with the turn and prompt that the subagent works for. Needs the lock."""
    who = session.agent, session.session, subagent.id
    for one in _assignments(workspace):
        if one[:3] == who:
            return session._replace(turn=one.turn, prompt=one.prompt)
    assign(workspace, session, subagent)  # Its start was not reported.
    return session


def release(workspace: Workspace, agent: str, session: str, subagent: Subagent | None) -> None:
    """It has stopped, or with None all of the session's have. No copy of a prompt is left here."""
    known = _assignments(workspace)
    ended = [one for one in known if (one.agent, one.session) == (agent, session)]
    if ended := [one for one in ended if subagent is None or one.subagent == subagent.id]:
        workspace.facts.put(_FACT, [one for one in known if one not in ended] or None)


def own_calls(subagent: Subagent) -> Ends:
    return lambda call: call.subagent is not None and call.subagent.id == subagent.id


def ends_with_turn(call: Call) -> bool:
    """A subagent may be in the middle of a call, even a short one, when its parent stops."""
    return call.subagent is None


def ended_by_prompt(workspace: Workspace, agent: str, session: str) -> Ends:
    """A turn that never stopped was interrupted, and so were its subagents."""
    known = workspace.runs.session(agent, session)
    interrupted = known.turn if known and is_in_turn(workspace, known) else None
    return lambda call: ends_with_turn(call) or call.turn == interrupted


def _assignments(workspace: Workspace) -> list[_Assignment]:
    return [_Assignment(*row) for row in workspace.facts.get(_FACT) or ()]

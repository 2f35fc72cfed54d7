"""Whether a session is still at work: when its last turn stopped, and whether it has ended."""

import time
from typing import NamedTuple

from agent_time_machine.store.ledger.runs import Session
from agent_time_machine.store.workspace import Workspace

_FACT = "stops"
_MOST_KEPT = 50
# Not every agent says when a session ends, so a long enough silence counts as its end.
_SILENT_IN_A_TURN_SECONDS = 30 * 60
_SILENT_BETWEEN_TURNS_SECONDS = 5 * 60


class Stop(NamedTuple):
    """The last turn of a session that is over."""

    agent: str
    session: str
    turn: str
    time: float
    # When the session ended, or 0. It may have been resumed since.
    closed: float


def note_stop(workspace: Workspace, agent: str, session: str, *, closed: bool = False) -> None:
    """The session's present turn is over. Needs the lock."""
    known, now = workspace.runs.session(agent, session), time.time()
    if known is None:
        return
    last = last_stop(workspace, known)
    stop = last if last and last.turn == known.turn else Stop(agent, session, known.turn, now, 0)
    if closed or not known.prompt:  # With no prompts, all of a session's turns have one id.
        stop = stop._replace(closed=now) if closed else stop._replace(time=now)
    if stop != last:
        others = [one for one in _stops(workspace) if one != last]
        workspace.facts.put(_FACT, [*others, stop][-_MOST_KEPT:])


def last_stop(workspace: Workspace, session: Session) -> Stop | None:
    who = session.agent, session.session
    return next((one for one in _stops(workspace) if (one.agent, one.session) == who), None)


def is_in_turn(workspace: Workspace, session: Session) -> bool:
    stop = last_stop(workspace, session)
    return stop is None or stop.turn != session.turn


def last_worked(workspace: Workspace, session: Session) -> float:
    """Closing a session's window, hours after its last turn, is no work."""
    stop = last_stop(workspace, session)
    return stop.time if stop and stop.turn == session.turn else session.last_event


def is_at_work(workspace: Workspace, session: Session) -> bool:
    stop, silent = last_stop(workspace, session), time.time() - session.last_event
    if stop and stop.closed >= session.last_event:
        return False
    if is_in_turn(workspace, session):
        return silent < _SILENT_IN_A_TURN_SECONDS
    return silent < _SILENT_BETWEEN_TURNS_SECONDS


def _stops(workspace: Workspace) -> list[Stop]:
    return [Stop(*row) for row in workspace.facts.get(_FACT) or ()]

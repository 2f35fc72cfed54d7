"""What agents tell us: prompts, calls and the ends of turns. Every function needs the lock."""

from __future__ import annotations

import time
from collections.abc import Callable

from agent_time_machine.store.ids import new_id
from agent_time_machine.store.ledger.runs import Session
from agent_time_machine.store.model import Call, Effect, Run, Snapshot
from agent_time_machine.store.recording.capture import Occasion, capture
from agent_time_machine.store.recording.pausing import is_paused
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.workspace import Workspace

Stop = Callable[[], bool] | None


def begin_turn(tracker: Tracker, agent: str, session: str, turn: str, prompt: str) -> None:
    """`turn` is the agent's own id for it, if it has one."""
    end_turn(tracker, agent, session)
    prompt = "" if is_paused(tracker) else prompt
    known = _heard(tracker, agent, session)
    tracker.workspace.runs.put_session(known._replace(turn=turn or new_id(), prompt=prompt))


def end_turn(tracker: Tracker, agent: str, session: str) -> None:
    """Close the calls that had no after-event."""
    runs = tracker.workspace.runs
    runs.put_session(_heard(tracker, agent, session))
    if left := runs.where("ended IS NULL AND agent = ? AND session = ?", agent, session):
        cheap = all(run.call.effect is Effect.FILES for run in left)
        capture(tracker, Occasion(ending=left, unconfirmed=True, cheap=cheap))


def begin_call(
    tracker: Tracker, call: Call, key: str, *, stop: Stop = None, late: bool = False
) -> Call:
    """Save the state that the call starts from. `key` pairs it with its after-event.

    `late` says that the agent has stopped waiting, so what is on disk is no before-state.
    """
    runs = tracker.workspace.runs
    call = _in_session(tracker, call)
    if is_paused(tracker):
        return call
    if not late:
        cheap = call.effect is not Effect.SHELL
        capture(tracker, Occasion(opening=call, cheap=cheap, stop=stop))
    if late or tracker.fell_short:
        call = call._replace(partial=True)
    runs.put(Run(call, time.time()), key)
    return call


def end_call(tracker: Tracker, call: Call, key: str, output: str = "") -> Snapshot | None:
    """Record what the call did. `call` is as its after-event tells it."""
    runs = tracker.workspace.runs
    call = _in_session(tracker, call)
    if is_paused(tracker):
        return None
    opened = runs.where(
        "ended IS NULL AND agent = ? AND session = ? AND key = ?", call.agent, call.session, key
    )
    if opened:
        run = opened[-1]
        elsewhere = tuple(dict.fromkeys((*run.call.elsewhere, *call.elsewhere)))
        call = run.call._replace(exit_status=call.exit_status, elsewhere=elsewhere)
    else:  # Its before-event was lost.
        call = call._replace(partial=True)
        run = Run(call, time.time())
        runs.put(run, key)
    occasion = Occasion(
        ending=[run._replace(call=call, output=output)],
        cheap=call.effect is Effect.FILES,
        missing_root=call.effect is Effect.SHELL,
    )
    made = capture(tracker, occasion).snapshots
    return next((one for one in made if one.call and one.call.id == call.id), None)


def take_restores(workspace: Workspace, agent: str, session: str) -> list[Snapshot]:
    """The restores that this session has not been told of, oldest first. Each is given once."""
    known = workspace.runs.session(agent, session)
    if known is None:
        return []
    restores = list(workspace.snapshots.where("seq > ? AND cause = 'restore'", known.told_seq))
    newest = workspace.snapshots.next_seq() - 1
    if newest != known.told_seq:
        workspace.runs.put_session(known._replace(told_seq=newest))
    return restores[::-1]


def _in_session(tracker: Tracker, call: Call) -> Call:
    """A call belongs to its session's last prompt, unless it says otherwise."""
    known = _heard(tracker, call.agent, call.session)
    tracker.workspace.runs.put_session(known)
    if call.turn and call.prompt:
        return call
    turn = known.turn if known.prompt else call.turn or known.turn
    return call._replace(turn=turn, prompt=call.prompt or known.prompt)


def _heard(tracker: Tracker, agent: str, session: str) -> Session:
    workspace = tracker.workspace
    known = workspace.runs.session(agent, session)
    if known is None:
        return Session(
            agent, session, new_id(), "", time.time(), workspace.snapshots.next_seq() - 1
        )
    return known._replace(last_event=time.time())

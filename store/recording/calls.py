"""What agents tell us: prompts, calls and the ends of turns. Every function needs the lock."""

import time
from collections.abc import Callable, Sequence

from agent_time_machine.store.ledger.queries import RunQuery, SnapshotQuery
from agent_time_machine.store.ledger.runs import Session
from agent_time_machine.store.model.entries import Entry
from agent_time_machine.store.model.ids import new_id
from agent_time_machine.store.model.timeline import (
    Call,
    Cause,
    Effect,
    Position,
    Run,
    Snapshot,
    Subagent,
)
from agent_time_machine.store.recording import jobs, sessions, subagents
from agent_time_machine.store.recording.attribution import may_change_git
from agent_time_machine.store.recording.capture import LONGEST_CALL_SECONDS, CaptureRequest, capture
from agent_time_machine.store.recording.jobs import JobKind
from agent_time_machine.store.recording.pausing import is_paused
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.recording.waits import wait_of
from agent_time_machine.store.shell.verdicts import read_call
from agent_time_machine.store.workspace import Workspace

Stop = Callable[[], bool] | None
Keys = list[str] | None

# How long a person may take to allow a tool call.
_APPROVAL_SECONDS = 300
# By then, a call that ended unnoticed may have had parts saved with others' changes in them.
_LATE_NEWS_SECONDS = 60
# Looking through this many snapshots again is cheaper than noting that they were seen.
_MOST_PASSED_AGAIN = 50


def begin_turn(tracker: Tracker, agent: str, session: str, turn: str, prompt: str) -> None:
    """`turn` is the agent's own id for it, if it has one."""
    ends = subagents.ended_by_prompt(tracker.workspace, agent, session)
    end_turn(tracker, agent, session, ends=ends)
    prompt = "" if is_paused(tracker) else tracker.rules.fingerprints.masked(prompt)
    sessions.note_stop(tracker.workspace, agent, session)  # An interrupted turn reports no stop.
    known = _session_now(tracker, agent, session)
    # A prompt typed while the agent works comes with the id of the turn that it interrupts.
    if not turn or tracker.workspace.snapshots.newest(SnapshotQuery(session=session, turn=turn)):
        turn = new_id()
    tracker.workspace.runs.put_session(known._replace(turn=turn, prompt=prompt))


def has_begun(workspace: Workspace, agent: str, session: str, turn: str) -> bool:
    """Needs no lock."""
    known = workspace.runs.session(agent, session)
    if known and known.turn == turn:
        return True
    return workspace.snapshots.newest(SnapshotQuery(session=session, turn=turn)) is not None


def begin_subagent(tracker: Tracker, agent: str, session: str, subagent: Subagent) -> None:
    known = _session_now(tracker, agent, session)
    tracker.workspace.runs.put_session(known)
    subagents.assign(tracker.workspace, known, subagent)


def end_turn(
    tracker: Tracker,
    agent: str,
    session: str,
    keys: Keys = None,
    *,
    ends: subagents.Ends | None = None,
    stop: Stop = None,
) -> None:
    """Close the calls that had no after-event: all of them, or the refused ones with these keys.

    With `ends`, the calls that it does not pick stay open.
    """
    tracker.workspace.runs.put_session(_session_now(tracker, agent, session))
    opened = open_runs(tracker.workspace, agent, session, keys)
    if left := [run for run in opened if ends is None or ends(run.call)]:
        cheap = all(run.call.effect is Effect.FILES for run in left)
        gone = any(b"" in run.call.named for run in left)
        request = CaptureRequest(ending=left, unconfirmed=True, cheap=cheap, missing_root=gone)
        capture(tracker, request._replace(stop=stop, refused=keys is not None))
        for run in left if keys is None else ():
            if run.call.command and read_call(run.call).only_removes:
                _begin_job(tracker, run.call, JobKind.REMOVAL)


def end_jobs(tracker: Tracker, agent: str, session: str, keys: list[str], *, stop: Stop) -> None:
    """The background jobs of the calls with these keys have ended."""
    ended = tracker.workspace.runs.where(RunQuery(agent=agent, session=session, keys=keys))
    if ended and not is_paused(tracker):
        capture(
            tracker, CaptureRequest([path for run in ended for path in run.call.named], stop=stop)
        )
    jobs.end(tracker.workspace, [run.call.id for run in ended])


def begin_call(
    tracker: Tracker,
    call: Call,
    key: str,
    swept: Sequence[bytes] = (),
    *,
    doomed: Sequence[bytes] = (),
    inspect: Callable[[Tracker, Entry | None], None] | None = None,
    stop: Stop = None,
    late: bool = False,
) -> Call:
    """Save the state that the call starts from. `key` pairs it with its after-event.

    The `swept` folders are saved like those that it names, and the `doomed` paths even in a build
    folder. `late` says that the agent has stopped waiting,
    so what is on disk is no before-state.
    `inspect` is shown the root as it was saved.
    """
    workspace = tracker.workspace
    call = in_session(tracker, call)
    if is_paused(tracker):
        return call
    if late:
        if _ended_run(workspace, call, key):  # Its after-event got the lock first.
            return call
    else:
        # The hook is installed twice, or a call that was refused is tried again.
        twins = [
            run
            for run in open_runs(workspace, call.agent, call.session, [key])
            if run.call.command == call.command and run.call.named == call.named
        ]
        cheap = call.effect is Effect.FILES
        request = CaptureRequest(swept, opening=call, ending=twins, unconfirmed=True, cheap=cheap)
        captured = capture(tracker, request._replace(doomed=doomed, stop=stop))
        if inspect is not None:
            inspect(tracker, captured.present)
        call = call._replace(rescued=bool(doomed and captured.opened))
        if twins and workspace.runs.where(RunQuery(id=twins[0].call.id, changed=False)):
            call = call._replace(id=twins[0].call.id)
        if call.effect is Effect.SHELL:
            call = call._replace(head=Position(*workspace.facts.get("position") or ()).head)
    if late or tracker.fell_short:
        call = call._replace(partial=True)
    workspace.runs.put(Run(call, time.time()), key)
    return call


def may_end_later(call: Call) -> bool:
    """Whether the agent may go on while we look for what this command changed.

    Files' times then tell its changes from later ones. They cannot for git's own state, for what
    a rescue has to read again, or for the files of other workspaces.
    """
    is_plain = not (call.rescued or call.elsewhere or may_change_git(call))
    return is_plain and call.effect is not Effect.FILES


def save_named(tracker: Tracker, run: Run, began: float | None) -> None:
    """The part of a call that is quick to record, and likeliest to be edited next."""
    tracker.workspace.runs.put(run)
    if run.call.named and not is_paused(tracker):
        wait = wait_of(run, began, None)
        capture(tracker, CaptureRequest(run.call.named, wait=wait, flush=True, cheap=True))


def end_call(
    tracker: Tracker,
    call: Call,
    key: str,
    output: str = "",
    *,
    stop: Stop = None,
    began: float | None = None,
    ended: float | None = None,
    job: JobKind | None = None,
) -> Snapshot | None:
    """Record what the call did. `call` is as its after-event tells it.

    `began` is when its tool began to run, if the agent says, and `ended` when it stopped, if that
    was before now. `job` is what may go on running.
    """
    workspace = tracker.workspace
    call = in_session(tracker, call)
    if is_paused(tracker):
        return None
    unconfirmed = ended is not None and time.time() - ended > _LATE_NEWS_SECONDS
    if run := open_run(workspace, call.agent, call.session, key):
        call = run.call.ended_as(call)._replace(elsewhere=call.elsewhere)
    elif run := _ended_run(workspace, call, key):  # Told twice, or after we had given it up.
        call, unconfirmed = run.call.ended_as(call), True
    else:  # Its before-event was lost.
        call = call._replace(partial=True)
        run = Run(call, time.time())
        workspace.runs.put(run, key)
    request = CaptureRequest(
        ending=[run._replace(call=call, output=output)],
        unconfirmed=unconfirmed,
        wait=wait_of(run, began, ended),
        cheap=call.effect is Effect.FILES,
        missing_root=call.effect is Effect.SHELL or b"" in call.named,
        stop=stop,
    )
    made = capture(tracker, request).snapshots
    if job is not None:
        _begin_job(tracker, call, job)
    return next((one for one in made if one.call and one.call.id == call.id), None)


def note_elsewhere(
    tracker: Tracker, call_id: str, roots: Sequence[str], *, uncertain: bool = False
) -> None:
    """The call has ended, and wrote in these other workspaces. An undo from here finds them.

    If it changed nothing here, it gets a snapshot all the same, with two equal states.
    """
    workspace = tracker.workspace
    if (run := workspace.runs.get(call_id)) is None:
        return
    call = run.call._replace(elsewhere=tuple(roots))
    if call != run.call:
        workspace.runs.put(run._replace(call=call))
    own = workspace.snapshots.where(SnapshotQuery(session=call.session, call=call.id))
    if roots and not {root for one in own if one.call for root in one.call.elsewhere} >= {*roots}:
        state, position = tracker.recorded(), Position(*workspace.facts.get("position") or ())
        details = {"call": call, "position": position, "uncertain": uncertain}
        tracker.writer.queue(Cause.CALL, state, state, (), **details)
        tracker.writer.commit()


def may_have_written(workspace: Workspace, call: Call) -> bool:
    """Whether a call that has ended changed something here, or has a job that still may."""
    own = SnapshotQuery(session=call.session, call=call.id)
    return workspace.snapshots.newest(own) is not None or any(
        job.call.id == call.id for job in jobs.running(workspace)
    )


def _begin_job(tracker: Tracker, call: Call, kind: JobKind) -> None:
    root = tracker.recorded()
    if kind is not JobKind.REMOVAL or any(tracker.trees.lookup(root, one) for one in call.named):
        jobs.begin(tracker.workspace, call, kind)


def open_runs(workspace: Workspace, agent: str, session: str, keys: Keys = None) -> list[Run]:
    """Newest first. Needs no lock."""
    return workspace.runs.where(RunQuery(is_open=True, agent=agent, session=session, keys=keys))


def open_run(workspace: Workspace, agent: str, session: str, key: str) -> Run | None:
    """The oldest that is open under this key. Needs no lock."""
    return next(reversed(open_runs(workspace, agent, session, [key])), None)


def _ended_run(workspace: Workspace, call: Call, key: str) -> Run | None:
    recent = time.time() - LONGEST_CALL_SECONDS
    query = RunQuery(ended_since=recent, agent=call.agent, session=call.session, keys=[key])
    for run in workspace.runs.where(query, limit=1):
        same = run.call.command == call.command and (call.command or run.call.named == call.named)
        if same and run.call.turn == call.turn:
            return run
    return None


def take_restores(workspace: Workspace, agent: str, session: str) -> list[Snapshot]:
    """The restores that this session has not been told of, oldest first. Each is given once."""
    known = workspace.runs.session(agent, session)
    if known is None:
        return []
    restores = [
        *workspace.snapshots.where(SnapshotQuery(after_seq=known.told_seq, causes=[Cause.RESTORE]))
    ]
    newest = workspace.snapshots.next_seq() - 1
    if restores or newest > known.told_seq + _MOST_PASSED_AGAIN:
        workspace.runs.put_session(known._replace(told_seq=newest))
    return restores[::-1]


def note_undoing(workspace: Workspace, session: str | None) -> None:
    """A hook sees who calls our undo tool, which several agents do not tell the server."""
    workspace.facts.put("undoing", session and {"session": session, "time": time.time()})


def undoing_session(workspace: Workspace) -> str | None:
    """Needs no lock."""
    noted = workspace.facts.get("undoing")
    return noted["session"] if noted and time.time() - noted["time"] < _APPROVAL_SECONDS else None


def in_session(tracker: Tracker, call: Call) -> Call:
    """A call belongs to its session's last prompt, unless it says otherwise."""
    known = _session_now(tracker, call.agent, call.session)
    tracker.workspace.runs.put_session(known)
    call = call._replace(command=tracker.rules.fingerprints.masked(call.command))
    if call.turn and call.prompt:
        return call
    if call.subagent:
        known = subagents.as_assigned(tracker.workspace, known, call.subagent)
    turn = known.turn if known.prompt else call.turn or known.turn
    return call._replace(turn=turn, prompt=call.prompt or known.prompt)


def _session_now(tracker: Tracker, agent: str, session: str) -> Session:
    """The session, or a new one, with this moment as its last event."""
    workspace = tracker.workspace
    known = workspace.runs.session(agent, session)
    if known is None:
        return Session(
            agent, session, new_id(), "", time.time(), workspace.snapshots.next_seq() - 1
        )
    return known._replace(last_event=time.time())

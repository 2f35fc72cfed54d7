"""An event as calls on the workspaces that it concerns, within the time that the agent waits."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.resources import guard as guard_words
from agent_time_machine.server import large_files
from agent_time_machine.server.agents.base.events import Event, EventKind, Notices
from agent_time_machine.server.events.describing import (
    DescribedCall,
    WorkspaceCall,
    describe,
    name_text,
    prompt_text,
    subagent_of,
)
from agent_time_machine.server.events.following import Following
from agent_time_machine.server.events.notices import FAILED_TESTS, restores_text
from agent_time_machine.server.events.protocol import Request
from agent_time_machine.server.events.routing import Router
from agent_time_machine.server.handles import HandlePool, WorkspaceHandle
from agent_time_machine.store.model.errors import BadInput, Busy, TimeMachineError
from agent_time_machine.store.model.timeline import Call, Effect, Run, Verdict
from agent_time_machine.store.privacy.calls import public_output
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.recording import calls, sessions, subagents, waits
from agent_time_machine.store.recording.credentials import learn_from_command
from agent_time_machine.store.recording.pausing import is_paused
from agent_time_machine.store.recording.taking import record_burst
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.server.events.guarding import Guard

# Fractions of the agent's wait: until a first scan must end, and until all reading must stop.
_SURVEY_SHARE = 0.25
_READING_SHARE = 0.6
# A large file is read by another process, so waiting for one can stop at the last moment.
_LARGE_FILES_SHARE = 0.8
_PASSING_SECONDS = 0.2


def record(pool: HandlePool, request: Request, event: Event) -> Notices:
    """Returns what the model should be told, and the guard's verdict."""
    workspace = request.fields.get("workspace", "")
    if not os.path.isabs(workspace or event.root):
        raise BadInput(
            "Its event named no project folder.",
            hint="If that goes on, upgrade agent-time-machine and run `tm setup`.",
        )
    router = Router(pool.home, event, workspace, request.agent)
    if router.root is None:
        return Notices()
    for missed in event.missed:
        if _is_news(pool.handle(router.root).workspace, request.agent, missed):
            record(pool, request, missed)
    described = guard = None
    if event.tool and event.tool.effect:
        described = describe(pool.home, router, request.agent, event, event.tool)
        guard = _guard(pool, router, event, described)
    recording = _Recording(pool, request, event, router.root, guard)
    call = recording.run(described)
    reasons = guard.reasons(paused=recording.is_paused) if guard else []
    if reasons and time.time() >= request.released:
        reasons = []  # The agent has gone on without us.
    if reasons and call and not event.can_ask:
        recording.refuse(call)
    lines = [recording.restores]
    if described and described.targets.tests and call and call.verdict is Verdict.FAILED:
        lines.append(FAILED_TESTS)
    notices = Notices("\n".join(filter(None, lines)) if event.reaches_model else "")
    if reasons:
        question = guard_words.question(reasons) if event.can_ask else ""
        notices = notices._replace(ask=question, refusal=guard_words.refusal(reasons))
    return notices


def _is_news(workspace: Workspace, agent: str, missed: Event) -> bool:
    session = name_text(missed.session)
    if missed.kind is EventKind.PROMPT:
        return not calls.has_begun(workspace, agent, session, name_text(missed.turn))
    keys = [missed.tool.key] if missed.tool else missed.settled
    opened = calls.open_runs(workspace, agent, session, [*map(name_text, keys)])
    # Where calls have no ids, a second try has the key of the one that failed.
    return any(run.started < missed.time for run in opened)


def _guard(pool: HandlePool, router: Router, event: Event, call: DescribedCall) -> Guard | None:
    may_harm = call.targets.losses or call.targets.watched_runs or (event.tool and event.tool.paths)
    if not (may_harm and event.kind is EventKind.BEFORE and router.root):
        return None
    if pool.home.settings_at(router.root).guard == "off":
        return None
    from agent_time_machine.server.events.guarding import Guard

    return Guard(pool.home, router, event, call)


class _Recording:
    def __init__(
        self, pool: HandlePool, request: Request, event: Event, root: Path, guard: Guard | None
    ) -> None:
        self._inspect = guard.inspect if guard else None
        self._pool = pool
        self._request = request
        self._event = event
        self._root = root
        self._who = request.agent, name_text(event.session)
        self._subagent = subagent_of(event)
        # Each restore is told once, and a reply to a subagent never reaches the main conversation.
        self._tells_restores = event.reaches_model and not event.subagent
        self._key = name_text(event.tool.key) if event.tool else ""
        self._failure: TimeMachineError | None = None
        self.restores = ""
        self.is_paused = False
        deadlines = (request.since + s * request.wait for s in (_SURVEY_SHARE, _READING_SHARE))
        self._worktrees = Following(pool, root, *deadlines)

    def run(self, described: DescribedCall | None) -> Call | None:
        kind, call = self._event.kind, None
        if described is not None:
            call = self._begin(described) if kind is EventKind.BEFORE else self._end(described)
        elif kind is EventKind.JOBS_ENDED:
            self._end_jobs()
        elif kind not in (EventKind.BEFORE, EventKind.AFTER, EventKind.OTHER):
            self._mark_turn()
        elif self._pool.home.registry.find(self._root):
            self._record_read_only()
        if self._failure is not None:
            raise self._failure
        return call

    def refuse(self, call: Call) -> None:
        """The call will not run, and no after-event need come to close it."""
        self._event = self._event._replace(kind=EventKind.SETTLED, settled=(self._key,))
        self._mark_turn()
        for root in (self._root, *map(Path, call.elsewhere)):
            self._pool.handle(root).workspace.runs.remove(call.id)

    def _begin(self, described: DescribedCall) -> Call:
        by_workspace = dict(described.by_workspace)
        own = by_workspace.pop(self._root)
        handle = self._pool.handle(self._root)
        if own.call.effect is Effect.SHELL:
            while handle.tracker.surveying and not self._is_past(_SURVEY_SHARE):
                time.sleep(0.02)

        def begin(tracker: Tracker, call: Call, part: WorkspaceCall) -> Call:
            late = self._is_past(1)
            return calls.begin_call(
                tracker,
                call,
                self._key,
                part.swept,
                doomed=part.doomed,
                inspect=self._inspect,
                stop=self._stop,
                late=late,
            )

        is_command = described.call.effect is not Effect.FILES
        with handle.use() as tracker:
            if is_command:  # First, so that one which is gone already is missed before the call.
                self._worktrees.note(tracker)
            call = begin(tracker, own.call._replace(elsewhere=(*map(str, by_workspace),)), own)
            self._take_restores(tracker)
            self.is_paused = is_paused(tracker)
            if self.is_paused:
                return call
        for root, part in by_workspace.items():
            with self._deferring_errors(), self._pool.use(root) as tracker:
                shared = part.call._replace(id=call.id, turn=call.turn, prompt=call.prompt)
                begin(tracker, shared, part)
        if is_command:
            self._worktrees.save_before(call)
        until = self._request.since + _LARGE_FILES_SHARE * self._request.wait
        for root, part in described.by_workspace.items():
            with self._deferring_errors():
                large_files.save_before(self._pool.handle(root), part.call, part.swept, until)
        if is_command:
            self._worktrees.save_large_files(call, until)
        return call

    def _end(self, described: DescribedCall) -> Call:
        handle, call = self._pool.handle(self._root), described.by_workspace[self._root].call
        # The call may have moved links or folders, so use the workspaces found before it ran.
        opened = calls.open_run(handle.workspace, *self._who, self._key)
        written = []
        for root in opened.call.elsewhere if opened else ():
            with self._deferring_errors():
                if self._end_elsewhere(self._pool.handle(Path(root)), described):
                    written.append(root)
        is_command = described.call.effect is not Effect.FILES
        if opened and is_command:
            ended = opened._replace(call=opened.call.ended_as(call))
            written += self._worktrees.record_removals(ended, certain=True)
        with contextlib.ExitStack() as held:
            tracker = held.enter_context(handle.use())
            call = call._replace(elsewhere=(*dict.fromkeys(written),))
            self._take_restores(tracker)
            self.is_paused = is_paused(tracker)
            learn_from_command(tracker, described.targets)
            end_call = partial(self._end_call, handle, tracker, call, described)
            may_defer = tracker.looks_slowly() and not (
                written or described.job or self._event.time
            )
            run = calls.open_run(handle.workspace, *self._who, self._key) if may_defer else None
            if run and handle.background and calls.may_end_later(run.call):
                # The writer stays locked, so the next hook or command waits for the rest.
                calls.save_named(tracker, run._replace(call=run.call.ended_as(call)), self._began)
                stopped = waits.fence(self._request.since)
                handle.background.finish(held.pop_all(), partial(end_call, stopped))
            else:
                end_call()
                if opened and written:
                    calls.note_elsewhere(tracker, opened.call.id, call.elsewhere)
        if is_command and not self.is_paused:
            self._worktrees.save_new()
        return opened.call.ended_as(call) if opened else call

    def _end_elsewhere(self, handle: WorkspaceHandle, described: DescribedCall) -> bool:
        with handle.use() as tracker:
            opened = calls.open_run(handle.workspace, *self._who, self._key)
            if opened is None:
                return False
            call = opened.call.ended_as(described.call)
            learn_from_command(tracker, described.targets)
            self._end_call(handle, tracker, call, described)
            return calls.may_have_written(handle.workspace, call)

    def _end_call(
        self,
        handle: WorkspaceHandle,
        tracker: Tracker,
        call: Call,
        described: DescribedCall,
        stopped: float | None = None,
    ) -> None:
        output = public_output(Privacy(tracker.workspace), Run(call, 0, output=described.output))
        stop, job = self._stop_if_wanted(handle), described.job
        began, ended = self._began, self._event.time or stopped
        calls.end_call(
            tracker, call, self._key, output, stop=stop, began=began, ended=ended, job=job
        )

    @property
    def _began(self) -> float | None:
        """When the tool began to run, if the agent says."""
        seconds = self._event.tool.seconds if self._event.tool else None
        return None if seconds is None else self._request.since - seconds

    def _end_jobs(self) -> None:
        keys = [*map(name_text, self._event.settled)]
        with self._pool.use(self._root) as tracker:
            calls.end_jobs(tracker, *self._who, keys, stop=self._stop)
            self._take_restores(tracker)

    def _mark_turn(self) -> None:
        event, handle = self._event, self._pool.handle(self._root)
        if event.kind is not EventKind.START:
            keys = [*map(name_text, event.settled)] if event.kind is EventKind.SETTLED else None
            ends = self._calls_ended(handle.workspace)
            opened = calls.open_runs(handle.workspace, *self._who, keys)
            left = [run for run in opened if ends is None or ends(run.call)]
            if keys is not None and not left:
                return
            for root in dict.fromkeys(root for run in left for root in run.call.elsewhere):
                with self._deferring_errors(), self._pool.use(Path(root)) as tracker:
                    calls.end_turn(tracker, *self._who, keys, ends=ends, stop=self._stop)
            for run in left if keys is None else ():
                self._worktrees.record_unconfirmed_removals(run)
            written = {run.call.id: self._written_by(run.call.id) for run in reversed(left)}
            with handle.use() as tracker:
                calls.end_turn(tracker, *self._who, keys, ends=ends, stop=self._stop)
                for id, roots in written.items():
                    calls.note_elsewhere(tracker, id, roots, uncertain=True)
                if event.kind is EventKind.PROMPT and self._subagent:
                    calls.begin_subagent(tracker, *self._who, self._subagent)
                elif event.kind is EventKind.PROMPT:
                    turn, prompt = name_text(event.turn), prompt_text(event.prompt)
                    calls.begin_turn(tracker, *self._who, turn, prompt)
            if keys is not None:
                return
        with handle.use() as tracker:
            record_burst(tracker, self._stop)
            # Only now, since what a background job has written so far was written in this turn.
            if event.kind in (EventKind.STOP, EventKind.END, EventKind.COMMAND):
                self._note_stop(tracker.workspace, closed=event.kind is EventKind.END)
            self._take_restores(tracker)
            self.is_paused = is_paused(tracker)
        if handle.background is None and not self.is_paused:  # A recorder looks for them itself.
            self._worktrees.save_new()

    def _written_by(self, call_id: str) -> list[str]:
        """The other workspaces that a call changed, once it has been closed in each."""
        run, written = self._pool.handle(self._root).workspace.runs.get(call_id), []
        for root in run.call.elsewhere if run else ():
            with self._deferring_errors():
                if run and calls.may_have_written(
                    self._pool.handle(Path(root)).workspace, run.call
                ):
                    written.append(root)
        return written

    def _note_stop(self, workspace: Workspace, *, closed: bool) -> None:
        if closed or self._subagent:
            subagents.release(workspace, *self._who, self._subagent)
        if not self._subagent:
            sessions.note_stop(workspace, *self._who, closed=closed)

    def _calls_ended(self, workspace: Workspace) -> subagents.Ends | None:
        """None if the event ends every call, or names its own."""
        kind = self._event.kind
        if self._subagent and kind is not EventKind.SETTLED:
            return subagents.own_calls(self._subagent)
        if kind in (EventKind.PROMPT, EventKind.COMMAND):
            return subagents.ended_by_prompt(workspace, *self._who)
        return subagents.ends_with_turn if kind is EventKind.STOP else None

    def _record_read_only(self) -> None:
        """An event that changes no file. It never waits long for the lock."""
        event, handle = self._event, self._pool.handle(self._root)
        if event.tool and event.tool.name.endswith("time_machine_undo"):
            session = self._who[1] if event.kind is EventKind.BEFORE else None
            calls.note_undoing(handle.workspace, session)
        if self._tells_restores:
            with contextlib.suppress(Busy), handle.use(_PASSING_SECONDS) as tracker:
                self._take_restores(tracker)

    def _take_restores(self, tracker: Tracker) -> None:
        if self._tells_restores and not self._is_past(0.9):
            workspace = tracker.workspace
            self.restores = restores_text(workspace, calls.take_restores(workspace, *self._who))

    @contextlib.contextmanager
    def _deferring_errors(self) -> Iterator[None]:
        """An error in another workspace is raised only after this one is recorded."""
        try:
            yield
        except TimeMachineError as error:
            self._failure = error

    def _stop_if_wanted(self, handle: WorkspaceHandle) -> calls.Stop:
        """After a call, the recorder keeps reading past the deadline unless another call waits."""
        return lambda: self._stop() and (handle.background is None or handle.has_waiters())

    def _stop(self) -> bool:
        return self._is_past(_READING_SHARE)

    def _is_past(self, share: float) -> bool:
        return time.time() >= self._request.since + share * self._request.wait

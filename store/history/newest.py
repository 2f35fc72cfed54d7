"""What an undo with no id means: the newest call or prompt, and never an older one in its place.

It walks back only past work that was taken back whole, and past calls that only read or tested.
Anything else that cannot be taken back stops it, with an error that names the work before.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from agent_time_machine.store.history import elsewhere
from agent_time_machine.store.history.git_moves import is_passed_over
from agent_time_machine.store.history.ownership import in_doubt_since, only_logs_or_caches
from agent_time_machine.store.history.selection import (
    Scope,
    described,
    is_uncertain,
    shortened,
    standing,
)
from agent_time_machine.store.ledger.queries import Changed, How, RunQuery, SnapshotQuery
from agent_time_machine.store.ledger.runs import Session
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import is_folder, is_ignored
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.timeline import Call, Cause, Effect, Run, Snapshot
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.recording import sessions
from agent_time_machine.store.scanning.sqlite_files import with_logs
from agent_time_machine.store.shell.verdicts import read_call
from agent_time_machine.store.workspace import Workspace


class Asked(NamedTuple):
    """A request for an undo."""

    ids: Sequence[str]
    scope: Scope
    session: str | None
    paths: Sequence[bytes]
    force: bool
    by_person: bool
    git: bool = False


class SeveralSessions(BadInput):
    def __init__(self, sessions: list[tuple[str, str, str, float]]) -> None:
        """Each is an agent, its session, and the call that an undo would take, with its time."""
        calls = "; ".join(f"{agent}'s last call is {call}" for agent, _, call, _ in sessions)
        super().__init__(
            f"More than one session is at work here: {calls}.", hint=Hint.NAME_THE_SNAPSHOT()
        )
        self.sessions = sessions


class NewestWork:
    def __init__(self, workspace: Workspace, asked: Asked) -> None:
        self._workspace = workspace
        self._asked = asked
        self._sessions = workspace.runs.sessions()
        self._session = self._session_meant()

    def snapshots(self) -> Iterator[Snapshot]:
        """One for each standing call, newest first. Raises where an undo has to stop instead."""
        asked = self._asked
        if not self._sessions and asked.scope != "call":
            raise BadInput(
                f"No agent's calls are recorded here, so there is no {asked.scope} to take back.",
                hint=Hint.UNDO_WITHOUT_CALLS(),
            )
        if self._session is None:
            self._refuse_several_sessions()
        first = next(self._changes(self._session), None)
        # Whoever names paths or a session has said which work is meant.
        if not asked.paths and asked.scope != "session":
            if asked.scope == "turn":
                self._refuse_empty_prompt(first)
            self._refuse_later_call(first)
        for snapshot in self._changes(self._session):
            if asked.scope == "call" and is_uncertain(self._workspace, snapshot):
                raise BadInput(
                    f"It is not certain who made the newest change, {snapshot.id}.",
                    hint=Hint.LOOK_THEN_UNDO(snapshot.id),
                )
            yield snapshot

    def hint_before(self, snapshot: Snapshot) -> Message:
        """How to take back the call before this one."""
        return self._hint(self._before(snapshot))

    def only_added_to_git(self, snapshot: Snapshot) -> BadInput:
        return BadInput(
            f"The newest call, {described(self._workspace, snapshot)}, only added to git, and "
            "that stays. Nothing was written.",
            hint=Hint.UNDO_WITH_GIT(snapshot.id, *self._in_words(self._before(snapshot))),
        )

    def _before(self, snapshot: Snapshot) -> Snapshot | None:
        changes = self._changes(self._session)
        next(one for one in changes if one.id == snapshot.id)
        return next(changes, None)

    def _session_meant(self) -> str | None:
        typed = self._asked.session
        if typed is None:
            return None
        names = {one.session for one in self._sessions if one.session.startswith(typed)}
        if typed in names or len(names) == 1:
            return typed if typed in names else names.pop()
        if self._asked.scope == "call":
            return None  # A client may know its session by a name that its hooks do not use.
        raise BadInput(
            f"{'More than one' if names else 'No'} session here is named {typed!r}.",
            hint=Hint.SEE_SESSION(),
        )

    def _changes(self, session: str | None) -> Iterator[Snapshot]:
        """What there is to take back, without pulls, logs and caches."""
        workspace, asked = self._workspace, self._asked
        changed = Changed(within=asked.paths, how=How.ON_DISK)
        names_git = any(b".git" in paths.parts(path) for path in asked.paths)
        query = SnapshotQuery(changed=changed, or_git=names_git or not asked.paths)
        if self._sessions:
            query = query._replace(causes=[Cause.CALL], session=session)
        else:
            query = query._replace(causes=[Cause.OUTSIDE, Cause.MANUAL])
        if asked.paths or not self._sessions:
            named = _named_though_ignored(workspace, asked.paths)
            query = query._replace(ignored_only=False, or_changed=named)
        found = (one for one in standing(workspace, query) if self._is_meant(one))
        found = (one for one in found if not workspace.snapshots.undone(one.id))
        if not asked.paths:
            found = (one for one in found if not only_logs_or_caches(workspace, one))
        return _by_call(workspace, self._with_work_elsewhere(found, session))

    def _with_work_elsewhere(
        self, found: Iterator[Snapshot], session: str | None
    ) -> Iterator[Snapshot]:
        """Adds the calls that count for what they did elsewhere, without reading ahead."""
        query = SnapshotQuery(causes=[Cause.CALL], session=session, wrote_elsewhere=True)
        for snapshot in chain(found, [None]):
            after = snapshot.seq if snapshot else None
            between = standing(self._workspace, query._replace(after_seq=after))
            yield from (one for one in between if self._acts_elsewhere(one, self._asked.paths))
            if snapshot is not None:
                yield snapshot
                query = query._replace(before_seq=snapshot.seq)

    def _acts_elsewhere(self, snapshot: Snapshot, chosen: Sequence[bytes] = ()) -> bool:
        return any(
            self._is_meant(part) and (bool(chosen) or not only_logs_or_caches(other, part))
            for other, part in elsewhere.changing(self._workspace, snapshot, chosen)
        )

    def _any_acts_elsewhere(self, query: SnapshotQuery) -> bool:
        found = self._workspace.snapshots.where(query._replace(wrote_elsewhere=True))
        return any(map(self._acts_elsewhere, found))

    def _is_meant(self, snapshot: Snapshot) -> bool:
        asked = self._asked
        if snapshot.call is None and snapshot.before == snapshot.after:
            return asked.git or any(change.loses_history for change in snapshot.git_changes)
        # Where the newest call switched branch, to undo it is to switch back.
        switches_back = asked.scope == "call" and snapshot.call and snapshot.is_switch
        git = asked.git or bool(switches_back and not asked.paths)
        return not is_passed_over(self._workspace, snapshot, git=git)

    def _refuse_several_sessions(self) -> None:
        workspace = self._workspace
        at_work = [
            (one.agent, one.session, described(workspace, newest), newest.time)
            for one in self._sessions
            if sessions.is_at_work(workspace, one)
            and (newest := next(self._changes(one.session), None))
        ]
        if len(at_work) > 1:
            raise SeveralSessions(at_work)

    def _refuse_empty_prompt(self, first: Snapshot | None) -> None:
        workspace = self._workspace
        prompted = [s for s in self._sessions if s.prompt and self._session in (None, s.session)]
        if not prompted:
            return
        session = max(prompted, key=lambda one: sessions.last_worked(workspace, one))
        if self._has_changes(session, session.turn):
            return
        quoted = f', "{self._prompt_text(session.prompt)}",'
        if self._is_asking(session):
            # The prompt is "undo that", and means the one before it.
            stop, quoted = sessions.last_stop(workspace, session), ""
            if stop is None or self._has_changes(session, stop.turn):
                return
        raise BadInput(
            f"The last prompt{quoted} changed nothing here that can be taken back."
            + self._doubts_after(first),
            hint=self._hint(first),
        )

    def _has_changes(self, session: Session, turn: str) -> bool:
        """Whether or not they still stand."""
        query = SnapshotQuery(session=session.session, turn=turn, or_git=True)
        found = self._workspace.snapshots.where(query._replace(changed=Changed(how=How.ON_DISK)))
        meant = filter(self._is_meant, found)
        here = any(not only_logs_or_caches(self._workspace, one) for one in meant)
        return here or self._any_acts_elsewhere(query)

    def _is_asking(self, session: Session) -> bool:
        """Whether the agent itself asks for this undo, in the course of its present turn."""
        if self._session is None or not sessions.is_in_turn(self._workspace, session):
            return False
        running = self._workspace.runs.where(RunQuery(is_open=True, session=session.session))
        return not self._asked.by_person or any(map(_runs_this_undo, running))

    def _refuse_later_call(self, first: Snapshot | None) -> None:
        """A call after `first` that did something, though to no file that we can take back."""
        workspace = self._workspace
        since = _ended(workspace, first) if first else None
        own = workspace.runs.get(first.call.id) if first and first.call else None
        for run in workspace.runs.where(RunQuery(active_since=since, session=self._session)):
            call = run.call
            if (first and first.call and call.id == first.call.id) or not _acts(run):
                continue
            if own and _was_left_behind(run, own):
                continue
            if self._asked.scope == "turn" and self._turn_has_changes(call):
                continue
            query = SnapshotQuery(session=call.session, call=call.id, or_git=True)
            parts = [*workspace.snapshots.where(query._replace(changed=Changed(how=How.ON_DISK)))]
            moves = [part for part in parts if part.git_move]
            if moves and not workspace.snapshots.undone(moves[0].id):
                how = Hint.UNDO_WITH_GIT if moves[0].changes_git else Hint.UNDO_GIT_MOVE
                raise BadInput(
                    f"The newest call, {described(workspace, moves[0])}, moved git "
                    f"({moves[0].git_move}). Nothing was written.",
                    hint=how(moves[0].id, *self._in_words(first)),
                )
            in_vain = all(only_logs_or_caches(workspace, part) for part in parts)
            if in_vain and not self._any_acts_elsewhere(query):
                raise self._changed_nothing(call, first)

    def _turn_has_changes(self, call: Call) -> bool:
        session = self._workspace.runs.session(call.agent, call.session)
        return session is not None and self._has_changes(session, call.turn)

    def _changed_nothing(self, call: Call, before: Snapshot | None) -> BadInput:
        words = shortened(public_call(Privacy(self._workspace), call).command or call.tool)
        if root := next(iter(elsewhere.roots_written(self._workspace, call)), None):
            return BadInput(
                f"The newest call ({words}) wrote in {root}, and changed nothing here.",
                hint=Hint.UNDO_THERE(root, *self._in_words(before)),
            )
        return BadInput(
            f"The newest call ({words}) changed nothing here that can be taken back."
            + self._doubts_after(before),
            hint=self._hint(before),
        )

    def _doubts_after(self, before: Snapshot | None) -> str:
        doubts = in_doubt_since(self._workspace, before.seq if before else 0, ())
        return "".join(
            " It is not certain who changed {names} ({id}).".format_map(dict(one.fields))
            for one in doubts
        )

    def _hint(self, before: Snapshot | None) -> Message:
        if before is None:
            return Hint.NOTHING_TO_UNDO()
        if self._asked.scope == "turn" and before.call:
            return Hint.UNDO_EARLIER_PROMPT(before.id, self._prompt_text(before.call.prompt))
        return Hint.UNDO_EARLIER_CALL(*self._in_words(before))

    def _in_words(self, snapshot: Snapshot | None) -> tuple[str, str]:
        return (snapshot.id, described(self._workspace, snapshot)) if snapshot else ("", "")

    def _prompt_text(self, prompt: str) -> str:
        return shortened(Privacy(self._workspace).fingerprints.masked(prompt))


def _acts(run: Run) -> bool:
    """Whether the call may have done more than read or test, if only somewhere else."""
    call = run.call
    if call.elsewhere:
        return not (call.command and read_call(call).only_looks)
    if call.command:
        return not (read_call(call).only_looks or _runs_this_undo(run))
    # A file tool that named a file here and left it as it was has done nothing.
    return call.effect is not Effect.FILES or not call.named


def _was_left_behind(run: Run, later: Run) -> bool:
    """Whether its agent went on to a later call, and never told how this one went.

    A refused call may stay open until its turn ends, which does not make it the newest.
    """
    call, other = run.call, later.call
    is_same_agent = (call.session, call.subagent) == (other.session, other.subagent)
    return is_same_agent and call.exit_status is None and run.started < later.started


def _runs_this_undo(run: Run) -> bool:
    return run.ended is None and "undo" in run.call.command.split()


def _by_call(workspace: Workspace, snapshots: Iterator[Snapshot]) -> Iterator[Snapshot]:
    """The newest snapshot of each call, in the order in which the calls returned, newest first.

    A background job may write after a later call, and its own call is no newer for that.
    """
    seen: set[str] = set()
    held: list[tuple[float, int, Snapshot]] = []
    for snapshot in snapshots:
        while held and -held[0][0] >= snapshot.time:
            yield heapq.heappop(held)[2]
        if (name := snapshot.call.id if snapshot.call else snapshot.id) not in seen:
            seen.add(name)
            heapq.heappush(held, (-_ended(workspace, snapshot), -snapshot.seq, snapshot))
    yield from (snapshot for _, _, snapshot in sorted(held))


def _ended(workspace: Workspace, snapshot: Snapshot) -> float:
    """When the call returned, or the snapshot's time if that is earlier."""
    run = workspace.runs.get(snapshot.call.id) if snapshot.call else None
    return min(snapshot.time, run.ended) if run and run.ended else snapshot.time


def _named_though_ignored(workspace: Workspace, chosen: Sequence[bytes]) -> Changed | None:
    """`undo -- src` passes over a change to ignored files alone, and `undo -- dev.db` does not."""
    head = workspace.snapshots.latest()
    entries = {path: workspace.trees.at(head.after, path) for path in chosen} if head else {}
    folders = [path for path, one in entries.items() if is_folder(one) and is_ignored(one)]
    return Changed(within=folders, exactly=with_logs(chosen)) if chosen else None

"""A prompt as a unit: all that was done for it, whatever else happened in between."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.history import made_commits
from agent_time_machine.store.history.elsewhere import footprint
from agent_time_machine.store.history.filters import Filter
from agent_time_machine.store.history.prompt_files import net_files
from agent_time_machine.store.ledger.prompts import Part, PromptKey, PromptOutline, PromptRows
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.ledger.runs import Session
from agent_time_machine.store.ledger.snapshots import ChangeRow
from agent_time_machine.store.model.git_changes import BRANCHES, GitAction, GitPart
from agent_time_machine.store.model.timeline import Run, Snapshot, Standing, Subagent
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.recording import sessions
from agent_time_machine.store.shell.verdicts import judged, read_call
from agent_time_machine.store.workspace import Workspace

# A snapshot is written a moment after its call's end is noted.
SLACK_SECONDS = 60


class SubagentWork(NamedTuple):
    subagent: Subagent
    # Its newest snapshot, and how many of its calls have one.
    snapshot: str
    calls: int


class Prompt(NamedTuple):
    outline: PromptOutline
    # Redacted, but not yet put to the privacy rule.
    text: str
    # Its newest snapshot, by which it can be named. None if it changed nothing.
    snapshot: str | None
    subagents: list[SubagentWork]
    files: list[ChangeRow]
    # Roots of the other workspaces that it wrote into.
    elsewhere: list[str]
    # Its last run of tests, or with none its last build or lint.
    check: Run | None
    edited_after_check: bool
    # The tip after each call that committed, oldest first. Then the commits made of its work.
    commits: list[str]
    standing: Standing
    is_running: bool


def outlines(workspace: Workspace, wanted: Filter) -> list[PromptOutline]:
    """The most recently active first. A prompt is wanted if any part of it is."""
    rows = PromptRows(workspace.sql)
    found = {one.key: one for one in rows.outlines(wanted.agent, wanted.session)}
    for known in workspace.runs.sessions():  # The newest prompt may have led to no call yet.
        is_agent = wanted.agent is None or f"{known.agent}-".startswith(f"{wanted.agent}-")
        if known.prompt and is_agent and wanted.session in (None, known.session):
            key, time = PromptKey(*known[:3]), sessions.last_worked(workspace, known)
            found.setdefault(key, PromptOutline(key, 0, time, time))
    if wanted.path:
        touching = rows.keys(SnapshotQuery(changed=Changed(within=[wanted.path])))
        found = {key: one for key, one in found.items() if key in touching}
    recent = (one for one in found.values() if wanted.since is None or one.last >= wanted.since)
    return sorted(recent, key=lambda one: (one.last, one.key), reverse=True)


def whole(privacy: Privacy, chosen: Sequence[PromptOutline]) -> list[Prompt]:
    """It costs as much as these prompts hold, and one pass over their sessions' runs."""
    rows, since = PromptRows(privacy.workspace.sql), dict[tuple[str, str], float]()
    for one in chosen:
        since[one.key[:2]] = min(one.first, since.get(one.key[:2], one.first))
    runs: dict[PromptKey, dict[str, bool]] = {}
    for who, first in since.items():
        for id, turn, may_check in rows.runs(*who, first - SLACK_SECONDS):
            runs.setdefault(PromptKey(*who, turn), {})[id] = may_check
    return [_prompt(privacy, rows, one, runs.get(one.key, {})) for one in chosen]


def _prompt(
    privacy: Privacy, rows: PromptRows, outline: PromptOutline, runs: dict[str, bool]
) -> Prompt:
    workspace, key = privacy.workspace, outline.key
    parts, session = rows.parts(key), workspace.runs.session(key.agent, key.session)
    edits = [part for part in parts if part.changes_files]
    newest = workspace.snapshots.get((edits or parts)[-1].id) if parts else None
    any_run = workspace.runs.get(next(iter(runs))) if runs and newest is None else None
    source = (newest and newest.call) or (any_run and any_run.call) or session
    check = last_check(workspace, (id for id, may_check in runs.items() if may_check))
    named = _snapshots(workspace, (part for part in parts if part.names_elsewhere))
    spread = [one for one in (footprint(workspace, each) for each in named) if one.roots]
    states = {one.standing for one in spread}
    states |= {_standing(workspace, part) for part in (edits if edits or spread else parts)}
    standing = Standing.PARTLY_UNDONE if len(states) > 1 else next(iter(states), Standing.STANDING)
    commits = _commits(_snapshots(workspace, (part for part in parts if part.changes_git)))
    commits += [commit for _, commit in made_commits.of_prompts(workspace, [key[1:]])]
    return Prompt(
        outline,
        source.prompt if source else "",
        newest and newest.id,
        [*_subagents(workspace, parts)],
        net_files(privacy, key, standing) if edits else [],
        [*dict.fromkeys(root for one in spread for root in one.roots)],
        check,
        bool(check and any(_follows(part, check) for part in edits)),
        commits,
        standing,
        bool(session and session.turn == key.turn and _is_running(workspace, session)),
    )


def _is_running(workspace: Workspace, session: Session) -> bool:
    return sessions.is_in_turn(workspace, session) and sessions.is_at_work(workspace, session)


def _snapshots(workspace: Workspace, parts: Iterable[Part]) -> Iterator[Snapshot]:
    return filter(None, (workspace.snapshots.get(part.id) for part in parts))


def _subagents(workspace: Workspace, parts: Sequence[Part]) -> Iterator[SubagentWork]:
    by_id: dict[str, list[Part]] = {}
    for part in parts:
        if part.subagent:
            by_id.setdefault(part.subagent, []).append(part)
    for own in by_id.values():
        for last in _snapshots(workspace, own[-1:]):
            if last.call and last.call.subagent:
                yield SubagentWork(last.call.subagent, last.id, len({part.call for part in own}))


def last_check(workspace: Workspace, newest_first: Iterable[str]) -> Run | None:
    """A linter that passes afterwards must not hide tests that failed."""
    other = None
    for run in filter(None, map(workspace.runs.get, newest_first)):
        run = run._replace(call=judged(run.call, run.output))
        if run.call.is_check:
            if read_call(run.call).tests:
                return run
            other = other or run
    return other


def _follows(part: Part, run: Run) -> bool:
    return part.call != run.call.id and part.time > (run.ended or run.started)


def _commits(snapshots: Iterable[Snapshot]) -> list[str]:
    """Without those that came by a pull. An amended one gives way to its replacement."""
    tips: dict[bytes, None] = {}
    for snapshot in snapshots:
        for part, action, _, name, old, new, number in snapshot.git_changes:
            if part is not GitPart.HEAD and not (part is GitPart.REF and name.startswith(BRANCHES)):
                continue
            is_own = action is GitAction.ADVANCED and not snapshot.git_move
            is_amended = action is GitAction.CHANGED and old in tips
            if is_amended:
                del tips[old]
            if new.isalnum() and (is_amended or (number and (is_own or action is GitAction.ADDED))):
                tips[new] = None
    return [tip.decode() for tip in tips]


def _standing(workspace: Workspace, part: Part) -> Standing:
    return workspace.snapshots.standing(part.id) if part.was_undone else Standing.STANDING

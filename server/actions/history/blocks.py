"""A page of the timeline for a person, on which a long prompt is neither cut nor all there is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from agent_time_machine.resources import timeline
from agent_time_machine.resources.results import run_result, snapshot_result
from agent_time_machine.store.history import made_commits
from agent_time_machine.store.ledger.prompts import PromptKey, PromptRows
from agent_time_machine.store.ledger.queries import Changed, How, SnapshotQuery
from agent_time_machine.store.model.timeline import Run, Snapshot
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.resources.models import ListResult, RunResult, SnapshotResult

_LEAST_BLOCKS = 10
# Of a prompt's older snapshots, this many of each sort that its block shows.
_MOST_OF_A_SORT = 20


def whole_blocks(
    workspace: Workspace, page: ListResult, wanted: SnapshotQuery, max_changes: int
) -> tuple[list[timeline.Group], int | None]:
    """`page` has the newest of `wanted`. Also gives the number of the newest that is left off.

    It costs no more for a longer prompt than reading that prompt's rows in the ledger.
    """
    snapshots, rows, privacy = workspace.snapshots, PromptRows(workspace.sql), Privacy(workspace)
    listed = [*filter(None, (snapshots.get(one["id"]) for one in page["snapshots"]))]
    further, left_off = _further(workspace, listed, wanted)
    floor = listed[-1].seq if listed else 0
    older, checks, calls = {one.seq: one for one in further}, [], {}
    for key in dict.fromkeys(filter(None, map(_key, (*listed, *further)))):
        below = SnapshotQuery(before_seq=floor, agent=key.agent, session=key.session, turn=key.turn)
        if not (snapshots.newest(below) or any(_is_of(one, key) for one in page["runs"][-1:])):
            continue
        outline = next(one for one in rows.outlines(key.agent, key.session) if one.key == key)
        check = _last_check(workspace, key, outline.first)
        found = [*_worth_showing(workspace, key, below, check)]
        older |= {one.seq: one for one in found}
        calls[key] = outline.calls
        checks += [check] if check and workspace.runs.changed_nothing(check.call.id) else []
    added = (snapshot_result(privacy, older[seq], max_changes) for seq in sorted(older)[::-1])
    runs = {one["id"]: one for one in (*page["runs"], *(run_result(privacy, c) for c in checks))}
    groups = timeline.group([*page["snapshots"], *added], [*runs.values()])
    return [_counted(group, calls) for group in groups], left_off


def with_commits(workspace: Workspace, groups: Sequence[timeline.Group]) -> list[timeline.Group]:
    """A prompt that is in several groups has its commits in the newest."""
    keys = [(one.newest["session"] or "", one.newest["turn"] or "") for one in groups]
    made: dict[tuple[str, str], list[str]] = {}
    for key, commit in made_commits.of_prompts(workspace, set(keys)):
        made.setdefault(key, []).insert(0, commit)
    return [
        group._replace(commits=made.pop(key, ())) if group.is_prompt else group
        for group, key in zip(groups, keys, strict=True)
    ]


def _further(
    workspace: Workspace, listed: Sequence[Snapshot], wanted: SnapshotQuery
) -> tuple[list[Snapshot], int | None]:
    """The newest snapshot of each of the next blocks, and the number of the one after those."""
    blocks, further = {_key(one) or one.id for one in listed}, list[Snapshot]()
    below = listed[-1].seq if listed else 0
    while True:
        turns = [f"{key.session} {key.turn}" for key in blocks if isinstance(key, PromptKey)]
        one = workspace.snapshots.newest(wanted._replace(before_seq=below, other_turns=turns))
        if one is None or len(blocks) >= _LEAST_BLOCKS:
            return further, one and one.seq
        further.append(one)
        blocks.add(_key(one) or one.id)
        below = one.seq


def _worth_showing(
    workspace: Workspace, key: PromptKey, below: SnapshotQuery, check: Run | None
) -> Iterator[Snapshot]:
    snapshots, parts = workspace.snapshots, PromptRows(workspace.sql).parts(key)
    by_subagent = {part.subagent: part.id for part in parts if part.subagent}
    sorts: list[Iterable[str]] = [
        (part.id for part in parts[-timeline.CALLS_SHOWN :]),
        (part.id for part in reversed(parts) if part.changes_git or part.names_elsewhere),
        (part.id for part in parts if check and part.call == check.call.id),
        by_subagent.values(),
    ]
    ids = [id for sort in sorts for id in islice(sort, _MOST_OF_A_SORT)]
    yield from snapshots.where(below._replace(ids=ids))
    deleting = snapshots.where(below._replace(changed=Changed(how=How.DELETED)))
    yield from islice(deleting, _MOST_OF_A_SORT)


def _last_check(workspace: Workspace, key: PromptKey, since: float) -> Run | None:
    from agent_time_machine.store.history.prompts import SLACK_SECONDS, last_check

    runs = PromptRows(workspace.sql).runs(key.agent, key.session, since - SLACK_SECONDS)
    return last_check(workspace, (id for id, turn, may in runs if may and turn == key.turn))


def _counted(group: timeline.Group, calls: dict[PromptKey, int]) -> timeline.Group:
    total = next((number for key, number in calls.items() if _is_of(group.newest, key)), 0)
    folded = max(total - len(group.events), group.folded_calls)
    return group._replace(folded_calls=folded) if group.is_prompt else group


def _is_of(record: SnapshotResult | RunResult, key: PromptKey) -> bool:
    return (record["agent"], record["session"] or "", record["turn"] or "") == key


def _key(snapshot: Snapshot) -> PromptKey | None:
    call = snapshot.call
    return call and PromptKey(call.agent, call.session, call.turn)

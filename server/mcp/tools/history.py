"""The tools that read the timeline."""

from typing import Annotated, Literal, cast

from pydantic import Field

from agent_time_machine.resources import prompt_text, text
from agent_time_machine.resources.models import DiffResult
from agent_time_machine.resources.prompt_models import GroupedListResult
from agent_time_machine.server.actions.history import diffs, listing, prompts
from agent_time_machine.server.actions.history.own_diffs import WorkDiff
from agent_time_machine.server.mcp.arguments import Cursor, FilePaths, SnapshotId
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Registry
from agent_time_machine.store.history.selection import Scope
from agent_time_machine.store.model.errors import BadInput

# Of each snapshot's paths, one is listed for so many characters of the budget.
_CHARS_PER_CHANGE = 3_000
_MOST_CHANGES = 200


def register(registry: Registry) -> None:
    registry.instructions.append(
        "time_machine_list_snapshots shows what changed and why, and time_machine_diff the lines."
    )
    registry.tool(
        "time_machine_list_snapshots",
        list_snapshots,
        title="List snapshots",
        render=prompt_text.listing,
        effect="reads",
    )
    registry.tool("time_machine_diff", diff, title="Diff", render=text.diff, effect="reads")


def list_snapshots(
    call: Call,
    session_id: Annotated[str | None, Field(description="Only this agent session.")] = None,
    file_path: Annotated[
        str | None, Field(description="Only changes to this file or folder, even a deleted one.")
    ] = None,
    since: Annotated[str | None, Field(description='A time, such as "2 hours ago".')] = None,
    group_by: Annotated[
        Literal["prompt"] | None, Field(description="One short entry for each prompt.")
    ] = None,
    limit: Annotated[int, Field(ge=1, description="The most entries to list.")] = 20,
    cursor: Cursor = None,
) -> GroupedListResult:
    """List the recorded changes to the project's files, newest first. For an overview, use
    group_by. Each snapshot is one change, with its paths and the tool call and prompt behind it.
    `runs` are commands that changed nothing, such as tests."""
    path, session = file_path or None, session_id or None
    since, cursor = since or None, cursor or None

    def by_prompt(max_chars: int) -> GroupedListResult:
        return prompts.list_prompts(
            call.ctx,
            path=path,
            session=session,
            since=since,
            limit=limit,
            cursor=cursor,
            max_chars=max_chars,
        )

    def by_snapshot(max_chars: int) -> GroupedListResult:
        page = listing.list_snapshots(
            call.ctx,
            path=path,
            session=session,
            since=since,
            limit=limit,
            cursor=cursor,
            max_changes=min(call.budget // _CHARS_PER_CHANGE, _MOST_CHANGES),
            max_chars=max_chars * 3 // 2,  # a timeline's text is far shorter than its JSON
        )
        return cast(GroupedListResult, page)

    return call.page(by_prompt if group_by else by_snapshot, prompt_text.listing)


def diff(
    call: Call,
    snapshot_id: SnapshotId,
    compare_to_id: Annotated[
        str | None, Field(description="The later state. Default: the files as they are now.")
    ] = None,
    scope: Annotated[Scope | None, Field(description="Only that work around the snapshot.")] = None,
    file_paths: FilePaths = None,
    cursor: Cursor = None,
) -> DiffResult:
    """Show a unified diff from a snapshot to the files as they are now, or to another snapshot.
    With scope "turn", it is one prompt's work without others' edits. The content of ignored,
    excluded and credential files is never shown."""
    if scope and compare_to_id:
        raise BadInput("A scope has its own two ends.", hint="Give scope or compare_to_id.")
    if scope:
        paths, fold = file_paths or (), not file_paths
        work = WorkDiff(call.ctx, snapshot_id, scope, paths=paths, fold=fold, cursor=cursor or None)
        return call.page(lambda max_chars: work.result(max_chars=max_chars), text.diff)

    def fetch(max_chars: int) -> DiffResult:
        return diffs.diff(
            call.ctx,
            snapshot_id,
            compare_to_id or None,
            paths=file_paths or (),
            cursor=cursor or None,
            max_chars=max_chars,
        )

    return call.page(fetch, text.diff)

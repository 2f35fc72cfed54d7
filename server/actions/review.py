"""What the timeline interface reads to review work: whole prompts, their diffs, a file's names."""

from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from agent_time_machine.resources import git_changes
from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.models import DiffResult, RunResult
from agent_time_machine.resources.prompt_models import PromptResult
from agent_time_machine.resources.prompt_results import prompt_result
from agent_time_machine.resources.readers import Command, Reader
from agent_time_machine.resources.results import run_result
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.history import diffs, showing
from agent_time_machine.server.actions.history.own_diffs import WorkDiff, find_work
from agent_time_machine.store.history import path_search, prompts
from agent_time_machine.store.history.earlier_names import all_names
from agent_time_machine.store.history.filters import Filter
from agent_time_machine.store.history.own_diff import own_diff
from agent_time_machine.store.history.selection import Scope
from agent_time_machine.store.ledger.prompts import PromptKey, PromptOutline, PromptRows
from agent_time_machine.store.model.entries import is_chunked
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace

_CHOICES = 12
_ELSEWHERE = 5


class Subject(NamedTuple):
    """From the state `id` to `to` or today. With a scope, the work around the snapshot `id`."""

    id: str
    to: str | None = None
    scope: Scope | None = None
    # Show work that has been taken back since.
    undone: bool = False


def summaries(ctx: Context, ids: Iterable[str]) -> dict[str, PromptResult]:
    """By the id of a snapshot or a run, the whole prompt that it belongs to, if it is kept."""
    workspace, privacy = ctx.workspace, Privacy(ctx.workspace)

    @cache
    def outlines(agent: str, session: str) -> dict[PromptKey, PromptOutline]:
        wanted = Filter(agent=agent, session=session)
        return {one.key: one for one in prompts.outlines(workspace, wanted)}

    keys = {id: key for id in ids if (key := _key_of(workspace, id))}
    found = {id: one for id, key in keys.items() if (one := outlines(*key[:2]).get(key))}
    whole = prompts.whole(privacy, [*found.values()])
    return {id: prompt_result(privacy, one) for id, one in zip(found, whole, strict=True)}


def prompt(ctx: Context, id: str) -> dict[str, Any]:
    """Its summary, its first snapshot, what it did to git, and the commands that take it on."""
    workspace = ctx.workspace
    key, summary = _key_of(workspace, id), summaries(ctx, [id]).get(id)
    if key is None or summary is None:
        raise _not_kept(id)
    parts = PromptRows(workspace.sql).parts(key)
    in_git = filter(None, (workspace.snapshots.get(one.id) for one in parts if one.changes_git))
    git = [{"id": one.id, "did": did} for one in in_git for did in git_changes.done(one)]
    spread = (
        {"id": part.id, **change}
        for part in parts
        if part.names_elsewhere
        for change in showing.show(ctx, part.id)["changes_elsewhere"]
        if change["kind"] != "folder"
    )
    elsewhere = [*islice(spread, _ELSEWHERE + 1)]
    first = parts[0].id if parts else None

    def line(*words: str) -> str:
        return valid_text(Command(*words, root=str(ctx.root)).line(Reader.TERMINAL))

    return {
        **summary,
        "first": first,
        "git": git,
        "changes_elsewhere": elsewhere[:_ELSEWHERE],
        "more_elsewhere": len(elsewhere) > _ELSEWHERE,
        "commit_command": first and line("commit", first, "--turn"),
        "fork_command": first and line("fork", first, "--turn", f"{ctx.root}-{first[:4]}"),
    }


def run(ctx: Context, id: str) -> RunResult:
    if (found := ctx.workspace.runs.get(valid_text(id))) is None:
        raise _not_kept(id)
    return run_result(Privacy(ctx.workspace), found)


def diff(ctx: Context, of: Subject, path: str, cursor: str | None, max_chars: int) -> DiffResult:
    """With renames. A `path` stands for all the names that its file has had."""
    paths = [*map(path_text, all_names(ctx.workspace, ctx.path(path)))] if path else []
    if of.scope:
        work = WorkDiff(ctx, of.id, of.scope, paths=paths, undone=of.undone, cursor=cursor)
        return work.result(max_chars=max_chars)
    return diffs.diff(
        ctx, of.id, of.to, paths=paths, renames=True, cursor=cursor, max_chars=max_chars
    )


def content(ctx: Context, of: Subject, path: str, *, before: bool) -> bytes:
    """One side of a file in that diff. A piece of work may have sides that no snapshot holds."""
    if not of.scope:
        return showing.file_bytes(ctx, of.id if before else of.to or "last", path, for_model=True)
    located, work = ctx.path(path), find_work(ctx.workspace, of.id, of.scope)
    found = own_diff(ctx.workspace, work, [located], undone=of.undone)
    for change, old_path in found.files:
        name, entry = (old_path, change.before) if before else (change.path, change.after)
        if name == located and entry and not is_chunked(entry.oid):
            return found.timeline.blobs.data(entry.oid)
    raise BadInput(f"This work has no version of {path_text(located)} that can be shown.")


def locate(ctx: Context, typed: str) -> dict[str, list[str]]:
    """The `names` of the one path that is meant, the newest first, or else some `choices`."""
    workspace, path = ctx.workspace, ctx.path(typed)
    if path and not path_search.is_known(workspace, path):
        named, holding = path_search.paths_like(workspace, path)
        # A file that moved to another folder is still one file.
        if not named or len({all_names(workspace, one)[0] for one in named[:_CHOICES]}) > 1:
            return {"names": [], "choices": [*map(path_text, (named or holding)[:_CHOICES])]}
        path = named[0]
    return {"names": [path_text(one) or "." for one in all_names(workspace, path)], "choices": []}


def _key_of(workspace: Workspace, id: str) -> PromptKey | None:
    found = workspace.snapshots.get(valid_text(id)) or workspace.runs.get(valid_text(id))
    call = found.call if found else None
    return PromptKey(call.agent, call.session, call.turn) if call else None


def _not_kept(id: str) -> BadInput:
    return BadInput(
        f"No agent's call {id[:40]!r} is kept in this project.",
        hint="It may have been pruned. Choose a row of the timeline.",
    )

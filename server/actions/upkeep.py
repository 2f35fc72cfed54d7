"""Erasing history. Call these with `apply` only with a person's approval."""

import os

from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.upkeep import ForgetResult, PruneResult, prune_result
from agent_time_machine.server.actions import recording
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.operations.requests import Release
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.upkeep import forgetting, pruning
from agent_time_machine.store.upkeep.pool_forgetting import kept_versions


def prune(ctx: Context, *, apply: bool, progress: Progress | None = None) -> PruneResult:
    report = (pruning.prune if apply else pruning.preview)(ctx.home, progress)
    return prune_result(report, ctx.reader, applied=apply)


def preview_forget(ctx: Context, typed: str) -> ForgetResult:
    workspace, path = ctx.workspace, ctx.path(typed)
    result: ForgetResult = {
        "workspace": ctx.root_text,
        "path": path_text(path),
        "applied": False,
        "snapshot_count": workspace.snapshots.count(),
        "excluded": False,
        "warnings": [],
    }
    if path:
        ctx.catch_up()
        result["snapshot_count"], contents = forgetting.history_of(workspace, path)
        kept = [versions for _, versions in kept_versions(workspace, path, contents)]
        only_kept = any(versions.only_kept for versions in kept)
        if not (
            result["snapshot_count"] or only_kept or workspace.facts.get(forgetting.FORGETTING)
        ):
            raise BadInput(
                f"No snapshot holds {path_text(path)}, so there is nothing to forget.",
                hint=Hint.CHECK_PATH(),
            )
        result["excluded"] = os.path.lexists(ctx.root / os.fsdecode(path))
        if only_kept:
            result["warnings"].append(
                "It is also erased from what git has dropped and we have kept. A deleted branch "
                "or repository whose history has it can then no longer be brought back."
            )
        if any(versions.in_git for versions in kept):
            result["warnings"].append(
                "Git still has it. If you erase it there too, forget it again afterwards, since "
                "what git drops is kept."
            )
        if copies := forgetting.copies_of(workspace, contents, path):
            result["warnings"].append(
                f"The same content is also saved as {', '.join(map(path_text, copies))}. "
                "It stays in the store until those are forgotten too."
            )
        if others := forgetting.siblings_holding(workspace, contents):
            places = valid_text(", ".join(map(str, others)))
            result["warnings"].append(
                f"The same content is also saved in {places}. "
                "It stays in the store until it is forgotten there too."
            )
    return result


def forget(
    ctx: Context, typed: str, previewed: ForgetResult, progress: Progress | None = None
) -> ForgetResult:
    workspace, path = ctx.workspace, ctx.path(typed)
    # First, or the next look at the disk would save it again.
    if previewed["excluded"]:
        recording.exclude(ctx, typed)
    if path:
        forgetting.forget(workspace, path, progress)
        ctx.catch_up()  # The recorder lets go of the old packs when it next looks.
    else:
        ctx.ask(Release())
        forgetting.forget_workspace(workspace, progress)
    return {**previewed, "applied": True}

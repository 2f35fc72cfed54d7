"""The tools that bring files back. Each makes a plan, and only a person's yes applies one."""

from typing import Annotated, Literal

from pydantic import Field

from agent_time_machine.resources import text
from agent_time_machine.resources.models import PlanResult, UndoResult
from agent_time_machine.resources.readers import Reader
from agent_time_machine.server.actions import plans
from agent_time_machine.server.mcp import approval
from agent_time_machine.server.mcp.arguments import DryRun, FilePaths, SnapshotId
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Registry
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.plans import ConflictChoice

_LONGEST_DIFF = 6_000


def register(registry: Registry) -> None:
    registry.instructions.append(
        "time_machine_undo takes back one change and keeps later work; time_machine_restore goes "
        "back to a whole state. Both preview a plan, which time_machine_apply asks the user to "
        "approve. If a result gives a `tm approve` line, pass it to the user and do not run it."
    )
    tool, render = registry.tool, text.plan
    tool("time_machine_restore", restore, title="Restore", render=render, effect="destroys")
    tool("time_machine_undo", undo, title="Undo", render=text.undo, effect="destroys")
    tool("time_machine_apply", apply, title="Apply a plan", render=render, effect="destroys")


def restore(
    call: Call,
    snapshot_id: SnapshotId,
    file_path: Annotated[str | None, Field(description="Only this file or folder.")] = None,
    file_paths: FilePaths = None,
    dry_run: DryRun = True,
) -> PlanResult:
    """Put files back as they were at a snapshot, losing later edits to them; with no path, the
    whole project. To get back what snapshot ID deleted or broke, restore "ID^". By default this
    writes nothing and returns a plan for time_machine_apply. What is replaced is saved first."""
    plan = plans.restore(
        call.ctx,
        snapshot_id,
        paths=_chosen(file_paths, file_path),
        ignored=call.wishes("ignored"),
        force=call.wishes("force"),
        by_person=call.by_person,
        progress=call.progress,
    )
    return plan if dry_run else approval.carry_out(call, plan)


def undo(
    call: Call,
    snapshot_id: Annotated[
        str | None,
        Field(
            description="The change to take back. Default: the newest agent call that is not yet "
            "undone. Naming a restore or an undo takes that back."
        ),
    ] = None,
    scope: Annotated[
        Literal["call", "turn", "session", "subagent"],
        Field(description="That one call, or all the work of its prompt, session or subagent."),
    ] = "call",
    snapshot_ids: Annotated[
        list[str] | None, Field(min_length=1, description="Several changes, in one plan.")
    ] = None,
    file_paths: FilePaths = None,
    hunk_ids: Annotated[
        list[str] | None, Field(min_length=1, description="Only these of a preview's `hunks`.")
    ] = None,
    line: Annotated[
        str | None, Field(description='"PATH:N", alone: the hunk that wrote this line.')
    ] = None,
    conflicts: Annotated[
        ConflictChoice,
        Field(
            description="For a file that conflicts: leave it, take back its other hunks (mine), "
            "or also write git's markers."
        ),
    ] = "leave",
    git: Annotated[
        bool, Field(description="Also take back the commits and branches that it added.")
    ] = False,
    redo: Annotated[
        bool, Field(description="Bring back `snapshot_id`, a call that was undone.")
    ] = False,
    dry_run: DryRun = True,
) -> UndoResult:
    """Take back one change, or some of its hunks, and keep everything done since. It follows the
    edit through later formatting, renames and moves, and reports what conflicts. By default this
    writes nothing and returns a plan for time_machine_apply, with its diff."""
    ids = [*filter(None, [snapshot_id]), *(snapshot_ids or ())]
    force, by_person = call.wishes("force"), call.by_person
    if not redo:
        plan = plans.undo(
            call.ctx,
            ids,
            scope=scope,
            git=git,
            session=None if ids or line is not None else call.session,
            paths=_chosen(file_paths),
            hunks=hunk_ids or (),
            line=line,
            conflicts=conflicts,
            force=force,
            by_person=by_person,
        )
    elif len(ids) == 1 and scope == "call" and (file_paths, hunk_ids, line) == (None,) * 3:
        plan = plans.redo(call.ctx, ids[0], conflicts=conflicts, force=force)
    else:
        raise BadInput(
            "`redo` brings back one whole call; nothing was done.",
            hint="Give its `snapshot_id`, and no scope, paths, hunks or line.",
        )
    plan = plan if dry_run else approval.carry_out(call, plan)
    return {**plan, "diff": _diff(call, plan)}


def _diff(call: Call, plan: PlanResult) -> str:
    # The timeline reads a longer one, from a resource.
    if plan["applied"] or call.ctx.reader in (Reader.PAGE, Reader.APP):
        return ""
    diff, cut = plans.short_patch(call.ctx, plan["id"], _LONGEST_DIFF)
    return diff + "The diff was cut here. To see more, preview fewer `file_paths`.\n" * cut


def apply(
    call: Call, plan_id: Annotated[str, Field(min_length=1, description="A plan's `id`.")]
) -> PlanResult:
    """Ask the user to approve a previewed plan, then write exactly what it showed. It is refused
    if one of its files has changed since. Where the user cannot be asked, the plan is staged:
    give them its `approve_command`."""
    find = plans.get if call.by_person else plans.check
    return approval.carry_out(call, find(call.ctx, plan_id))


def _chosen(file_paths: list[str] | None, file_path: str | None = None) -> list[str]:
    paths = [path for path in (file_path, *(file_paths or ())) if path]
    # An empty selection must not turn into "everything".
    if not paths and (file_paths is not None or file_path is not None):
        raise BadInput(
            "The selection of paths is empty; nothing was done.",
            hint="Name a path, or leave the argument out to mean every path.",
        )
    return paths

"""The tools that bring files back. Each makes a plan, and only a person's yes applies one."""

from typing import Annotated, Literal

from pydantic import Field

from agent_time_machine.resources import text
from agent_time_machine.resources.models import PlanResult
from agent_time_machine.server.actions import plans
from agent_time_machine.server.mcp import approval
from agent_time_machine.server.mcp.arguments import DryRun, FilePaths, SnapshotId
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Registry
from agent_time_machine.store.model.errors import BadInput


def register(registry: Registry) -> None:
    registry.instructions.append(
        "time_machine_undo takes back one change and keeps later work; time_machine_restore goes "
        "back to a whole state. Both preview a plan, which time_machine_apply asks the user to "
        "approve. If a result gives a `tm approve` line, pass it to the user and do not run it."
    )
    tool, render = registry.tool, text.plan
    tool("time_machine_restore", restore, title="Restore", render=render, effect="destroys")
    tool("time_machine_undo", undo, title="Undo", render=render, effect="destroys")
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
        Literal["call", "turn", "session"],
        Field(description="That one call, all the work for its prompt, or its whole session."),
    ] = "call",
    file_paths: FilePaths = None,
    dry_run: DryRun = True,
) -> PlanResult:
    """Take back one change and keep everything done since, merging later edits to the same
    files. A file that cannot be merged is left alone and reported. By default this writes
    nothing and returns a plan for time_machine_apply."""
    plan = plans.undo(
        call.ctx,
        snapshot_id or None,
        scope=scope,
        session=None if snapshot_id else call.session,
        paths=_chosen(file_paths),
        force=call.wishes("force"),
        by_person=call.by_person,
    )
    return plan if dry_run else approval.carry_out(call, plan)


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

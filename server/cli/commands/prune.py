from agent_time_machine.resources.upkeep import loss_lines, space_line
from agent_time_machine.server.cli.approval import confirm
from agent_time_machine.server.cli.failures import DONE, FAILED
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import consent_options
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import warning


@tm_command("prune", examples=["tm prune --dry-run", "tm prune --yes"])
@consent_options
def command(tm: Invocation) -> int:
    """Drop old snapshots and free their space, in every workspace.

    It follows `retention_days`, `keep_last` and `quota_mb`. The recorder does the same while idle.
    """
    from agent_time_machine.server.actions.upkeep import prune

    if tm.dry_run or not tm.yes:
        with progress_bar() as progress:
            preview = prune(tm.ctx, apply=False, progress=progress)
        # Packing erases nothing, so it needs no approval.
        if tm.dry_run or preview["workspaces"]:
            lines = [*loss_lines(preview), space_line(preview), *map(warning, preview["warnings"])]
            confirm(tm, preview, lines)
    with progress_bar() as progress:
        pruned = prune(tm.ctx, apply=True, progress=progress)
    tm.report(pruned, [*loss_lines(pruned), space_line(pruned), *map(warning, pruned["warnings"])])
    return FAILED if pruned["failed"] else DONE

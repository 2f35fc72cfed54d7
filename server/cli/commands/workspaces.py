from agent_time_machine.resources.wording import ago, size
from agent_time_machine.server.actions.status import workspaces
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import dim, folder, red, table


@tm_command("workspaces", examples=["tm workspaces"])
def command(tm: Invocation) -> None:
    """List every recorded folder, deleted ones too."""
    found = workspaces(tm.ctx)
    rows = [
        [
            folder(each["path"]),
            f"{each['snapshot_count']:,}",
            size(each["store_bytes"]),
            ago(each["last_change"]) if each["last_change"] else "",
            "" if each["exists"] else red("deleted"),
        ]
        for each in found["workspaces"]
    ]
    lines = table(rows, heading=["FOLDER", "SNAPSHOTS", "SIZE", "LAST CHANGE"])
    if not all(each["exists"] for each in found["workspaces"]):
        lines.append(dim("To bring a deleted folder back, pick a state from `tm -C FOLDER list`."))
    tm.report(found, lines if rows else ["Nothing is recorded yet. In a project, run: tm snapshot"])

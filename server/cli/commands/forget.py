import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.wording import count
from agent_time_machine.server.cli.approval import confirm
from agent_time_machine.server.cli.completing import complete_path
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.options import consent_options
from agent_time_machine.server.cli.progress import progress_bar
from agent_time_machine.server.cli.terminal import folder, warning


@tm_command("forget", examples=["tm forget notes/passwords.txt", "tm -C ~/old-project forget ."])
@click.argument("path", shell_complete=complete_path)
@consent_options
def command(tm: Invocation, path: str) -> None:
    """Erase a file or folder from all of the history, for good.

    The file on disk stays, and is no longer saved. Name the workspace's own folder to erase its
    whole timeline.
    """
    from agent_time_machine.server.actions.upkeep import forget, preview_forget

    preview = preview_forget(tm.ctx, path)
    held = count(preview["snapshot_count"], "snapshot")
    if preview["path"] == ".":
        what = f"the timeline of {folder(preview['workspace'])}, with its {held}"
    else:
        what = f"{printable(preview['path'])} from {held}"
    lines = [f"This erases {what}. It cannot be undone.", *map(warning, preview["warnings"])]
    if preview["excluded"]:
        lines.insert(1, "It stays on disk, and goes into `exclude` so that it is not saved again.")
    confirm(tm, preview, lines, "Erase?")
    with progress_bar() as progress:
        tm.report(forget(tm.ctx, path, preview, progress), ["Erased."])

import click

from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.actions import recording
from agent_time_machine.server.cli.arguments import on_disk
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import folder
from agent_time_machine.store.model.errors import BadInput


@tm_command("exclude", examples=["tm exclude data/dumps"])
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False)
)
def command(tm: Invocation, paths: tuple[str, ...]) -> None:
    """Stop saving files or folders in this workspace.

    What is already saved stays in the history. A restore never deletes an excluded path.
    """
    for path in paths:
        tm.ctx.path(path)  # One that is outside is refused before any is written.
        if "*" in path and not on_disk(tm, path):
            raise BadInput(
                f"{path} is a pattern, and this command takes paths. Nothing was excluded.",
                hint=f"Add it to `exclude` in {tm.ctx.home.config_file}.",
            )
    excluded = [recording.exclude(tm.ctx, path) for path in paths]
    lines = [f"{printable(each['path'])} is no longer saved." for each in excluded]
    which, config = "it" if len(paths) == 1 else "one", folder(excluded[0]["config"])
    lines.append(f"To save {which} again, take it out of `exclude` in {config}.")
    tm.report({**excluded[0], "paths": [each["path"] for each in excluded]}, lines)

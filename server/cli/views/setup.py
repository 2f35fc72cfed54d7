"""What an installation or a removal does to each agent's files."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.setup_models import FileResult, InstallResult
from agent_time_machine.server.cli.terminal import cyan, dim, folder, green, red, table, yellow

_VERBS = {"create": green("create"), "edit": cyan("edit"), "delete": red("delete")}


def install_lines(agents: Sequence[InstallResult], *, removing: bool) -> list[str]:
    rows = []
    for agent in agents:
        for number, file in enumerate(_folded(agent["files"])):
            verb = _VERBS.get(file["change"], dim("keep"))
            what = f"{'remove' if removing else 'add'} {file['what']}"
            if file["problem"]:
                verb, what = yellow("cannot"), printable(file["problem"])
            elif file["change"] == "none":
                what = dim("nothing of tm's" if removing else f"{file['what']} in place")
            rows.append(["" if number else agent["agent"], verb, folder(file["path"]), what])
    return table(rows)


def _folded(files: Sequence[FileResult]) -> Iterator[FileResult]:
    """A plugin of many files is one line: its folder."""
    for _, group in groupby(files, key=lambda file: (file["what"], file["problem"])):
        alike = list(group)
        if len(alike) < 3:
            yield from alike
        else:
            shown = max(alike, key=lambda file: file["change"] != "none")
            yield {**shown, "path": os.path.commonpath([file["path"] for file in alike])}


def problems(agents: Sequence[InstallResult]) -> list[str]:
    return [
        f"{file['path']} was left alone: {file['problem']}. Mend it, and run this again."
        for agent in agents
        for file in agent["files"]
        if file["problem"]
    ]

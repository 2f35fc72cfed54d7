"""A command on the timeline, read again."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from agent_time_machine.store.model.timeline import Call
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.store.shell.targets import Targets


def targets_of(workspace: Workspace, call: Call) -> Targets:
    """Globs are matched against the folder as it is today."""
    # Most listings read no command again, and should not pay for importing the parser.
    from agent_time_machine.store.shell.targets import find_targets

    cwd = os.path.normpath(workspace.root / os.fsdecode(call.cwd))
    return find_targets(call.command, cwd, str(workspace.home.user_home), shell=call.shell)

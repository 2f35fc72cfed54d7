"""A command on the timeline, read again."""

from __future__ import annotations

import os

from agent_time_machine.store.model import Call
from agent_time_machine.store.shell.targets import Targets, find_targets
from agent_time_machine.store.workspace import Workspace


def targets_of(workspace: Workspace, call: Call) -> Targets:
    """Globs are matched against the folder as it is today."""
    cwd = workspace.root / os.fsdecode(call.cwd)
    return find_targets(call.command, str(cwd), str(workspace.home.user_home))

"""`tm hook`. A plugin runs it around every call, so it imports next to nothing."""

import os
import sys

from agent_time_machine.server.runtime.default_home import default_home
from agent_time_machine.server.runtime.hook_facts import VARIABLES
from agent_time_machine.store.platform import forwarder


def forward(agent: str, *, plugin: bool, home: str | None = None, workspace: str = "") -> None:
    home = os.path.realpath(os.path.expanduser(home or os.environ.get("TM_HOME") or default_home()))
    fields = [f"workspace={workspace}", *[f"plugin={sys.executable}"] * plugin]
    forwarder.main(VARIABLES, *map(os.fsencode, (home, _address(home), agent, *fields)))


def _address(home: str) -> str:
    """A socket in the usual place saves the imports that it takes to work the place out."""
    if os.path.exists(usual := os.path.join(home, "run", "recorder.sock")):
        return usual
    from pathlib import Path

    from agent_time_machine.server.runtime.address import socket_path

    return str(socket_path(Path(home)))

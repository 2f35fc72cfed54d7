"""Where `tm` and its home are.

The dashboard loads this file alone, so it imports nothing else of the plugin's.
"""

import json
import os
import shutil
from typing import NamedTuple

NAME = "agent-time-machine"
# `tm setup hermes` writes this file into the plugin's folder.
FILE = "link.json"
PRIVATE_HOME = "plugin-data/time-machine"

_PACKAGE = "agent_time_machine.server"


class Link(NamedTuple):
    """Each command is empty where there is no `tm` to run."""

    server: tuple[str, ...] = ()
    # Takes an event on stdin, and starts the recorder. With a socket it takes a whole request.
    hook: tuple[str, ...] = ()
    socket: str = ""


def find(hermes_home: str) -> Link:
    # Hermes' own modules must not stand in for those of tm's environment.
    clean = ("/usr/bin/env", "-u", "PYTHONPATH", "-u", "PYTHONHOME", f"HERMES_HOME={hermes_home}")
    # Every request names its workspace. With `/` as its own, the server records none unasked.
    serve = ("-C", "/", "serve", "--approve", "client")
    python, home, socket = _written(hermes_home)
    if os.path.exists(python):
        run = (*clean, python, "-P", "-Xutf8", "-m")
        hook = (*run, f"{_PACKAGE}.hooks", home)
        return Link((*run, _PACKAGE, "--home", home, *serve), hook, socket)
    program = shutil.which("tm") or shutil.which(os.path.expanduser("~/.local/bin/tm"))
    if program is None:
        return Link()
    # `hermes plugins install --force` erases the link, but not a private home.
    private = os.path.join(hermes_home, PRIVATE_HOME)
    home = home or (private if os.path.exists(os.path.join(private, "format")) else "")
    tm = (*clean, os.path.abspath(program), *(("--home", home) if home else ()))
    return Link((*tm, *serve), (*tm, "hook", "hermes"))


def _written(hermes_home: str) -> tuple[str, str, str]:
    for folder in (os.path.join(hermes_home, "plugins", NAME), os.path.dirname(__file__)):
        try:
            with open(os.path.join(folder, FILE), "rb") as file:
                written = json.load(file)
            return str(written["python"]), str(written["home"]), str(written["socket"])
        except (OSError, ValueError, LookupError, TypeError):
            continue
    return "", "", ""

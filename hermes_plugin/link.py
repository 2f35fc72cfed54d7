"""Where `tm` and its home are."""

import contextlib
import json
import os
import shutil
import sys
from pathlib import Path

NAME = "agent-time-machine"
# `tm setup hermes` writes this file into the plugin's folder.
FILE = "link.json"
PRIVATE_HOME = "plugin-data/time-machine"
# Windows has no `env -u`.
_AS_ENV_DOES = (
    "import os, subprocess, sys; os.unsetenv('PYTHONPATH'); os.unsetenv('PYTHONHOME'); "
    "sys.exit(subprocess.call(sys.argv[1:]))"
)


def server_command(hermes_home: str) -> tuple[str, ...]:
    """What starts `tm serve` for this profile. Empty where there is no `tm` to run."""
    python, home = _read_link(hermes_home)
    if os.path.exists(python):
        tm = [python, "-E", "-P", "-Xutf8", "-m", "agent_time_machine.server"]
    elif program := shutil.which("tm") or shutil.which(os.path.expanduser("~/.local/bin/tm")):
        tm = [os.path.abspath(program)]
    else:
        return ()
    # `hermes plugins install --force` erases the link, but not a private home.
    if not home and os.path.exists(os.path.join(hermes_home, PRIVATE_HOME, "format")):
        home = os.path.join(hermes_home, PRIVATE_HOME)
    # Hermes' own modules must not stand in for tm's.
    if os.name == "posix":
        clean = ["/usr/bin/env", "-u", "PYTHONPATH", "-u", "PYTHONHOME"]
    else:
        clean = [] if "-E" in tm else [sys.executable, "-I", "-c", _AS_ENV_DOES]
    # Every request names its workspace. With `/` as its own, the server records none unasked.
    return (*clean, *tm, *["--home", home] * bool(home), "-C", "/", "serve", "--approve", "client")


def _read_link(hermes_home: str) -> tuple[str, str]:
    for folder in (os.path.join(hermes_home, "plugins", NAME), os.path.dirname(__file__)):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            written = json.loads(Path(folder, FILE).read_bytes())
            return str(written["python"]), str(written["home"])
    return "", ""

"""Where an installation goes, and the commands that it installs."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.home.home import Home

# In our home: the installed script, and what is known of each agent's hook.
FOLDER = "hooks"
SERVER_NAME = "tm"
SERVER_MODULE = "agent_time_machine.server"
_SCRIPT = "tm-hook.py"


class Scope(NamedTuple):
    home: Home
    # None for the user's own settings.
    project: Path | None
    # The agents' own variables say where their settings are.
    environment: Mapping[str, str]

    def folder(self, name: str, variable: str = "") -> Path:
        """An agent's folder: in the project, where its variable says, or in the user's home."""
        if self.project is not None:
            return self.project / name
        moved = self.environment.get(variable)
        return Path(os.path.abspath(moved)) if moved else self.home.user_home / name

    def finds(self, folder: Path, *programs: str) -> bool:
        path = self.environment.get("PATH", "")
        return folder.is_dir() or any(shutil.which(name, path=path) for name in programs)

    def hook_words(self, agent: str) -> list[str]:
        return [python(), "-I", "-S", str(hook_script(self.home.path)), agent]

    def hook_command(self, agent: str) -> str:
        """A missing interpreter or script would otherwise block the agent."""
        return f"{shlex.join(self.hook_words(agent))} 2>/dev/null || echo '{{}}'"

    def server_words(self) -> list[str]:
        return [python(), "-P", "-m", SERVER_MODULE, "--home", str(self.home.path), "serve"]


def python() -> str:
    """One spelling however we were started, since Codex distrusts a command that has changed."""
    usual = os.path.join(os.path.dirname(sys.executable), "python3")
    same = os.path.exists(usual) and os.path.samefile(usual, sys.executable)
    return usual if same else sys.executable


def hook_script(home: Path) -> Path:
    return home / FOLDER / _SCRIPT


def names_hook(content: bytes | None) -> bool:
    return _SCRIPT.encode() in (content or b"")


def is_our_hook(command: object) -> bool:
    """Of any home and interpreter, so that a new installation replaces an old one."""
    pattern = rf" -I -S .*/{re.escape(_SCRIPT)}'? "
    return isinstance(command, str) and re.search(pattern, command, re.DOTALL) is not None

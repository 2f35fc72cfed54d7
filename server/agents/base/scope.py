"""An installation as plain values: where it goes, and what goes into which of the agent's files."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.platform import installed_commands

# In our home: the installed script, and what is known of each agent's hook.
FOLDER = "hooks"
SERVER_NAME = "tm"
MARK = "agent-time-machine"
SERVER_MODULE = "agent_time_machine.server"
_SCRIPT = "tm-hook.py"
# The hook gives up well before this. It only matters if the interpreter itself hangs.
TIMEOUT_SECONDS = 15


class Scope(NamedTuple):
    """The settings of the user, or of one project."""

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

    def hook_words(self, agent: str) -> list[str]:
        return [python(), "-I", "-S", str(hook_script(self.home.path)), agent]

    def hook_command(self, agent: str) -> str:
        return installed_commands.hook_line(self.hook_words(agent))

    def hook(self, agent: str, timeout: int = TIMEOUT_SECONDS) -> dict[str, object]:
        """As Claude Code spells one."""
        return {"type": "command", "command": self.hook_command(agent), "timeout": timeout}

    def javascript_plugin(self, agent: str, path: Path, source: str) -> "PluginFile":
        """`source` may use the functions of plugin.js, which is put before it."""
        shared = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
        settings = {"command": self.hook_words(agent), "timeout": TIMEOUT_SECONDS * 1000}
        shared = shared.replace("{ command: [], timeout: 0 }", json.dumps(settings))
        return PluginFile(path, f"{shared}\n{source}")

    def server_words(self) -> list[str]:
        return [python(), "-P", "-m", SERVER_MODULE, "--home", str(self.home.path), "serve"]

    def server(self, *options: str) -> dict[str, object]:
        command, *args = self.server_words()
        return {"command": command, "args": [*args, *options]}


class JsonHooks(NamedTuple):
    """`{"hooks": {EVENT: [{"hooks": [HOOK]}]}}`, or `{EVENT: [HOOK]}` inside if not `grouped`."""

    path: Path
    events: Iterable[str]
    hook: Mapping[str, object]
    grouped: bool = True
    # What the file needs at its top level before it can have hooks.
    required: Mapping[str, object] = {}
    # The way from the top level to the events.
    section: tuple[str, ...] = ("hooks",)


class McpServer(NamedTuple):
    """The server named "tm", in a section of a JSON or TOML file."""

    path: Path
    section: str
    entry: Mapping[str, object]


class PluginFile(NamedTuple):
    """A file that is all ours. One there that lacks `MARK` is someone else's."""

    path: Path
    text: str
    # For the person.
    what: str = "plugin"


class PluginFolder(NamedTuple):
    path: Path
    # The source of each file, by its name in the folder. None makes it empty.
    files: Mapping[str, Path | None]
    # The name of a JSON file that says where tm is.
    link: str
    # The YAML file whose `plugins.enabled` must list the folder's name.
    config: Path


class Setup(NamedTuple):
    # If it exists, the user has the agent.
    folder: Path
    entries: Sequence[JsonHooks | McpServer | PluginFile | PluginFolder]
    # What only the person can do afterwards, in sentences.
    steps: Sequence[str] = ()
    # Files that the agent reads in place of the one with our hooks, should they be made.
    overriding: Sequence[Path] = ()


def python(program: str = "") -> str:
    """One spelling however we were started, since Codex distrusts a command that has changed."""
    program = program or sys.executable
    usual = os.path.join(os.path.dirname(program), "python3")
    same = os.path.exists(usual) and os.path.samefile(usual, program)
    return usual if same else program


def hook_script(home: Path) -> Path:
    return home / FOLDER / _SCRIPT


def names_hook(content: bytes | None) -> bool:
    return _SCRIPT.encode() in (content or b"")


def is_our_hook(command: object) -> bool:
    """Of any home and interpreter, so that a new installation replaces an old one."""
    return isinstance(command, str) and installed_commands.runs_hook(command, _SCRIPT)

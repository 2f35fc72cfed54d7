import json
from pathlib import Path

from agent_time_machine.server.agents.base.scope import Scope
from agent_time_machine.server.setup.agents import TIMEOUT_SECONDS
from agent_time_machine.server.setup.edits import Edit, json_server, whole_file

VARIABLES = ("XDG_CONFIG_HOME",)


def is_present(scope: Scope) -> bool:
    return scope.finds(_folder(scope), "opencode")


def edits(scope: Scope) -> list[Edit]:
    source = (Path(__file__).parents[2] / "agents/opencode.js").read_text(encoding="utf-8")
    settings = {"command": scope.hook_words("opencode"), "timeout": TIMEOUT_SECONDS * 1000}
    plugin = source.replace("{ command: [], timeout: 0 }", json.dumps(settings))
    config = (scope.project or _folder(scope)) / "opencode.jsonc"
    config = config if config.exists() else config.with_suffix(".json")
    return [
        whole_file(_folder(scope) / "plugins" / "tm.js", "plugin", plugin, "agent-time-machine"),
        json_server(config, "mcp", {"type": "local", "command": scope.server_words()}),
    ]


def steps(scope: Scope) -> list[str]:
    return []


def _folder(scope: Scope) -> Path:
    if scope.project:
        return scope.project / ".opencode"
    return scope.folder(".config", *VARIABLES) / "opencode"

import json
from pathlib import Path

from agent_time_machine.server.agents.base.scope import Site
from agent_time_machine.server.setup.agents import TIMEOUT_SECONDS
from agent_time_machine.server.setup.edits import Piece, json_server, whole_file

VARIABLES = ("XDG_CONFIG_HOME",)


def is_present(site: Site) -> bool:
    return site.finds(_folder(site), "opencode")


def pieces(site: Site) -> list[Piece]:
    source = (Path(__file__).parents[2] / "agents/opencode.js").read_text(encoding="utf-8")
    settings = {"command": site.hook_words("opencode"), "timeout": TIMEOUT_SECONDS * 1000}
    plugin = source.replace("{ command: [], timeout: 0 }", json.dumps(settings))
    config = (site.project or _folder(site)) / "opencode.jsonc"
    config = config if config.exists() else config.with_suffix(".json")
    return [
        whole_file(_folder(site) / "plugins" / "tm.js", "plugin", plugin, "agent-time-machine"),
        json_server(config, "mcp", {"type": "local", "command": site.server_words()}),
    ]


def steps(site: Site) -> list[str]:
    return []


def _folder(site: Site) -> Path:
    if site.project:
        return site.project / ".opencode"
    return site.folder(".config", *VARIABLES) / "opencode"

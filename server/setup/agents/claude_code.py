from agent_time_machine.server.agents.base.scope import Site
from agent_time_machine.server.agents.claude_code import EVENTS, HOME
from agent_time_machine.server.setup.agents import TIMEOUT_SECONDS
from agent_time_machine.server.setup.edits import Piece, command_and_args, json_hooks, json_server

VARIABLES = ("CLAUDE_CONFIG_DIR",)


def is_present(site: Site) -> bool:
    return site.finds(site.folder(HOME, *VARIABLES), "claude")


def pieces(site: Site) -> list[Piece]:
    command = site.hook_command("claude-code")
    hook = {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}
    servers = site.folder("", *VARIABLES) / (".mcp.json" if site.project else ".claude.json")
    return [
        json_hooks(site.folder(HOME, *VARIABLES) / "settings.json", EVENTS, hook),
        json_server(servers, "mcpServers", command_and_args(site.server_words())),
    ]


def steps(site: Site) -> list[str]:
    return ["Trust this folder and its `tm` server when Claude Code asks."] if site.project else []

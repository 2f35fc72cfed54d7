from agent_time_machine.server.agents.base.scope import Scope
from agent_time_machine.server.agents.claude_code import EVENTS, HOME
from agent_time_machine.server.setup.agents import TIMEOUT_SECONDS
from agent_time_machine.server.setup.edits import Edit, command_and_args, json_hooks, json_server

VARIABLES = ("CLAUDE_CONFIG_DIR",)


def is_present(scope: Scope) -> bool:
    return scope.finds(scope.folder(HOME, *VARIABLES), "claude")


def edits(scope: Scope) -> list[Edit]:
    command = scope.hook_command("claude-code")
    hook = {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}
    servers = scope.folder("", *VARIABLES) / (".mcp.json" if scope.project else ".claude.json")
    return [
        json_hooks(scope.folder(HOME, *VARIABLES) / "settings.json", EVENTS, hook),
        json_server(servers, "mcpServers", command_and_args(scope.server_words())),
    ]


def steps(scope: Scope) -> list[str]:
    return ["Trust this folder and its `tm` server when Claude Code asks."] if scope.project else []

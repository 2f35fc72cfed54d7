from agent_time_machine.server.agents.base.scope import Scope
from agent_time_machine.server.agents.gemini_cli import EVENTS, HOME
from agent_time_machine.server.setup.agents import TIMEOUT_SECONDS
from agent_time_machine.server.setup.edits import Edit, command_and_args, json_hooks, json_server

VARIABLES = ("GEMINI_CLI_HOME",)


def is_present(scope: Scope) -> bool:
    return scope.finds(scope.folder("", *VARIABLES) / HOME, "gemini")


def edits(scope: Scope) -> list[Edit]:
    settings = scope.folder("", *VARIABLES) / HOME / "settings.json"
    command = scope.hook_command("gemini-cli")
    hook = {"name": "tm", "type": "command", "command": command, "timeout": TIMEOUT_SECONDS * 1000}
    return [
        json_hooks(settings, EVENTS, hook),
        json_server(settings, "mcpServers", command_and_args(scope.server_words())),
    ]


def steps(scope: Scope) -> list[str]:
    return ["Trust this folder when Gemini CLI asks."] if scope.project else []

from agent_time_machine.server.agents.base.scope import Scope
from agent_time_machine.server.agents.codex import EVENTS, HOME
from agent_time_machine.server.setup.agents import TIMEOUT_SECONDS
from agent_time_machine.server.setup.edits import Edit, command_and_args, json_hooks, toml_server

VARIABLES = ("CODEX_HOME",)


def is_present(scope: Scope) -> bool:
    return scope.finds(scope.folder(HOME, *VARIABLES), "codex")


def edits(scope: Scope) -> list[Edit]:
    folder = scope.folder(HOME, *VARIABLES)
    hook = {"type": "command", "command": scope.hook_command("codex"), "timeout": TIMEOUT_SECONDS}
    return [
        json_hooks(folder / "hooks.json", EVENTS, hook),
        toml_server(folder / "config.toml", "mcp_servers", command_and_args(scope.server_words())),
    ]


def steps(scope: Scope) -> list[str]:
    project = "trust this project, then " if scope.project else ""
    return [f"In Codex, {project}open /hooks and trust tm's hooks. It skips them until you do."]

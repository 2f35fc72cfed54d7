from agent_time_machine.server.agents.base.scope import Scope
from agent_time_machine.server.agents.cursor import EVENTS, HOME
from agent_time_machine.server.setup.agents import TIMEOUT_SECONDS
from agent_time_machine.server.setup.edits import Edit, command_and_args, json_hooks, json_server

VARIABLES = ()


def is_present(scope: Scope) -> bool:
    return scope.finds(scope.folder(HOME), "cursor", "cursor-agent")


def edits(scope: Scope) -> list[Edit]:
    folder = scope.folder(HOME)
    hook = {"command": scope.hook_command("cursor"), "timeout": TIMEOUT_SECONDS}
    # Cursor may start a server in the user's home.
    server = command_and_args([*scope.server_words(), "-C", "${workspaceFolder}"])
    return [
        json_hooks(folder / "hooks.json", EVENTS, hook, grouped=False, beside={"version": 1}),
        json_server(folder / "mcp.json", "mcpServers", {"type": "stdio", **server}),
    ]


def steps(scope: Scope) -> list[str]:
    trust = ["Trust this workspace in Cursor."] if scope.project else []
    return [*trust, "Cursor's hooks follow its docs and are untested: check `tm` after an edit."]

from agent_time_machine.server.agents.base.scope import Site
from agent_time_machine.server.agents.gemini_cli import EVENTS, HOME
from agent_time_machine.server.setup.agents import TIMEOUT_SECONDS
from agent_time_machine.server.setup.edits import Piece, command_and_args, json_hooks, json_server

VARIABLES = ("GEMINI_CLI_HOME",)


def is_present(site: Site) -> bool:
    return site.finds(site.folder("", *VARIABLES) / HOME, "gemini")


def pieces(site: Site) -> list[Piece]:
    settings = site.folder("", *VARIABLES) / HOME / "settings.json"
    command = site.hook_command("gemini-cli")
    hook = {"name": "tm", "type": "command", "command": command, "timeout": TIMEOUT_SECONDS * 1000}
    return [
        json_hooks(settings, EVENTS, hook),
        json_server(settings, "mcpServers", command_and_args(site.server_words())),
    ]


def steps(site: Site) -> list[str]:
    return ["Trust this folder when Gemini CLI asks."] if site.project else []

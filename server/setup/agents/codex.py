from agent_time_machine.server.agents.base.scope import Site
from agent_time_machine.server.agents.codex import EVENTS, HOME
from agent_time_machine.server.setup.agents import TIMEOUT_SECONDS
from agent_time_machine.server.setup.edits import Piece, command_and_args, json_hooks, toml_server

VARIABLES = ("CODEX_HOME",)


def is_present(site: Site) -> bool:
    return site.finds(site.folder(HOME, *VARIABLES), "codex")


def pieces(site: Site) -> list[Piece]:
    folder = site.folder(HOME, *VARIABLES)
    hook = {"type": "command", "command": site.hook_command("codex"), "timeout": TIMEOUT_SECONDS}
    return [
        json_hooks(folder / "hooks.json", EVENTS, hook),
        toml_server(folder / "config.toml", "mcp_servers", command_and_args(site.server_words())),
    ]


def steps(site: Site) -> list[str]:
    project = "trust this project, then " if site.project else ""
    return [f"In Codex, {project}open /hooks and trust tm's hooks. It skips them until you do."]

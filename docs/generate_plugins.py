"""Writes the Claude Code plugin, the Gemini CLI extension and `server.json`: `./dev docs`.

Each holds what `tm setup` gives that agent, with a command from PATH in place of one machine's
paths. None of them installs anything: the package is on no registry, so its name there is anyone's.
"""

import json
import tomllib
from pathlib import Path

from agent_time_machine.server.agents import agents, hook_variables
from agent_time_machine.server.agents.base.scope import SERVER_NAME, JsonHooks, PluginFile, Scope
from agent_time_machine.server.runtime.environment import find_home
from agent_time_machine.server.version import VERSION

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
# Other programs are called `tm` too.
PROGRAM = PROJECT["name"]
ABOUT = {"version": VERSION, "description": PROJECT["description"]}
SERVERS = {"mcpServers": {SERVER_NAME: {"command": PROGRAM, "args": ["serve"]}}}
NOT_INSTALLED = (
    f"tm is not recording: {PROGRAM} is not on PATH, or does not start. "
    "Install it from a clone of its repository, with: pipx install ."
)


def entries(agent: str, kind: type) -> list:
    setup = agents()[agent].setup(Scope(find_home(), None, {}))
    return [entry for entry in setup.entries if isinstance(entry, kind)]


def hooks(agent: str, form: str = "{}") -> dict[str, object]:
    """A command that is missing would block Gemini CLI, so the shell answers in its place."""
    (entry,) = entries(agent, JsonHooks)

    def hook(event: str) -> dict[str, object]:
        instead = json.dumps({"systemMessage": NOT_INSTALLED} if event == "SessionStart" else {})
        line = f"{PROGRAM} hook {agent} --plugin || echo '{instead}'"
        return {**entry.hook, "command": form.format(line)}

    return {"hooks": {event: [{"hooks": [hook(event)]}] for event in entry.events}}


def claude_code() -> dict[str, object]:
    folder, maker = f".claude-plugin/{SERVER_NAME}", {"name": PROGRAM}
    listed = {"name": SERVER_NAME, "source": f"./{folder}", "description": ABOUT["description"]}
    marketplace = {"name": PROGRAM, "owner": maker, "description": ABOUT["description"]}
    manifest = {"name": SERVER_NAME, **ABOUT, "author": maker, "license": PROJECT["license"]}
    (command,) = entries("claude-code", PluginFile)
    return {
        ".claude-plugin/marketplace.json": marketplace | {"plugins": [listed]},
        f"{folder}/.claude-plugin/plugin.json": manifest | SERVERS,
        # Cursor runs it too, and may put a here-document after it. PowerShell would not run braces.
        f"{folder}/hooks/hooks.json": hooks("claude-code", "({})"),
        f"{folder}/commands/{command.path.name}": command.text,
    }


def gemini_cli() -> dict[str, object]:
    folder = "server/setup/gemini-extension"
    return {
        f"{folder}/gemini-extension.json": {"name": PROGRAM, **ABOUT, **SERVERS},
        f"{folder}/hooks/hooks.json": hooks("gemini-cli"),
    }


def mcp_registry() -> dict[str, object]:
    """It lists no `packages`, from which a client would install by name."""
    from_clone = {"command": "uvx", "args": ["--from", "PATH", PROGRAM, "serve"]}
    server = {
        "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
        "name": f"io.github.OWNER/{PROGRAM}",
        **ABOUT,
        "_meta": {"io.modelcontextprotocol.registry/publisher-provided": {"fromClone": from_clone}},
    }
    return {"server.json": server}


def hook_facts() -> dict[str, object]:
    text = '"""Written by `./dev docs`, so that a plugin\'s hook need not import the agents."""\n'
    for name, values in {"AGENTS": agents(), "VARIABLES": hook_variables()}.items():
        rows = "".join(f"    {value!r},\n" for value in values).replace("'", '"')
        text += f"\n{name} = [\n{rows}]\n"
    return {"server/runtime/hook_facts.py": text}


def files() -> dict[Path, str]:
    contents = claude_code() | gemini_cli() | mcp_registry() | hook_facts()
    return {
        ROOT / name: content if isinstance(content, str) else json.dumps(content, indent=2) + "\n"
        for name, content in contents.items()
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")

"""Gemini CLI. It has no ids for turns or calls."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.agent import SHARED_FOLDER, Agent
from agent_time_machine.server.agents.base.chat import Chat, blocked, fence_for, logged_messages
from agent_time_machine.server.agents.base.events import Event, EventKind, Notices, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import (
    TIMEOUT_SECONDS,
    JsonHooks,
    McpServer,
    PluginFile,
    Scope,
    Setup,
)
from agent_time_machine.store.home.profiles import Profile

_HOME, _VARIABLE = ".gemini", "GEMINI_CLI_HOME"
_EVENTS = {
    "SessionStart": EventKind.START,
    "BeforeAgent": EventKind.PROMPT,
    "BeforeTool": EventKind.BEFORE,
    "AfterTool": EventKind.AFTER,
    "AfterAgent": EventKind.STOP,
    "SessionEnd": EventKind.END,
}
# Without it, Enter turns a bare `/tm` into `/theme`. It hands the line to the prompt's hook.
_COMMAND = """\
description = "See or take back what agents did to your files (agent-time-machine)"
prompt = "/tm {{args}}"
"""


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    if (event := parsing.base_event(payload, fields, _EVENTS)) is None:
        return None
    tool, moved = _tool(payload), fields.get(_VARIABLE, "")
    event = event._replace(
        root=fields.get("GEMINI_PROJECT_DIR") or event.cwd,
        cwd=parsing.under(event.cwd, tool.command and payload.part("tool_input").text("dir_path")),
        # What other hooks add at the start of a session is put before the first prompt.
        prompt=event.prompt.rpartition("</hook_context>")[2].strip(),
        reaches_model=event.kind in (EventKind.PROMPT, EventKind.AFTER),
        agent_home=moved and os.path.join(moved, _HOME),
    )
    return parsing.with_tool(event, parsing.keyed(tool, tool.name))


def reply(event: Event, notices: Notices) -> dict[str, object]:
    """Never "ask": under `-p` it would wait for ever, and a hook cannot tell that it is."""
    refusal = {"decision": "deny", "reason": notices.refusal} if notices.refusal else {}
    return parsing.reply(event, notices._replace(refusal="")) | refusal


def _tool(payload: Payload) -> Tool:
    name = payload.text("tool_name")
    arguments, response = payload.part("tool_input"), payload.part("tool_response")
    if name == "run_shell_command":
        said = response.text("llmContent")
        status = parsing.status_in(said, r"^Exit Code: (\d{1,9})$")
        finished = "Output: " in said[:40] and "\nSignal: " not in said
        if status is None and finished and "error" not in response:
            status = 0
        tool = parsing.shell_tool(name, "", arguments.text("command"))
        running = arguments.flag("is_background") or "moved to background" in said[:80]
        output = response.text("returnDisplay") or said
        return tool._replace(exit_status=status, output=output, in_background=running)
    if name in ("write_file", "replace"):
        return parsing.file_tool(name, "", arguments.text("file_path"))
    return parsing.mcp_tool(name, "", arguments) if name.startswith("mcp_") else Tool(name, "")


def setup(scope: Scope) -> Setup:
    settings = scope.folder("", _VARIABLE) / _HOME / "settings.json"
    hook = {"name": "tm", **scope.hook("gemini-cli", TIMEOUT_SECONDS * 1000)}
    server = McpServer(settings, "mcpServers", scope.server())
    steps = ["Trust this folder when Gemini CLI asks."] if scope.project else []
    command = PluginFile(settings.parent / "commands" / "tm.toml", _COMMAND, "/tm")
    return Setup(settings.parent, [JsonHooks(settings, _EVENTS, hook), server, command], steps)


def _typed(home: Path, payload: Payload) -> list[str]:
    """Each project has its own history, beside its folder of transcripts."""
    history = Path(payload.text("transcript_path")).parent.parent / "logs.json"
    return logged_messages(history, payload.text("session_id"))


def _shown(text: str) -> Mapping[str, object]:
    """It reads Markdown and LaTeX in the reason, and would show `a *b* c` as "a b c"."""

    def as_code(line: re.Match[str]) -> str:
        return f"{fence_for(line[0])} {line[0]} {fence_for(line[0])}"

    return blocked(re.sub(r"(?m)^.*[*_~`<[$\\].*$", as_code, text))


AGENT = Agent(
    "gemini-cli",
    home=_HOME,
    programs=("gemini",),
    parse=parse,
    reply=reply,
    setup=setup,
    chat=Chat(_shown, _typed, shell_mark="GEMINI_CLI"),
    settings_variables=(_VARIABLE,),
    hook_variables=("GEMINI_PROJECT_DIR", _VARIABLE),
    brain=Profile(
        "gemini-cli",
        homes=(_HOME,),
        variable="",
        variable_above=_VARIABLE,
        saved=("GEMINI.md", "tmp/*/memory", "skills", "commands", "agents"),
        settings=(
            *("settings.json", "keybindings.json", "mcp-server-enablement.json", "policies"),
            *("hooks", "extensions"),
        ),
        projects="tmp",
        longest_project=200,
        project_marker=".project_root",
        outside=(SHARED_FOLDER,),
        memories=("GEMINI.md", "tmp/*/memory/MEMORY.md"),
        transcripts=("tmp/*/chats",),
    ),
)

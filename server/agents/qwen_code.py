"""Qwen Code. It has Claude Code's events, and Gemini CLI's tools."""

from collections.abc import Mapping
from pathlib import Path

from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.agent import Agent
from agent_time_machine.server.agents.base.chat import Chat, logged_messages
from agent_time_machine.server.agents.base.events import Event, EventKind, Notices, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import (
    JsonHooks,
    McpServer,
    PluginFile,
    Scope,
    Setup,
)
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.timeline import Shell

_HOME, _VARIABLE = ".qwen", "QWEN_HOME"
_IN_GIT_BASH = "MSYSTEM"
_EVENTS = parsing.USUAL_EVENTS
# It refuses a slash command that it does not know. This one hands the line to the prompt's hook.
_COMMAND = """\
---
description: See or take back what agents did to your files (agent-time-machine)
disable-model-invocation: true
---
/tm {{args}}
"""


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    if (event := parsing.base_event(payload, fields, _EVENTS)) is None:
        return None
    prompt, who = payload.text("submitted_prompt", "prompt"), payload.text("agent_id")
    # The prompt's hook fires again for each tool result, with no text, and for a finished task.
    if event.name == "UserPromptSubmit" and (not prompt or "</task-notification>" in prompt):
        return None
    event = event._replace(
        root=fields.get("QWEN_PROJECT_DIR") or event.cwd,
        cwd=parsing.under(event.cwd, payload.part("tool_input").text("directory")),
        prompt=prompt,
        settled=tuple(_key(call, who) for call in payload.parts("tool_calls")),
        reaches_model=event.kind in (EventKind.START, EventKind.PROMPT, EventKind.AFTER),
        # With nobody there, as under `-p`, it turns a question into a refusal by itself.
        can_ask=True,
        agent_home=fields.get(_VARIABLE, ""),
    )
    event = event._replace(reaches_person=event.reaches_model and not who)
    milliseconds = payload.number("duration_ms")
    seconds = None if milliseconds is None else milliseconds / 1000
    tool = _tool(payload, _key(payload, who), Shell.SH if fields.get(_IN_GIT_BASH) else Shell.CMD)
    return parsing.with_tool(event, tool._replace(seconds=seconds))


def reply(event: Event, notices: Notices) -> dict[str, object]:
    """Before a call, the reason is all that reaches the model. The person reads it too."""
    ask = notices.ask and f"{notices.ask} Ask the user if it does not run."
    return parsing.reply(event, Notices(parsing.relayed(notices), "", ask, notices.refusal))


def _key(call: Payload, who: str) -> str:
    """A batch names its calls by the model's ids, which a subagent's model may repeat."""
    return f"{who} {call.text('tool_call_id', 'tool_use_id')}"


def _tool(payload: Payload, key: str, on_windows: Shell) -> Tool:
    name, arguments = payload.text("tool_name"), payload.part("tool_input")
    if name in ("run_shell_command", "monitor"):
        said = payload.part("tool_response").text("llmContent") or payload.text("error")
        status = parsing.status_in(said, r"^Exit Code: (\d{1,9})$")
        output = said.partition("\nOutput: ")[2].rpartition("\nError: ")[0] or said
        running = arguments.flag("is_background") or name == "monitor"
        tool = parsing.shell_tool(name, key, arguments.text("command"), on_windows)
        return tool._replace(exit_status=status, output=output, in_background=running)
    if name in ("write_file", "edit", "notebook_edit"):
        return parsing.file_tool(name, key, arguments.text("file_path", "notebook_path"))
    return parsing.mcp_tool(name, key, arguments) if name.startswith("mcp__") else Tool(name, key)


def setup(scope: Scope) -> Setup:
    settings = scope.folder(_HOME, _VARIABLE) / "settings.json"
    hooks = JsonHooks(settings, _EVENTS, scope.hook("qwen-code"))
    steps = ["Trust this folder and its `tm` server if Qwen Code asks."] if scope.project else []
    server = McpServer(settings, "mcpServers", scope.server())
    command = PluginFile(settings.parent / "commands" / "tm.md", _COMMAND, "/tm")
    return Setup(settings.parent, [hooks, server, command], steps)


def _typed(home: Path, payload: Payload) -> list[str]:
    """A scheduled prompt may enter its history, but comes with no `submitted_prompt`."""
    histories = home.glob("tmp/*/logs.json") if "submitted_prompt" in payload else ()
    return [line for one in histories for line in logged_messages(one, payload.text("session_id"))]


AGENT = Agent(
    "qwen-code",
    home=_HOME,
    programs=("qwen",),
    parse=parse,
    reply=reply,
    setup=setup,
    chat=Chat(typed=_typed, shell_mark="QWEN_CODE"),
    settings_variables=(_VARIABLE,),
    hook_variables=("QWEN_PROJECT_DIR", _VARIABLE, _IN_GIT_BASH),
    shell_session_variable="QWEN_CODE_SESSION_ID",
    brain=Profile(
        "qwen-code",
        homes=(_HOME,),
        variable=_VARIABLE,
        saved=(
            *("QWEN.md", "memories", "projects/*/memory", "rules", "skills", "commands", "agents"),
            *("workflows", "output-styles", "loop.md"),
        ),
        settings=(
            *("settings.json", "output-language.md", "statusline-command.sh", "hooks"),
            "extensions",
        ),
        projects="projects",
        memories=("memories/MEMORY.md", "projects/*/memory/MEMORY.md"),
        transcripts=("projects/*/chats/*.jsonl", "projects/*/subagents"),
    ),
)

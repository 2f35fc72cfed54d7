"""Codex. It tells its hooks no exit status, and runs a call that a hook wants to ask about."""

from collections.abc import Mapping
from pathlib import Path

from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.agent import SHARED_FOLDER, Agent, Conversation
from agent_time_machine.server.agents.base.chat import Chat, session_rows
from agent_time_machine.server.agents.base.events import Event, EventKind, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import JsonHooks, McpServer, Scope, Setup
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.shell.patches import envelope_paths

_HOME, _VARIABLE = ".codex", "CODEX_HOME"
_EVENTS = parsing.usual_events_but(
    "PostToolUseFailure", "PostToolBatch", "SubagentStart", "SessionEnd"
)


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    if (event := parsing.base_event(payload, fields, _EVENTS)) is None:
        return None
    # On a call, `cwd` is that call's. The hook itself always runs in the session's folder.
    moves = event.kind in (EventKind.BEFORE, EventKind.AFTER)
    event = event._replace(
        root=(moves and fields.get("cwd")) or event.cwd,
        # A subagent's turns have ids of their own.
        turn="" if event.subagent else payload.text("turn_id"),
        reaches_model=event.kind not in (EventKind.STOP, EventKind.END),
        agent_home=fields.get(_VARIABLE, ""),
    )
    return parsing.with_tool(event, _tool(payload))


def _tool(payload: Payload) -> Tool:
    name, key = payload.text("tool_name"), payload.text("tool_use_id")
    arguments = payload.part("tool_input")
    if payload.flag("tool_target_is_remote"):
        return Tool(name, key)
    if name == "apply_patch":
        return parsing.file_tool(name, key, *envelope_paths(arguments.text("command")))
    if name == "Bash":
        tool = parsing.shell_tool(name, key, arguments.text("command"))
        return tool._replace(output=payload.text("tool_response"))
    return parsing.mcp_tool(name, key, arguments) if name.startswith("mcp__") else Tool(name, key)


def setup(scope: Scope) -> Setup:
    folder = scope.folder(_HOME, _VARIABLE)
    hooks = JsonHooks(folder / "hooks.json", _EVENTS, scope.hook("codex"))
    server = McpServer(folder / "config.toml", "mcp_servers", scope.server())
    project = "trust this project, then " if scope.project else ""
    step = f"In Codex, {project}open /hooks and trust tm's hooks. It skips them until you do."
    return Setup(folder, [hooks, server], [step])


def _typed(home: Path, payload: Payload) -> list[str]:
    rows = session_rows(home / "history.jsonl", "session_id", payload.text("session_id"))
    return [row.text("text") for row in rows]


def resume(cut: Conversation) -> list[list[str]]:
    return [["codex", "fork", cut.session, "--cd", "."]] if cut.is_whole else []


AGENT = Agent(
    "codex",
    home=_HOME,
    programs=("codex",),
    parse=parse,
    reply=parsing.reply,
    setup=setup,
    resume=resume,
    # It refuses a slash command that it does not know, and takes one after a space for a prompt.
    chat=Chat(typed=_typed, shell_mark="CODEX_THREAD_ID", how_to_type=" after a space"),
    settings_variables=(_VARIABLE,),
    hook_variables=(_VARIABLE,),
    shell_session_variable="CODEX_THREAD_ID",
    request_session_key="sessionId",
    brain=Profile(
        "codex",
        homes=(_HOME,),
        variable=_VARIABLE,
        saved=(
            *("AGENTS.md", "AGENTS.override.md", "memories", "skills", "prompts", "rules"),
            "agents",
        ),
        settings=("config.toml", "*.config.toml", "hooks.json", "hooks"),
        outside=(SHARED_FOLDER,),
        transcripts=("sessions", "archived_sessions"),
        held=("*.sqlite",),
    ),
)

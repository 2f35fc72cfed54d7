"""Codex. It does not tell its hooks a command's exit status."""

from collections.abc import Mapping

from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.events import Event, EventKind, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.store.shell.patches import envelope_paths

HOME = ".codex"
EVENTS = {
    "SessionStart": EventKind.START,
    "UserPromptSubmit": EventKind.PROMPT,
    "PreToolUse": EventKind.BEFORE,
    "PostToolUse": EventKind.AFTER,
    "Stop": EventKind.STOP,
}
reply = parsing.reply


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    if (event := parsing.base_event(payload, fields, EVENTS)) is None:
        return None
    # On a call, `cwd` is that call's. The hook itself always runs in the session's folder.
    moves = event.kind in (EventKind.BEFORE, EventKind.AFTER)
    event = event._replace(
        root=(moves and fields.get("cwd")) or event.cwd,
        turn=payload.text("turn_id"),
        reaches_model=event.kind is not EventKind.STOP,
        agent_home=fields.get("CODEX_HOME", ""),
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

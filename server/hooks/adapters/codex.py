"""Codex. It does not tell its hooks a command's exit status."""

from collections.abc import Mapping

from agent_time_machine.server.hooks.adapters import _shared
from agent_time_machine.server.hooks.events import Event, Moment, Tool
from agent_time_machine.server.hooks.patches import envelope_paths
from agent_time_machine.server.hooks.payloads import Payload

HOME = ".codex"
EVENTS = {
    "SessionStart": Moment.START,
    "UserPromptSubmit": Moment.PROMPT,
    "PreToolUse": Moment.BEFORE,
    "PostToolUse": Moment.AFTER,
    "Stop": Moment.STOP,
}
reply = _shared.reply


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    name = payload.text("hook_event_name")
    moment = Moment.STOP if name == "SessionEnd" else EVENTS.get(name)
    if moment is None:
        return None
    cwd = payload.text("cwd") or fields.get("cwd", "")
    # On a call, `cwd` is that call's. The hook itself always runs in the session's folder.
    moves = moment in (Moment.BEFORE, Moment.AFTER)
    event = Event(
        moment,
        payload.text("session_id"),
        root=(moves and fields.get("cwd")) or cwd,
        cwd=cwd,
        turn=payload.text("turn_id"),
        prompt=payload.text("prompt"),
        name=name,
        reaches_model=moment is not Moment.STOP,
        reaches_person=name != "SessionEnd",
        agent_home=fields.get("CODEX_HOME", ""),
    )
    return _shared.with_tool(event, _tool(payload))


def _tool(payload: Payload) -> Tool:
    name, key = payload.text("tool_name"), payload.text("tool_use_id")
    arguments = payload.part("tool_input")
    if payload.flag("tool_target_is_remote"):
        return Tool(name, key)
    if name == "apply_patch":
        return _shared.file_tool(name, key, *envelope_paths(arguments.text("command")))
    if name == "Bash":
        tool = _shared.shell_tool(name, key, arguments.text("command"))
        return tool._replace(output=payload.text("tool_response"))
    return _shared.mcp_tool(name, key, arguments) if name.startswith("mcp__") else Tool(name, key)

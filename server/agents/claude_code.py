"""Claude Code."""

from collections.abc import Mapping

from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.events import Event, EventKind, Tool
from agent_time_machine.server.agents.base.payloads import Payload

HOME = ".claude"
EVENTS = {
    "SessionStart": EventKind.START,
    "UserPromptSubmit": EventKind.PROMPT,
    "PreToolUse": EventKind.BEFORE,
    "PostToolUse": EventKind.AFTER,
    "PostToolUseFailure": EventKind.AFTER,
    # The only word of a call that the person refused.
    "PostToolBatch": EventKind.SETTLED,
    "Stop": EventKind.STOP,
}
reply = parsing.reply


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    event = parsing.base_event(payload, fields, EVENTS)
    # Cursor runs Claude Code's hooks as well as its own.
    if event is None or "cursor_version" in payload:
        return None
    # What a subagent hears, the main conversation never does.
    unheard = event.kind in (EventKind.STOP, EventKind.SETTLED) or "agent_id" in payload
    event = event._replace(
        kind=EventKind.OTHER if event.prompt.startswith("<task-notification>") else event.kind,
        root=fields.get("CLAUDE_PROJECT_DIR") or event.cwd,
        turn=payload.text("prompt_id"),
        settled=tuple(call.text("tool_use_id") for call in payload.parts("tool_calls")),
        reaches_model=not unheard,
        agent_home=fields.get("CLAUDE_CONFIG_DIR", ""),
    )
    return parsing.with_tool(event, _tool(payload, failed=event.name == "PostToolUseFailure"))


def _tool(payload: Payload, *, failed: bool) -> Tool:
    name, key = payload.text("tool_name"), payload.text("tool_use_id")
    arguments, response = payload.part("tool_input"), payload.part("tool_response")
    if name in ("Bash", "Monitor"):
        tool = parsing.shell_tool(name, key, arguments.text("command"))
        if failed:
            error = payload.text("error")
            status = parsing.status_in(error, r"\AExit code (\d{1,9})")
            output = error if status is None else error.partition("\n")[2]
            return tool._replace(exit_status=status, output=output)
        running = "backgroundTaskId" in response or arguments.flag("run_in_background")
        unknown = running or name == "Monitor" or response.flag("interrupted")
        output = "\n".join(filter(None, map(response.text, ("stdout", "stderr"))))
        return tool._replace(exit_status=None if unknown else 0, output=output)
    if name in ("Write", "Edit", "MultiEdit", "NotebookEdit"):
        return parsing.file_tool(name, key, arguments.text("file_path", "notebook_path"))
    return parsing.mcp_tool(name, key, arguments) if name.startswith("mcp__") else Tool(name, key)

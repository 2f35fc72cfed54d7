"""OpenCode 1 and 2. Our plugin passes on each hook's name and arguments as they are."""

from collections.abc import Mapping

from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.events import Event, EventKind, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.store.shell.patches import envelope_paths

HOME = ".local/share/opencode"
_EVENTS = {
    "chat.message": EventKind.PROMPT,
    "tool.execute.before": EventKind.BEFORE,
    "tool.execute.after": EventKind.AFTER,
    "message.part.updated": EventKind.AFTER,
    "session.idle": EventKind.STOP,
    # Version 2.
    "prompt": EventKind.PROMPT,
    "execute.before": EventKind.BEFORE,
    "execute.after": EventKind.AFTER,
    "session.execution.succeeded": EventKind.STOP,
    "session.execution.failed": EventKind.STOP,
    "session.execution.interrupted": EventKind.STOP,
}
reply = parsing.plugin_reply


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    name = payload.text("hook")
    if "event" in payload:  # Version 2.
        call = payload.part("event")
        arguments, result = call.part("input"), call.part("result")
        session = call.text("sessionID") or call.part("data").text("sessionID")
        prompt = call.part("prompt").text("text")
    else:
        call, result = payload.part("input"), payload.part("output")
        arguments = call.part("args") if "args" in call else result.part("args")
        typed = (part for part in result.parts("parts") if not part.flag("synthetic"))
        prompt = "\n".join(filter(None, (part.text("text") for part in typed)))
        if name == "event":
            name, call = call.text("type"), call.part("properties")
        session = call.text("sessionID")
        if name == "message.part.updated":  # The only word of a tool that failed.
            call = call.part("part")
            if call.part("state").text("status") != "error":
                return None
            arguments, session = call.part("state").part("input"), call.text("sessionID") or session
    if name not in _EVENTS:
        return None
    root = payload.text("directory") or fields.get("cwd", "")
    tool = _tool(call, arguments, result)
    heard = name in ("chat.message", "prompt", "tool.execute.after") or "result" in call
    event = Event(
        _EVENTS[name],
        session,
        root=root,
        cwd=parsing.under(root, arguments.text("workdir")),
        prompt=prompt,
        name=name,
        reaches_model=heard,
        reaches_person=heard,
    )
    return parsing.with_tool(event, tool)


def _tool(call: Payload, arguments: Payload, result: Payload) -> Tool:
    name = call.text("tool")
    # The calls inside an `execute` script share its id.
    key = f"{call.text('callID', 'id')} {name}"
    if name in ("bash", "shell"):
        return parsing.shell_tool(name, key, arguments.text("command"))._replace(
            exit_status=result.part("metadata").number("exit"),
            output=result.text("output") or result.part("output").text("output"),
        )
    if name in ("write", "edit", "multiedit"):
        return parsing.file_tool(name, key, arguments.text("filePath", "path"))
    if name in ("patch", "apply_patch"):
        return parsing.file_tool(name, key, *envelope_paths(arguments.text("patchText", "patch")))
    return parsing.mcp_tool(name, key, arguments) if "_" in name else Tool(name, key)

"""OpenCode 1 and 2. Our plugin passes on each hook's name and arguments as they are."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from agent_time_machine.resources import guard
from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.agent import SHARED_FOLDER, Agent
from agent_time_machine.server.agents.base.chat import Chat, answered
from agent_time_machine.server.agents.base.events import Event, EventKind, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import McpServer, Scope, Setup
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.timeline import Shell
from agent_time_machine.store.shell.patches import envelope_paths

_DATA, _VARIABLE = ".local/share/opencode", "XDG_CONFIG_HOME"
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
        if name == "message.part.updated":  # The only event that follows a tool which failed.
            call = call.part("part")
            if call.part("state").text("status") != "error":
                return None
            arguments, session = call.part("state").part("input"), call.text("sessionID") or session
    error = call.part("state").text("error") or call.part("error").text("message")
    if name not in _EVENTS or guard.OPENING in error:  # A call that we refused never ran.
        return None
    root = payload.text("directory") or fields.get("cwd", "")
    is_sh = re.search(r"(?i)\b(?:ba|z)?sh(?:\.exe)?$", fields.get("SHELL", ""))
    tool = _tool(call, arguments, result, Shell.SH if is_sh else Shell.POWERSHELL)
    # A subagent runs as a child session, whose calls may have the same ids as its parent's.
    child = payload.part("subagent")
    who = parsing.subagent(child.text("parent") and session, child.text("name"))
    if who:
        session, tool = child.text("parent"), tool._replace(key=f"{who.id} {tool.key}")
    delivered = name in ("chat.message", "prompt", "tool.execute.after") or "result" in call
    moved = fields.get(_VARIABLE, "")
    event = Event(
        _EVENTS[name],
        session,
        root=root,
        cwd=parsing.under(root, arguments.text("workdir")),
        prompt=prompt,
        subagent=who,
        name=name,
        reaches_model=delivered,
        reaches_person=delivered and not who,
        agent_home=moved and os.path.join(moved, "opencode"),
    )
    return parsing.with_tool(event, tool)


def _tool(call: Payload, arguments: Payload, result: Payload, on_windows: Shell) -> Tool:
    name = call.text("tool")
    # The calls inside an `execute` script share its id.
    key = f"{call.text('callID', 'id')} {name}"
    if name in ("bash", "shell"):
        return parsing.shell_tool(name, key, arguments.text("command"), on_windows)._replace(
            exit_status=result.part("metadata").number("exit"),
            in_background=arguments.flag("background"),
            output=result.text("output") or result.part("output").text("output"),
        )
    if name in ("write", "edit", "multiedit"):
        return parsing.file_tool(name, key, arguments.text("filePath", "path"))
    if name in ("patch", "apply_patch"):
        return parsing.file_tool(name, key, *envelope_paths(arguments.text("patchText", "patch")))
    return parsing.mcp_tool(name, key, arguments) if "_" in name else Tool(name, key)


def setup(scope: Scope) -> Setup:
    user_folder = scope.folder(".config", _VARIABLE) / "opencode"
    folder = scope.project / ".opencode" if scope.project else user_folder
    source = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    plugin = scope.javascript_plugin("opencode", folder / "plugins" / "tm.js", source)
    config = (scope.project or folder) / "opencode.jsonc"
    config = config if os.path.exists(config) else config.with_suffix(".json")
    server = McpServer(config, "mcp", {"type": "local", "command": scope.server_words()})
    return Setup(folder, [plugin, server])


AGENT = Agent(
    "opencode",
    home=_DATA,
    programs=("opencode",),
    parse=parse,
    reply=parsing.plugin_reply,
    setup=setup,
    # Its history names no session, so nothing says that a line was typed in this one.
    chat=Chat(answered),
    hook_variables=("SHELL", _VARIABLE),
    settings_variables=(_VARIABLE,),
    request_session_key="ai.opencode/sessionID",
    # It reads most of its folders by a singular name too.
    brain=Profile(
        "opencode",
        homes=(".config/opencode",),
        variable="",
        variable_above=_VARIABLE,
        saved=(
            *("AGENTS.md", "skills", "skill", "commands", "command", "agents", "agent", "modes"),
            *("mode", "themes"),
        ),
        settings=(
            *("opencode.json", "opencode.jsonc", "config.json", "tui.json", "tui.jsonc"),
            *("cli.json", "package.json", "plugins", "plugin", "tools", "tool"),
        ),
        outside=(SHARED_FOLDER, _DATA),
    ),
)

"""Hermes Agent. Our plugin passes on each hook's arguments, and adds the folders that they lack."""

import json
import os
import zlib
from collections.abc import Mapping

from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.events import Event, EventKind, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.store.model.timeline import Effect
from agent_time_machine.store.shell.patches import envelope_paths

HOME = ".hermes"
_EVENTS = {
    "pre_llm_call": EventKind.PROMPT,
    "pre_tool_call": EventKind.BEFORE,
    "post_tool_call": EventKind.AFTER,
    "on_session_end": EventKind.STOP,
}
reply = parsing.plugin_reply


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    name = payload.text("hook")
    if name not in _EVENTS:
        return None
    root, tool = payload.text("folder"), _tool(payload)
    cwd = parsing.under(payload.text("shell_folder") or root, payload.part("args").text("workdir"))
    # No plugin can add to these results, and one from inside `execute_code` goes to a script.
    sealed = tool.name == "memory" or payload.text("status") not in ("ok", "error")
    amendable = name == "post_tool_call" and bool(payload.text("tool_call_id")) and not sealed
    event = Event(
        _EVENTS[name],
        payload.text("session_id"),
        root=root,
        cwd=root if payload.text("remote_backend") else cwd,
        prompt=payload.text("user_message"),
        name=name,
        reaches_model=name == "pre_llm_call" or amendable,
        reaches_person=name != "on_session_end",
        agent_home=payload.text("hermes_home"),
    )
    return parsing.with_tool(event, tool)


def _tool(payload: Payload) -> Tool:
    name, arguments, key = payload.text("tool_name"), payload.part("args"), _key(payload)
    home = payload.text("hermes_home")
    if name == "memory":
        return parsing.file_tool(name, key, home and f"{home}/memories")
    if name == "skill_manage":  # Hermes finds a skill by its name, in any category's folder.
        return parsing.file_tool(name, key, home and f"{home}/skills")
    if name.startswith("mcp_"):
        return parsing.mcp_tool(name, key, arguments)
    if name == "process" and arguments.text("action") in ("list", "log"):
        return Tool(name, key)
    if backend := payload.text("remote_backend"):
        # Its paths are another machine's, even where this one has the same.
        remark = f"it ran on the {backend} backend, whose files are not recorded"
        return Tool(name, key, Effect.FILES, not_covered=(remark,))
    if name in ("write_file", "patch"):
        return _file_tool(name, key, payload)
    if name in ("terminal", "process", "execute_code"):
        return _runner(name, key, payload)
    return Tool(name, key)


def _key(payload: Payload) -> str:
    """Some models number their calls, so only the task tells two subagents' calls apart."""
    call = payload.text("tool_call_id")
    if not call:  # It is inside `execute_code`.
        call = json.dumps([payload.text("tool_name"), payload.part("args").fields], sort_keys=True)
    task = payload.text("task_id")
    return " ".join(f"{zlib.crc32(ascii(part).encode()):08x}" for part in (task, call))


def _file_tool(name: str, key: str, payload: Payload) -> Tool:
    arguments = payload.part("args")
    if name == "patch" and arguments.text("mode") == "patch":
        tool = parsing.file_tool(name, key, *envelope_paths(arguments.text("patch")))
    else:
        tool = parsing.file_tool(name, key, arguments.text("path"))
    relative = any(not os.path.isabs(path) for path in tool.paths)
    # Without the shell's folder, a relative path could be anywhere in the project.
    return (
        tool._replace(effect=Effect.SHELL) if relative and "shell_folder" not in payload else tool
    )


def _runner(name: str, key: str, payload: Payload) -> Tool:
    arguments, result = payload.part("args"), payload.part("result")
    command = arguments.text("command") if name == "terminal" else payload.text("job")
    # A command that goes to the background reports 0, and one that never ran reports -1.
    status = result.number("exit_code")
    if (name == "terminal" and arguments.flag("background")) or status == -1:
        status = None
    output = result.text("output", "output_preview", "error")
    return parsing.shell_tool(name, key, command)._replace(exit_status=status, output=output)

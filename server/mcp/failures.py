"""Errors as a model should read them: the cause, then a next step that it can take."""

import json
import re
import shlex
from collections.abc import Container

from mcp import MCPError, types

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.messages import worded
from agent_time_machine.store.model.errors import BadInput, NotRecorded, TimeMachineError

_LONGEST = 4_000
_COMMAND = re.compile(r"`tm ([^`]+)`")
# A command's tool, and the arguments that its words become. The last may take several.
_TOOLS = {
    "list": ("time_machine_list_snapshots", ["file_path"]),
    "diff": ("time_machine_diff", ["snapshot_id", "compare_to_id"]),
    "restore": ("time_machine_restore", ["snapshot_id", "file_paths"]),
    "undo": ("time_machine_undo", ["snapshot_id"]),
    "snapshot": ("time_machine_snapshot", []),
    "status": ("time_machine_status", []),
    "search": ("time_machine_search", ["query"]),
    "blame": ("time_machine_blame", ["file_path"]),
    "recover": ("time_machine_recover", []),
}


def tool_error(error: TimeMachineError, tools: Container[str]) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=_explained(error, tools))],
        is_error=True,
        # As the command line words it, for a client that shows the error to a person.
        _meta={"tm/error": {"message": _safe(error.message), "hint": _safe(worded(error.hint))}},
    )


def protocol_error(error: TimeMachineError, tools: Container[str], data: object) -> MCPError:
    callers_fault = isinstance(error, BadInput | NotRecorded)
    code = types.INVALID_PARAMS if callers_fault else types.INTERNAL_ERROR
    return MCPError(code, _explained(error, tools), data)


def translated(hint: str, tools: Container[str]) -> str:
    """The hint with each quoted `tm` command as a tool call, where one does the same."""
    hint = _COMMAND.sub(lambda found: _as_call(found[1], tools) or found[0], hint)
    if "`tm " in hint or "--force" in hint:
        hint += " (`tm` commands and their flags are for the user to run, in a terminal.)"
    return hint


def _as_call(command: str, tools: Container[str]) -> str | None:
    try:
        name, *words = shlex.split(command)
    except ValueError:
        return None
    tool, parameters = _TOOLS.get(name, ("", []))
    if tool not in tools or any(word.startswith("-") for word in words):
        return None
    arguments: dict[str, object] = dict(zip(parameters, words, strict=False))
    if "file_paths" in arguments:
        arguments["file_paths"] = words[len(parameters) - 1 :]
    elif len(words) > len(parameters):
        return None
    listed = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items())
    return f"{tool}({', '.join(listed)})"


def _explained(error: TimeMachineError, tools: Container[str]) -> str:
    hint = f"\nNext: {_safe(translated(worded(error.hint), tools))}" if error.hint else ""
    return _safe(error.message) + hint


def _safe(text: str) -> str:
    # Messages quote paths and arguments, which may be long, or not be Unicode at all.
    return printable(text[:_LONGEST])

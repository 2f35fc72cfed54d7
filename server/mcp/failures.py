"""Errors as a client gets them: the cause, then a next step that its reader can take."""

from mcp import MCPError, types

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.messages import worded
from agent_time_machine.resources.readers import Reader
from agent_time_machine.store.model.errors import (
    BadInput,
    NeedsForce,
    NotRecorded,
    TimeMachineError,
)

_LONGEST = 4_000


def tool_error(error: TimeMachineError, reader: Reader) -> types.CallToolResult:
    # For a client that shows the error to a person.
    hint = worded(error.hint, Reader.TERMINAL if reader is Reader.MODEL else reader)
    return types.CallToolResult(
        content=[types.TextContent(text=_explained(error, reader))],
        is_error=True,
        _meta={
            "tm/error": {"message": _safe(error.message), "hint": _safe(hint)},
            "tm/needs_force": isinstance(error, NeedsForce),
        },
    )


def protocol_error(error: TimeMachineError, reader: Reader, data: object) -> MCPError:
    callers_fault = isinstance(error, BadInput | NotRecorded)
    code = types.INVALID_PARAMS if callers_fault else types.INTERNAL_ERROR
    return MCPError(code, _explained(error, reader), data)


def _explained(error: TimeMachineError, reader: Reader) -> str:
    hint = f"\nNext: {_safe(worded(error.hint, reader))}" if error.hint else ""
    return _safe(error.message) + hint


def _safe(text: str) -> str:
    # Messages quote paths and arguments, which may be long, or not be Unicode at all.
    return printable(text[:_LONGEST])

"""What only Hermes' own process knows. Its versions differ, so each question may go unanswered."""

import contextlib
import importlib
import os
import sys
from typing import Any

_IDS = ("session_id", "task_id", "tool_call_id", "parent_session_id", "child_session_id")
_RUNNERS = ("terminal", "process", "execute_code")
_WRITERS = ("write_file", "patch", "memory", "skill_manage", *_RUNNERS)
# The recorder reads files from the disk, so their content need not travel.
_BULKY = ("content", "file_content", "old_string", "new_string", "operations")


def describe(ctx: Any) -> dict[str, object]:
    """Goes with every request. The server's `Host` explains each field."""
    session_folder = ""
    with contextlib.suppress(Exception):
        session_folder = str(ctx.session_cwd() or "")
    return {
        "home": home(),
        "session_folder": session_folder,
        "agent_folder": _agent_folder(),
        "backend": os.getenv("TERMINAL_ENV", ""),
        "many_folders": "tui_gateway.server" in sys.modules or hasattr(ctx, "session_cwd"),
        "reviewing": is_reviewing(),
    }


def event(payload: dict[str, Any]) -> dict[str, Any] | None:
    """A hook's arguments without their bulk. None for a tool that changes no file."""
    fields = {name: payload.get(name) for name in ("status", *_IDS)}
    prompt = payload.get("user_message")
    if isinstance(prompt, list):  # It has pictures too.
        prompt = [{"text": part.get("text")} for part in prompt if isinstance(part, dict)]
    if (tool := payload.get("tool_name")) is None:
        return fields | {"user_message": prompt}
    if tool not in _WRITERS and not tool.startswith("mcp_"):
        return None
    arguments = payload["args"] if isinstance(payload.get("args"), dict) else {}
    return fields | {
        "tool_name": tool,
        "args": {name: value for name, value in arguments.items() if name not in _BULKY},
        "result": payload.get("result") if tool in _RUNNERS else None,
        "shell_folder": _shell_folder(tool, payload.get("task_id") or ""),
    }


def home() -> str:
    """Asked at each use, since one process can switch between profiles."""
    found = _try_call("hermes_constants", "get_hermes_home") or os.getenv("HERMES_HOME")
    return os.path.realpath(found or os.path.expanduser("~/.hermes"))


def is_reviewing() -> bool:
    return _try_call("tools.skill_provenance", "is_background_review") is True


def shows_approvals() -> bool:
    """With --yolo or -z, and in a cron job, Hermes may approve a call without asking anyone."""
    if os.getenv("HERMES_YOLO_MODE") == "1" or os.getenv("HERMES_CRON_SESSION"):
        return False
    return _try_call("tools.approval", "is_approval_bypass_active") is False


def _agent_folder() -> str:
    if found := _try_call("agent.runtime_cwd", "resolve_agent_cwd"):
        return os.path.abspath(str(found))
    with contextlib.suppress(OSError):
        return os.getcwd()
    # The folder was deleted, and `/tm` must still be able to restore it.
    return os.getenv("TERMINAL_CWD") or os.getenv("PWD") or ""


def _shell_folder(tool: str, task: str) -> str | None:
    """Where relative paths start: "" until the shell has moved, and None if that is unknown.

    Hermes has no public way to ask. A copy of its module that the agent does not use would know
    nothing, so this never imports one.
    """
    with contextlib.suppress(Exception):
        terminal = sys.modules["tools.terminal_tool"]
        if tool == "terminal":
            task = _try_call("tools.approval", "get_current_session_key", default="") or task
        return str(terminal.get_session_cwd(task) or "")
    return None


def _try_call(module: str, function: str, **arguments: object) -> Any:
    with contextlib.suppress(Exception):
        return getattr(importlib.import_module(module), function)(**arguments)
    return None

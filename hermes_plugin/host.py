"""What only Hermes' own process knows. It is asked through the public plugin API alone."""

import json
import os
import re
from typing import Any

_IDS = ("session_id", "task_id", "tool_call_id", "parent_session_id", "child_session_id")
# After 0.19, `process` is named `process_manage`.
_RUNNERS = ("terminal", "process", "process_manage", "execute_code")
_WRITERS = ("write_file", "patch", "memory", "skill_manage", *_RUNNERS)
# The recorder reads files from the disk, so their content need not travel.
_BULKY = ("content", "file_content", "old_string", "new_string", "operations")
_UNATTENDED = ("HERMES_YOLO_MODE", "HERMES_CRON_SESSION")
_MAY_MOVE = re.compile(r"\b(cd|pushd|popd|source|eval)\b|(^|[;&|])\s*\. ", re.MULTILINE)


def describe(ctx: Any) -> dict[str, object]:
    """Goes with every request. The server's `Host` explains each field."""
    from agent.runtime_cwd import resolve_agent_cwd
    from hermes_cli.config import read_raw_config

    try:
        folder = os.path.abspath(resolve_agent_cwd())
    except FileNotFoundError:  # It was deleted, and `/tm` must still be able to restore it.
        folder = os.getenv("TERMINAL_CWD") or os.getenv("PWD") or ""
    config = read_raw_config()
    is_off = str((config.get("approvals") or {}).get("mode")).lower() in ("off", "false")
    return {
        "home": home(),
        "session_folder": str(ctx.session_cwd() or "") if hasattr(ctx, "session_cwd") else "",
        "agent_folder": folder,
        # Where one process serves several profiles, its environment is only the first one's.
        "backend": (config.get("terminal") or {}).get("backend") or os.getenv("TERMINAL_ENV", ""),
        "shows_approvals": not (is_off or any(map(os.getenv, _UNATTENDED))),
        "many_folders": hasattr(ctx, "session_cwd") or bool(os.getenv("HERMES_GATEWAY_SESSION")),
    }


def event(ctx: Any, payload: dict[str, Any]) -> dict[str, Any] | None:
    """A hook's arguments without their bulk. None for a tool that changes no file."""
    fields = {name: payload.get(name) for name in ("status", *_IDS)}
    prompt = payload.get("user_message")
    if isinstance(prompt, list):  # It has pictures too.
        prompt = [{"text": part.get("text")} for part in prompt if isinstance(part, dict)]
    if (tool := payload.get("tool_name")) is None:
        return fields | {"user_message": prompt}
    if tool not in _WRITERS and not tool.startswith("mcp_"):
        return None
    given = payload["args"] if isinstance(payload.get("args"), dict) else {}
    has_run = tool == "terminal" and fields["status"] in ("ok", "error")
    # Relative paths start in the shell's folder, and only the shell says where that is.
    if has_run and (given.get("workdir") or _MAY_MOVE.search(str(given.get("command")))):
        said = ctx.dispatch_tool(tool, {"command": "pwd", "timeout": 5}, task_id=fields["task_id"])
        fields |= {"pwd": json.loads(said).get("output") or ""}
    arguments = {name: value for name, value in given.items() if name not in _BULKY}
    result = payload.get("result") if tool in _RUNNERS else None
    return fields | {"tool_name": tool, "args": arguments, "result": result}


def home() -> str:
    """Asked at each use, since one process can switch between profiles."""
    from hermes_constants import get_hermes_home

    return os.path.realpath(str(get_hermes_home()))

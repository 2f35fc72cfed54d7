"""What the plugin asks of Hermes. Its versions differ, so each function has a fallback.

The dashboard loads this file alone, so it imports nothing else of the plugin's.
"""

import contextlib
import importlib
import os
import sys
from typing import Any


def home() -> str:
    """Asked at each use, since one process can switch between profiles."""
    found = _try_call("hermes_constants", "get_hermes_home") or os.getenv("HERMES_HOME")
    return os.path.realpath(found or os.path.expanduser("~/.hermes"))


def session_folder(ctx: Any) -> str:
    """The calling conversation's folder, from a Hermes that is new enough to tell."""
    with contextlib.suppress(Exception):
        return str(ctx.session_cwd() or "")
    return ""


def agent_folder() -> str:
    """The current turn's folder. Between turns it is the process's, which may be another."""
    if found := _try_call("agent.runtime_cwd", "resolve_agent_cwd"):
        return os.path.abspath(str(found))
    with contextlib.suppress(OSError):
        return os.getcwd()
    # The folder was deleted, and `/tm` must still be able to restore it.
    return os.getenv("TERMINAL_CWD") or os.getenv("PWD") or ""


def shell_folder(tool: str, task: str) -> str | None:
    """Where relative paths start: "" until the shell has moved, and None if that is unknown.

    Hermes has no public way to ask. A copy of its module that the agent does not use would know
    nothing, so this never imports one.
    """
    if "tools.terminal_tool" not in sys.modules:
        return None
    if tool == "terminal":
        task = _try_call("tools.approval", "get_current_session_key", default="") or task
    with contextlib.suppress(Exception):
        return str(sys.modules["tools.terminal_tool"].get_session_cwd(task) or "")
    return None


def remote_backend() -> str:
    """The terminal backend's name, if its files are not this machine's."""
    name = os.getenv("TERMINAL_ENV", "").strip().lower()
    return "" if name == "local" else name


def is_one_shot() -> bool:
    return not {"-z", "--oneshot"}.isdisjoint(sys.argv[1:])


def is_reviewing() -> bool:
    """Whether this is the agent that updates memories and skills in the background."""
    return _try_call("tools.skill_provenance", "is_background_review") is True


def serves_many_folders(ctx: Any) -> bool:
    """Whether this is the process behind the TUI and the Desktop app. In newer Hermes, any is."""
    return "tui_gateway.server" in sys.modules or hasattr(ctx, "session_cwd")


def _try_call(module: str, function: str, **arguments: object) -> Any:
    with contextlib.suppress(Exception):
        return getattr(importlib.import_module(module), function)(**arguments)
    return None

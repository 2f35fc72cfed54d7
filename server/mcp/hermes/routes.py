"""The routes of Hermes' dashboard, for its tab, the Desktop pane and scripts."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mcp import MCPError, types

from agent_time_machine.server.mcp.hermes.conversations import Host

# Sends an MCP request to this server, and gives its result.
Send = Callable[[str, dict[str, Any]], Awaitable[Any]]

_TOOLS = {
    "GET /status": "status",
    "GET /snapshots": "list_snapshots",
    "GET /diff": "diff",
    "GET /search": "search",
    "POST /recover": "recover",
    "POST /restore": "restore",
}
_MOST_CHARS = 2_000_000
_PLANNERS = ("time_machine_restore", "time_machine_undo")
# Of these, only `apply` changes a file, and it takes nothing but the id of a plan.
_APPROVABLE = ("time_machine_apply", "time_machine_dismiss", "time_machine_snapshot")


def refusal(message: str) -> MCPError:
    return MCPError(types.INVALID_PARAMS, message)


class Routes:
    def __init__(self) -> None:
        # It is kept, so that an open page does not turn to another project.
        self._default_workspace = ""

    async def answer(self, send: Send, host: Host, request: dict[str, Any]) -> dict[str, Any]:
        """With no `reply` if there is no such route."""
        route, given = request["route"], request["given"]
        if route == "POST /mcp":
            method, params = given.get("method"), given.get("params")
        elif route in _TOOLS:
            method, params = "tools/call", _tool_call(_TOOLS[route], given)
        else:
            return {}
        _check(method, params, approved=request["_meta"]["tm/approved"])
        arguments, meta = params.get("arguments") or {}, params.get("_meta") or {}
        if not arguments.get("workspace") and not meta.get("tm/workspace"):
            params["_meta"] = meta | {"tm/workspace": await self._workspace(send, host)}
        result = await send(method, params)
        if route == "POST /mcp":
            return {"reply": result}
        if result.get("isError"):
            raise refusal(" ".join(result["_meta"]["tm/error"].values()).strip())
        return {"reply": result["structuredContent"]}

    async def _workspace(self, send: Send, host: Host) -> str:
        """The project that the dashboard was started in, or else the one that changed last."""
        if not self._default_workspace:
            listed = await send("resources/read", {"uri": "tm://ui/workspaces"})
            recorded = json.loads(listed["contents"][0]["text"])
            projects = [p for p in recorded if p != host.home and not Path.home().is_relative_to(p)]
            around = [one for one in projects if Path(host.agent_folder).is_relative_to(one)]
            self._default_workspace = max(around, key=len, default=next(iter(projects), ""))
        return self._default_workspace or host.agent_folder


def _tool_call(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """A restore previews. With that preview's `plan_id` and `dry_run` false, it applies it."""
    meta = {"tm/max_chars": _MOST_CHARS}
    if tool == "restore" and "plan_id" in arguments:
        if arguments.pop("dry_run", True) is not False:
            raise refusal('Nothing was written. To apply the plan, add "dry_run": false.')
        tool = "apply"
    elif tool == "restore":
        meta |= {f"tm/{flag}": arguments.pop(flag, False) for flag in ("force", "ignored")}
    return {"name": f"time_machine_{tool}", "arguments": arguments, "_meta": meta}


def _check(method: object, params: object, *, approved: bool) -> None:
    if method not in ("tools/call", "resources/read") or not isinstance(params, dict):
        raise refusal('Send "method", as tools/call or resources/read, and "params".')
    arguments, meta = params.get("arguments") or {}, params.get("_meta") or {}
    if not isinstance(arguments, dict) or not isinstance(meta, dict):
        raise refusal('"arguments" and "_meta" must be objects.')
    previews = params.get("name") in _PLANNERS and arguments.get("dry_run", True) is True
    previews |= method == "resources/read" and str(params.get("uri")).startswith("tm://ui/plans/")
    if approved and not (previews or params.get("name") in _APPROVABLE):
        raise refusal("Nothing was written. Preview first, then apply that plan by its `plan_id`.")

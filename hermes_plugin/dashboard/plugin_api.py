"""Routes for the dashboard tab, the Desktop pane and scripts, which all go on to `tm serve`.

Hermes serves them under /api/plugins/agent-time-machine/, behind its own token.
"""

import importlib.util
import json
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Request


def _sibling(name: str) -> Any:
    """Hermes loads this file as a lone module, in which a relative import cannot work."""
    path = Path(__file__).parents[1] / f"{name}.py"
    spec = importlib.util.spec_from_file_location(f"agent_time_machine_{name}", path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


client, host, link = map(_sibling, ("client", "host", "link"))
router = APIRouter()

_servers = client.Servers(lambda: link.server_command(host.home()))
_default_workspaces: dict[str, str] = {}
_MOST_CHARS = 2_000_000
_PLANNERS = ("time_machine_restore", "time_machine_undo")
# Of these, only `apply` changes a file, and it takes nothing but the id of a plan.
_APPROVABLE = ("time_machine_apply", "time_machine_dismiss", "time_machine_snapshot")


def _add_reader(route: str, tool: str) -> None:
    @router.get(f"/{route}", name=route)
    def read(request: Request) -> Any:
        given: dict[str, Any] = dict(request.query_params)
        if "file_paths" in given:
            given["file_paths"] = request.query_params.getlist("file_paths")
        return _tool(tool, given)


_add_reader("status", "status")
_add_reader("snapshots", "list_snapshots")
_add_reader("diff", "diff")
_add_reader("search", "search")


@router.post("/recover")
def recover(body: dict[str, Any] | None = None) -> Any:
    return _tool("recover", body or {})


@router.post("/restore")
def restore(body: dict[str, Any]) -> Any:
    """Previews. With the preview's id as `plan_id` and `dry_run` false, it applies that plan."""
    if "plan_id" not in body:
        flags = {name: body.pop(name, False) for name in ("force", "ignored")}
        return _tool("restore", body, approved=True, **flags)
    if body.pop("dry_run", True) is not False:
        raise HTTPException(400, 'Nothing was written. To apply the plan, add "dry_run": false.')
    return _tool("apply", body, approved=True)


@router.post("/mcp")
def mcp(body: dict[str, Any]) -> Any:
    """One MCP request of the timeline's, and its result."""
    method, params = body.get("method"), body.get("params")
    if method not in ("tools/call", "resources/read") or not isinstance(params, dict):
        raise HTTPException(400, 'Send "method", as tools/call or resources/read, and "params".')
    return _forward(method, params, approved=body.get("approved") is True)


def _tool(name: str, arguments: dict[str, Any], *, approved: bool = False, **flags: Any) -> Any:
    meta = {f"tm/{key}": value for key, value in {"max_chars": _MOST_CHARS, **flags}.items()}
    params = {"name": f"time_machine_{name}", "arguments": arguments, "_meta": meta}
    result = _forward("tools/call", params, approved=approved)
    if result.get("isError"):
        raise HTTPException(400, " ".join(result["_meta"]["tm/error"].values()).strip())
    return result["structuredContent"]


def _forward(method: str, params: dict[str, Any], *, approved: bool) -> Any:
    arguments, meta = params.get("arguments") or {}, params.get("_meta") or {}
    if not isinstance(arguments, dict) or not isinstance(meta, dict):
        raise HTTPException(400, '"arguments" and "_meta" must be objects.')
    previews = params.get("name") in _PLANNERS and arguments.get("dry_run", True) is True
    if approved and not (previews or params.get("name") in _APPROVABLE):
        raise HTTPException(
            400, "Nothing was written. Preview first, then apply that plan by its `plan_id`."
        )
    try:
        if not arguments.get("workspace") and not meta.get("tm/workspace"):
            meta = {**meta, "tm/workspace": _default_workspace()}
        return _servers.request(method, {**params, "_meta": meta}, approved=approved)
    except client.Failed as error:
        status = 503 if isinstance(error, client.Unreachable) else 400
        raise HTTPException(status, str(error)) from error


def _default_workspace() -> str:
    """The project that the dashboard was started in, or else the one that changed last.

    It is kept, so that an open page does not turn to another project.
    """
    home, here = host.home(), host.agent_folder()
    if home not in _default_workspaces:
        listed = _servers.request("resources/read", {"uri": "tm://ui/workspaces"})
        recorded = json.loads(listed["contents"][0]["text"])
        projects = [one for one in recorded if not Path.home().is_relative_to(one) and one != home]
        if not projects:
            return str(here)
        around = [one for one in projects if Path(here).is_relative_to(one)]
        _default_workspaces[home] = max(around, key=len) if around else projects[0]
    return _default_workspaces[home]

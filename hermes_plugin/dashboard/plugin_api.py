"""Routes for the dashboard tab, the Desktop pane and scripts, which all go on to `tm serve`.

Hermes serves them under /api/plugins/agent-time-machine/, behind its own token.
"""

import importlib.util
import sys
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Request

# Hermes loads this file as a lone module, in which a relative import cannot work.
_start = Path(__file__).parents[1] / "__init__.py"
_spec = importlib.util.spec_from_file_location("agent_time_machine_plugin", _start)
assert _spec is not None and _spec.loader is not None
plugin = sys.modules.setdefault(_spec.name, importlib.util.module_from_spec(_spec))
_spec.loader.exec_module(plugin)

router, _servers = APIRouter(), plugin.connect()


@router.get("/{route}")
def read(route: str, request: Request) -> Any:
    query = request.query_params
    given = {name: query.getlist(name) if name == "file_paths" else query[name] for name in query}
    return _forward(f"GET /{route}", given, approved=False)


@router.post("/{route}")
def send(route: str, body: dict[str, Any] | None = None) -> Any:
    body = body or {}
    approved = route == "restore" or (route == "mcp" and body.get("approved") is True)
    return _forward(f"POST /{route}", body, approved=approved)


def _forward(route: str, given: dict[str, Any], *, approved: bool) -> Any:
    try:
        answer = _servers.request("route", {"route": route, "given": given}, approved=approved)
    except plugin.Failed as error:
        status = 503 if isinstance(error, plugin.client.Unreachable) else 400
        raise HTTPException(status, str(error)) from error
    if "reply" not in answer:
        raise HTTPException(404)
    return answer["reply"]

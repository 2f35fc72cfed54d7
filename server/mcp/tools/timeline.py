"""The timeline interface as an MCP App, and what it needs beyond the agents' own tools.

The addresses under `tm://ui/` belong to the interface, and change with it.
"""

import json
from typing import Annotated

from pydantic import Field

from agent_time_machine import desktop
from agent_time_machine.resources import text
from agent_time_machine.resources.models import PlanResult
from agent_time_machine.server.actions import overview, plans, status
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import APPS, Registry

_APP = "ui://tm/timeline"
_APP_TYPE = "text/html;profile=mcp-app"
_JSON = "application/json"
_DISMISS = "time_machine_dismiss"


def register(registry: Registry) -> None:
    add = registry.resource
    registry.extensions[APPS] = {}
    add(_APP, app, name="timeline-app", mime_type=_APP_TYPE, meta={"ui": {"prefersBorder": True}})
    registry.annotate("time_machine_list_snapshots", {"ui": {"resourceUri": _APP}})
    add("tm://ui/overview", read_overview, name="ui-overview", mime_type=_JSON)
    if registry.client_approves:
        # A command may have printed an ignored file, and other projects are no agent's business.
        add("tm://ui/output/{run}", output, name="ui-output", mime_type="text/plain")
        add("tm://ui/workspaces", workspaces, name="ui-workspaces", mime_type=_JSON)
    else:
        registry.for_the_app.add(_DISMISS)
        registry.annotate(_DISMISS, {"ui": {"visibility": ["app"]}})
    registry.tool(_DISMISS, dismiss, title="Dismiss a plan", render=text.plan, effect="records")


def app(call: Call) -> str:
    """The timeline interface, for hosts that render MCP Apps."""
    return desktop.page()


def read_overview(call: Call) -> str:
    """For the timeline interface only: status, activity over time, and sessions."""
    return json.dumps(overview.overview(call.ctx))


def output(call: Call, run: str) -> str:
    """For the timeline interface only, under `--approve client`: the end of a call's output."""
    return overview.run_output(call.ctx, run)


def workspaces(call: Call) -> str:
    """For the timeline interface only, under `--approve client`: the projects that it may show."""
    recorded = status.workspaces(call.ctx)["workspaces"]
    return json.dumps([each["path"] for each in recorded if call.may_use(each["path"])])


def dismiss(
    call: Call, plan_id: Annotated[str, Field(min_length=1, description="A plan's `id`.")]
) -> PlanResult:
    """Stop a plan from waiting for approval, or to be finished. No file changes."""
    if not call.is_from_the_app:
        call.require_person()
    return plans.dismiss(call.ctx, plan_id)

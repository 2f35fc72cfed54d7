"""The model's tools. They never carry a person's approval, so a write is only staged."""

import json
from typing import Any

from .client import Failed, Servers
from .conversations import Conversations
from .hooks import remote_notice


def call(
    servers: Servers, conversations: Conversations, tool: str, /, args: Any, **ids: Any
) -> str:
    try:
        if not isinstance(args := args or {}, dict):
            raise Failed("The arguments must be an object; nothing was done.")
        if args.get("workspace"):
            raise Failed("Leave `workspace` out: it is always this conversation's project.")
        found = conversations.for_call(ids.get("session_id") or "", ids.get("task_id") or "")
        reply = _for_model(*servers.call_tool(tool, args, workspace=found.folder, session=found.id))
    except Failed as error:
        reply = {"error": str(error)}
    if notice := remote_notice():
        reply["warning"] = notice
    return json.dumps(reply, ensure_ascii=False)


def _for_model(text: str, result: dict[str, Any]) -> dict[str, str]:
    plan = result.get("plan") or result
    if command := plan.get("approve_command"):
        # `tm approve ID` becomes `/tm approve ID`, which the person can type and the model cannot.
        text = text.replace(f"`{command}` in their own terminal", f"`{command}` here")
        return {"result": text.replace(command, f"/{command}"), "plan_id": plan["id"]}
    return {"result": text}

"""The model's tools. None of them speaks for a person, so the most that one does is stage."""

import json
from pathlib import Path
from typing import Any

from .client import Refused, Servers, Unreachable
from .conversations import Conversations
from .hooks import remote_notice

TOOLSET = "time_machine"


def schemas() -> list[dict[str, Any]]:
    """docs/generate_hermes_plugin.py writes them from the server's own."""
    return list(json.loads(Path(__file__).with_name("tools.json").read_bytes()))


class Tool:
    def __init__(self, name: str, servers: Servers, conversations: Conversations) -> None:
        self._name = name
        self._servers = servers
        self._conversations = conversations

    def call(self, args: Any, **about: Any) -> str:
        reply = self._reply(args or {}, about.get("session_id") or "", about.get("task_id") or "")
        if notice := remote_notice():
            reply["warning"] = notice
        return json.dumps(reply, ensure_ascii=False)

    def _reply(self, arguments: Any, session: str, task: str) -> dict[str, str]:
        if not isinstance(arguments, dict):
            return {"error": "The arguments must be an object; nothing was done."}
        if arguments.get("workspace"):
            return {"error": "Leave `workspace` out: it is always this conversation's project."}
        conversation = self._conversations.at_work(session, task)
        meta = {"tm/workspace": conversation.folder, "tm/session": conversation.id}
        params = {"name": self._name, "arguments": arguments, "_meta": meta}
        try:
            result = self._servers.request("tools/call", params)
        except (Refused, Unreachable) as error:
            return {"error": str(error)}
        text = result["content"][0]["text"]
        if result.get("isError"):
            return {"error": text}
        plan = result["structuredContent"].get("plan") or result["structuredContent"]
        if command := plan.get("approve_command"):
            # One line for the person to type here, and none for the model to run.
            text = text.replace(f"`{command}` in their own terminal", f"`{command}` here")
            return {"result": text.replace(command, f"/{command}"), "plan_id": plan["id"]}
        return {"result": text}

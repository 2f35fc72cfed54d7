"""The plugin's requests as those that any MCP client sends. Each is answered with a `reply`."""

import json
from dataclasses import replace
from typing import Any

from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext

from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.mcp.hermes.conversations import Conversations, Host
from agent_time_machine.server.mcp.hermes.routes import Routes, Send, refusal

_MOST_CHARS = 1_000_000


class Translator:
    """A middleware of the SDK's. It passes other requests on as they are."""

    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations
        self._handlers = {
            "tm/hermes/tool": self._tool,
            "tm/hermes/command": self._command,
            "tm/hermes/route": Routes().answer,
        }

    async def __call__(self, ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        if (handler := self._handlers.get(ctx.method)) is None:
            return await call_next(ctx)

        async def send(method: str, params: dict[str, Any]) -> Any:
            # Only the plugin says whether a person approved, so its own keys come last.
            meta: Any = {**(params.get("_meta") or {}), **(ctx.meta or {})}
            params = params | {"_meta": meta}
            return await call_next(replace(ctx, method=method, params=params, meta=meta))

        given = dict(ctx.params or {})
        return await handler(send, Host.of(given).adopt(), given)

    async def _tool(self, send: Send, host: Host, call: dict[str, Any]) -> dict[str, Any]:
        try:
            if not isinstance(arguments := call["args"] or {}, dict):
                raise refusal("The arguments must be an object; nothing was done.")
            if arguments.get("workspace"):
                raise refusal("Leave `workspace` out: it is always this conversation's project.")
            found = self._conversations.for_call(host, call["session"] or "", call["task"] or "")
            meta = {"tm/workspace": found.folder, "tm/session": found.session}
            reply = _for_model(*await _call(send, call["name"], arguments, meta))
        except MCPError as error:
            reply = {"error": error.message}
        if host.remote_notice:
            reply["warning"] = host.remote_notice
        return {"reply": json.dumps(reply, ensure_ascii=False)}

    async def _command(self, send: Send, host: Host, typed: dict[str, Any]) -> dict[str, Any]:
        locate, chat = self._conversations.locate_command, typed["chat"]
        folder, session, guessed = locate(host, typed["session"] or "", chat=chat)
        arguments = {"line": typed["line"], "chat": chat, "guessed": guessed}
        meta = {"tm/workspace": folder, "tm/session": session, "tm/max_chars": _MOST_CHARS}
        try:
            reply, _ = await _call(send, "time_machine_command", arguments, meta)
        except MCPError as error:
            reply = f"Workspace: {printable(folder)}\n{error.message}"
        return {"reply": "\n".join(filter(None, [host.remote_notice, reply]))}


async def _call(send: Send, name: str, arguments: object, meta: object) -> tuple[str, Any]:
    """The tool's result as text and as an object."""
    result = await send("tools/call", {"name": name, "arguments": arguments, "_meta": meta})
    if result.get("isError"):
        raise refusal(result["content"][0]["text"])
    return result["content"][0]["text"], result["structuredContent"]


def _for_model(text: str, result: dict[str, Any]) -> dict[str, str]:
    plan = result.get("plan") or result
    if command := plan.get("approve_command"):
        # `tm approve ID` becomes `/tm approve ID`, which the person can type and the model cannot.
        text = text.replace(f"`{command}` in their own terminal", f"`{command}` here")
        return {"result": text.replace(command, f"/{command}"), "plan_id": plan["id"]}
    return {"result": text}

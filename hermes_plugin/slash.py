"""`/tm`. Hermes takes a slash command only from a person, so each one counts as approved."""

import sys
from collections.abc import Coroutine
from typing import Any

from .client import Refused, Servers, Unreachable
from .conversations import Conversations
from .hooks import remote_notice

_MOST_CHARS = 1_000_000


class Slash:
    def __init__(self, servers: Servers, conversations: Conversations) -> None:
        self._servers = servers
        self._conversations = conversations

    def handle(self, raw_args: str = "", session_id: str = "") -> str | Coroutine[Any, Any, str]:
        """Only newer Hermes passes `session_id`."""
        if not _on_event_loop():
            return self._run(raw_args, session_id, chat=False)
        import asyncio

        # The messaging gateway calls this on the loop that serves all of its chats.
        return asyncio.to_thread(self._run, raw_args, session_id, chat=True)

    def _run(self, line: str, session: str, *, chat: bool) -> str:
        folder, session, guessed = self._conversations.behind_command(session or "", chat=chat)
        params = {
            "name": "time_machine_command",
            "arguments": {"line": line or "", "chat": chat, "guessed": guessed},
            "_meta": {"tm/workspace": folder, "tm/session": session, "tm/max_chars": _MOST_CHARS},
        }
        try:
            result = self._servers.request("tools/call", params, approved=True)
            reply = result["content"][0]["text"]
            if result.get("isError"):
                raise Refused(reply)
        except (Refused, Unreachable) as error:
            reply = f"Workspace: {''.join(filter(str.isprintable, folder))}\n{error}"
        return "\n".join(filter(None, [remote_notice(), reply]))


def _on_event_loop() -> bool:
    try:
        sys.modules["asyncio"].get_running_loop()
    except (KeyError, RuntimeError):
        return False
    return True

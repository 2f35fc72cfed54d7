"""`/tm`. Hermes takes a slash command only from a person, so each one counts as approved."""

from collections.abc import Coroutine
from typing import Any

from .client import Failed, Servers
from .conversations import Conversations
from .hooks import remote_notice

_MOST_CHARS = 1_000_000


def handle(
    servers: Servers, conversations: Conversations, raw_args: str = "", session_id: str = ""
) -> str | Coroutine[Any, Any, str]:
    """Only newer Hermes passes `session_id`."""
    import asyncio  # Here, so that loading the plugin does not pay for it.

    def run(*, chat: bool) -> str:
        folder, session, guessed = conversations.locate_command(session_id or "", chat=chat)
        arguments = {"line": raw_args or "", "chat": chat, "guessed": guessed}
        meta = {"workspace": folder, "session": session, "max_chars": _MOST_CHARS}
        try:
            reply, _ = servers.call_tool("time_machine_command", arguments, approved=True, **meta)
        except Failed as error:
            reply = f"Workspace: {''.join(filter(str.isprintable, folder))}\n{error}"
        return "\n".join(filter(None, [remote_notice(), reply]))

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # The messaging gateway calls this on the loop that serves all of its chats.
        return asyncio.to_thread(run, chat=True)
    return run(chat=False)

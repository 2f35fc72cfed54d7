"""One of Hermes' hooks, given what its arguments lack: the conversation and its folder."""

import json
import os
import re
from typing import Any, NamedTuple

from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.mcp.hermes.conversations import (
    REVIEW,
    Conversation,
    Conversations,
    Host,
)

_SILENT = "tm is not recording: its hook gave no answer. Run `tm doctor` in a terminal."
# Nothing but its prompt tells the background review from the person.
_REVIEW_PROMPT = re.compile(r"Review the conversation above.*\n\nYou can only call ", re.DOTALL)


class Hook(NamedTuple):
    # As the params of `tm/hook`. None if there is nothing to record.
    event: dict[str, Any] | None = None
    conversation: Conversation | None = None
    notice: str = ""
    changes_conversations: bool = True


def follow(conversations: Conversations, params: dict[str, Any]) -> Hook:
    """Brings the conversations up to date, and says what to record."""
    host, payload = Host.of(params).adopt(), Payload(params["event"])
    name, arguments = payload.text("hook"), payload.part("args")
    if (conversation := _conversation(conversations, host, payload)) is None:
        return Hook()
    starts_job = payload.text("tool_name") == "terminal" and arguments.fields.get("background")
    if starts_job and (job := payload.part("result").text("session_id")):
        conversation.jobs[job] = arguments.text("command")
    event = payload.fields | {
        "session_id": conversation.session,
        "subagent_id": conversation.id if conversation.is_subagent else "",
        "folder": conversation.folder,
        "job": conversation.jobs.get(arguments.text("session_id")),
        "shell_folder": conversation.shell_folder,
        "hermes_home": host.home,
        "remote_backend": host.remote_backend,
        "shows_approvals": host.shows_approvals,
    }
    if "pwd" in payload:  # For the calls after this one.
        folder = payload.text("pwd").strip().rpartition("\n")[2]
        conversation.shell_folder = folder if os.path.isabs(folder) else None
    return Hook(
        params | {"agent": "hermes", "payload": json.dumps(event)},
        conversation,
        notice=host.remote_notice if name == "pre_llm_call" else "",
        changes_conversations=name == "pre_llm_call" or bool(starts_job) or "pwd" in payload,
    )


def result(hook: Hook, reply: str) -> dict[str, object]:
    """For the plugin, from the recorder's reply, which is empty if there was none."""
    if hook.conversation is None:
        return {"notices": []}
    told = json.loads(reply) if reply else {"to_person": _SILENT}
    return {
        "to_model": told.get("to_model", ""),
        "notices": list(filter(None, [hook.notice, told.get("to_person")])),
        "shown_in": hook.conversation.main,
        "ask": told.get("ask", ""),
        "refusal": told.get("refusal", ""),
    }


def _conversation(known: Conversations, host: Host, payload: Payload) -> Conversation | None:
    """None for a hook that only tells which conversations there are."""
    session, task = payload.text("session_id"), payload.text("task_id")
    if task not in ("", session) and _REVIEW_PROMPT.match(payload.text("user_message")):
        known.add_subagent(session, session + REVIEW)
        known.open(session + REVIEW, task)
    if (found := known.get(task)) and found.id.endswith(REVIEW):
        session = found.id
    match payload.text("hook"):
        case "on_session_reset":  # The only sign of a TUI conversation before its first turn.
            known.open(session)
        case "subagent_start":
            known.add_subagent(payload.text("parent_session_id"), payload.text("child_session_id"))
        case "on_session_finalize":
            known.close(session)
        case "on_session_end":  # Hermes fires this at the end of every turn, not of the session.
            found = known.get(session) or known.get(task)
            return found if found and found.folder else None
        case name:
            return known.for_call(host, session, task, new_turn=name == "pre_llm_call")
    return None

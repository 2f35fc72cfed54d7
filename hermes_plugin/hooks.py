"""Hermes' hooks, passed on with what their payloads lack: the conversation and its folders."""

import json
import logging
import sys
import time
from collections.abc import Callable
from typing import Any

from . import host
from .client import HOOK, MISSING, Failed, Servers, Unreachable
from .conversations import REVIEW, Conversation, Conversations

logger = logging.getLogger(__name__)

# Newer Hermes blocks a tool whose hook takes 30 s.
WAIT_SECONDS = 6.0

_LATE = "tm's hook ran out of time, so a call may be only partly protected. See `/tm status`."
_SILENT = "tm is not recording: its hook gave no answer. Run `tm doctor` in a terminal."
_REFUSED = "tm is not recording: it refused this plugin's event. Upgrade it; run `tm setup hermes`."
_RUNNERS = ("terminal", "process", "execute_code")
_WRITERS = ("write_file", "patch", "memory", "skill_manage", *_RUNNERS)
# The recorder reads files from the disk, so their content need not travel.
_BULKY = ("content", "file_content", "old_string", "new_string", "operations")


def remote_notice() -> str:
    backend = host.remote_backend()
    return backend and (
        f"tm: Hermes' terminal backend is {backend}. Files there are not covered: changes to "
        "them are not recorded and cannot be taken back."
    )


class Hooks:
    def __init__(self, servers: Servers, conversations: Conversations) -> None:
        self._servers = servers
        self._conversations = conversations
        # For the model, from a call's `post_tool_call` until its `transform_tool_result`.
        self._notes: dict[tuple[str, str], str] = {}

    def guarded(self, name: str) -> Callable[..., object]:
        """The named hook, made never to raise: newer Hermes would block the tool."""

        def hook(**payload: Any) -> object:
            try:
                if host.is_reviewing():
                    borrowed = _text(payload, "session_id")
                    payload["session_id"] = borrowed + REVIEW
                    self._conversations.add_subagent(borrowed, borrowed + REVIEW)
                return getattr(self, name)(payload)
            except Exception:
                logger.exception("agent-time-machine: %s failed", name)
                return None

        return hook

    def on_session_reset(self, payload: dict[str, Any]) -> None:
        """The only hook that fires for a TUI conversation before its first turn."""
        self._conversations.open(_text(payload, "session_id"))

    def subagent_start(self, payload: dict[str, Any]) -> None:
        parent, child = _text(payload, "parent_session_id"), _text(payload, "child_session_id")
        self._conversations.add_subagent(parent, child)

    def pre_llm_call(self, payload: dict[str, Any]) -> dict[str, str] | None:
        conversation = self._conversation(payload, new_turn=True)
        conversation.platform = _text(payload, "platform")
        self._tell_person(conversation.main, remote_notice())
        prompt = payload.get("user_message")
        if isinstance(prompt, list):  # It has pictures too.
            parts = (_text(part, "text") for part in prompt if isinstance(part, dict))
            prompt = "\n".join(filter(None, parts))
        note = self._send("pre_llm_call", conversation, payload, user_message=prompt)
        return {"context": note} if note else None

    def pre_tool_call(self, payload: dict[str, Any]) -> None:
        self._send_call("pre_tool_call", payload)

    def post_tool_call(self, payload: dict[str, Any]) -> None:
        if note := self._send_call("post_tool_call", payload):
            self._notes[_call_key(payload)] = note

    def transform_tool_result(self, payload: dict[str, Any]) -> str | None:
        note, result = self._notes.pop(_call_key(payload), ""), _text(payload, "result")
        if not note:
            return None
        # Hermes goes on to read the exit code from it, so JSON has to stay JSON.
        if fields := _object(result):
            return json.dumps({**fields, "time_machine": note}, ensure_ascii=False)
        return f"{result}\n\n{note}"

    def transform_llm_output(self, payload: dict[str, Any]) -> str | None:
        conversation = self._conversations.get(_text(payload, "session_id"))
        if conversation is None:
            return None
        pending, conversation.notices_pending = conversation.notices_pending, []
        return "\n\n".join([_text(payload, "response_text"), *pending]) if pending else None

    def on_session_end(self, payload: dict[str, Any]) -> None:
        """Hermes fires this at the end of every turn, not of the session."""
        get = self._conversations.get
        conversation = get(_text(payload, "session_id")) or get(_text(payload, "task_id"))
        if conversation and conversation.folder:
            self._send("on_session_end", conversation, payload)

    def on_session_finalize(self, payload: dict[str, Any]) -> None:
        self._conversations.close(_text(payload, "session_id"))

    def _send_call(self, hook: str, payload: dict[str, Any]) -> str:
        tool, given = _text(payload, "tool_name"), payload.get("args")
        if tool not in _WRITERS and not tool.startswith("mcp_"):
            return ""
        conversation = self._conversation(payload)
        arguments = given if isinstance(given, dict) else {}
        result = _text(payload, "result") if tool in _RUNNERS else ""
        if tool == "terminal" and arguments.get("background") and result:
            conversation.jobs[_text(_object(result), "session_id")] = _text(arguments, "command")
        return self._send(
            hook,
            conversation,
            payload,
            tool_name=tool,
            args={name: value for name, value in arguments.items() if name not in _BULKY},
            result=result,
            job=conversation.jobs.get(_text(arguments, "session_id")),
            shell_folder=host.shell_folder(tool, _text(payload, "task_id")),
            remote_backend=host.remote_backend(),
        )

    def _send(
        self, hook: str, conversation: Conversation, payload: dict[str, Any], **more: object
    ) -> str:
        """Returns what the model should be note."""
        event = {name: payload.get(name) for name in ("task_id", "tool_call_id", "status")}
        event |= {"hook": hook, "session_id": conversation.id, "folder": conversation.folder}
        reply = self._record({**event, "hermes_home": host.home(), **more})
        self._tell_person(conversation.main, _text(reply, "to_person"))
        return _text(reply, "to_model")

    def _record(self, event: dict[str, Any]) -> dict[str, Any]:
        """The reply may have `to_model` and `to_person`."""
        params = {"agent": "hermes", "since": time.time(), "wait": WAIT_SECONDS}
        params |= {"payload": json.dumps(event, default=str)}
        deadline = time.monotonic() + WAIT_SECONDS
        try:
            reply = self._servers.request(HOOK, params, deadline=deadline)["reply"]
        except TimeoutError:
            return {"to_person": _LATE}
        except Unreachable as error:
            return {"to_person": MISSING if str(error) == MISSING else _SILENT}
        except Failed:
            return {"to_person": _REFUSED}
        return _object(reply) if reply else {"to_person": _SILENT}

    def _tell_person(self, conversation: Conversation, notice: str) -> None:
        if not notice or notice in conversation.notices_seen:
            return
        conversation.notices_seen.add(notice)
        # The classic CLI has shown a streamed answer before a plugin can add to it.
        if conversation.platform == "cli":
            print(notice, file=sys.stderr, flush=True)
        else:
            conversation.notices_pending.append(notice)

    def _conversation(self, payload: dict[str, Any], *, new_turn: bool = False) -> Conversation:
        session, task = _text(payload, "session_id"), _text(payload, "task_id")
        return self._conversations.for_call(session, task, new_turn=new_turn)


# Each public method but `guarded` handles the Hermes hook of the same name.
HOOKS = [name for name in vars(Hooks) if not name.startswith("_") and name != "guarded"]


def _call_key(payload: dict[str, Any]) -> tuple[str, str]:
    return _text(payload, "task_id"), _text(payload, "tool_call_id")


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""


def _object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}

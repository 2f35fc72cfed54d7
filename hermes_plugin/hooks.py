"""Hermes' hooks: each goes to the server, and its reply to the model or the person."""

import contextlib
import json
import logging
import sys
import threading
import time
from typing import Any

from . import host
from .client import Failed, Servers

# These only say which conversations there are, so Hermes need not wait for them.
_UNAWAITED = ("on_session_reset", "subagent_start", "on_session_finalize")
_RECORDED = ("pre_llm_call", "pre_tool_call", "post_tool_call", "on_session_end")
HOOKS = (*_UNAWAITED, *_RECORDED, "transform_tool_result", "transform_llm_output")
# Newer Hermes blocks a tool whose hook takes 30 s.
WAIT_SECONDS = 6.0
_LATE = "tm's hook ran out of time, so a call may be only partly protected. See `/tm status`."


class Hooks:
    """Keeps the notices itself, since some of them say that there is no server."""

    def __init__(self, ctx: Any, servers: Servers) -> None:
        self._ctx, self._servers = ctx, servers
        # For the model, from a call's `post_tool_call` until its `transform_tool_result`.
        self._notes: dict[tuple[object, object], str] = {}
        # For the person, by session: each notice, and whether it has been shown.
        self._notices: dict[str, dict[str, bool]] = {}
        # A subagent's notices are for the person in the conversation that started it.
        self._parents: dict[str, str] = {}
        self._in_classic_cli: set[str] = set()

    def handle(self, hook: str, /, **payload: Any) -> object:
        """Never raises: newer Hermes would block the tool. The person is told instead."""
        session = str(payload.get("session_id") or payload.get("task_id"))
        try:
            return self._answer(hook, session, payload)
        except TimeoutError:
            notice = "" if hook in _UNAWAITED else _LATE
        except Failed as error:
            notice = f"tm is not recording. {error}"
        except Exception as error:
            logging.getLogger(__name__).exception("agent-time-machine: %s failed", hook)
            notice = f"tm is not recording: {type(error).__name__} in {hook}. See `hermes logs`."
        self._tell(session, notice)
        return None

    def _answer(self, hook: str, session: str, payload: dict[str, Any]) -> object:
        call = payload.get("task_id"), payload.get("tool_call_id")
        if hook == "transform_tool_result":
            note = self._notes.pop(call, None)
            return note and _amended(payload.get("result"), note)
        if hook == "transform_llm_output":
            unshown = self._take_notices(session)
            return "\n\n".join([payload["response_text"], *unshown]) if unshown else None
        if payload.get("platform") == "cli":
            self._in_classic_cli.add(session)
        if (event := host.event(self._ctx, payload)) is None:
            return None
        params = {"event": event | {"hook": hook}, "since": time.time(), "wait": WAIT_SECONDS}
        deadline = time.monotonic() + WAIT_SECONDS * (hook not in _UNAWAITED)
        reply = self._servers.request("hook", params, deadline=deadline)
        if reply.get("shown_in", session) != session:
            self._parents[session] = reply["shown_in"]
        self._tell(session, *reply["notices"])
        if reply.get("ask"):
            return {"action": "approve", "message": reply["ask"]}
        if reply.get("refusal"):
            return {"action": "block", "message": reply["refusal"]}
        if (note := reply.get("to_model")) and hook != "pre_llm_call":
            self._notes[call] = note
        return {"context": note} if note and hook == "pre_llm_call" else None

    def _tell(self, session: str, *notices: str) -> None:
        session = self._parents.get(session, session)
        for notice in filter(None, notices):
            self._notices.setdefault(session, {}).setdefault(notice, False)
        # The classic CLI has shown a streamed answer before a plugin can add to it.
        if session in self._in_classic_cli and (unshown := self._take_notices(session)):
            print(*unshown, sep="\n", file=sys.stderr, flush=True)

    def _take_notices(self, session: str) -> list[str]:
        if threading.current_thread().name == "bg-review":  # Nobody reads what it answers.
            return []
        notices = self._notices.get(session, {})
        unshown = [notice for notice, shown in list(notices.items()) if not shown]
        notices.update(dict.fromkeys(unshown, True))
        return unshown


def _amended(result: Any, note: str) -> str:
    # Hermes goes on to read the exit code from it, so JSON has to stay JSON.
    with contextlib.suppress(ValueError, TypeError):
        return json.dumps({**json.loads(result), "time_machine": note}, ensure_ascii=False)
    return f"{result}\n\n{note}"

"""Hermes' hooks: each goes to the server, and its reply to the model or the person."""

import contextlib
import json
import logging
import sys
import time
from typing import Any

from . import host
from .client import MISSING, Failed, Servers, Unreachable

# These only say which conversations there are, so Hermes need not wait for them.
_UNAWAITED = ("on_session_reset", "subagent_start", "on_session_finalize")
_RECORDED = ("pre_llm_call", "pre_tool_call", "post_tool_call", "on_session_end")
HOOKS = (*_UNAWAITED, *_RECORDED, "transform_tool_result", "transform_llm_output")
# Newer Hermes blocks a tool whose hook takes 30 s.
WAIT_SECONDS = 6.0

_LATE = "tm's hook ran out of time, so a call may be only partly protected. See `/tm status`."
_SILENT = "tm is not recording: its hook gave no answer. Run `tm doctor` in a terminal."
_REFUSED = "tm is not recording: it refused this plugin's event. Upgrade it; run `tm setup hermes`."


class Hooks:
    """Keeps the notices itself, since some of them say that there is no server."""

    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        # For the model, from a call's `post_tool_call` until its `transform_tool_result`.
        self._notes: dict[tuple[object, object], str] = {}
        # For the person, by session: each notice, and whether it has been shown.
        self._notices: dict[str, dict[str, bool]] = {}
        self._shown_in: dict[str, str] = {}
        self._in_classic_cli: set[str] = set()

    def handle(self, hook: str, /, **payload: Any) -> object:
        """Never raises: newer Hermes would block the tool."""
        try:
            session = payload.get("session_id") or payload.get("task_id", "")
            call = payload.get("task_id"), payload.get("tool_call_id")
            if hook == "transform_tool_result":
                return _amended(payload.get("result"), self._notes.pop(call, ""))
            if hook == "transform_llm_output":
                unshown = [] if host.is_reviewing() else self._take_notices(session)
                return "\n\n".join([payload["response_text"], *unshown]) if unshown else None
            if hook == "on_session_finalize":
                self._notices.pop(session, None)
                self._shown_in.pop(session, None)
            if payload.get("platform") == "cli":
                self._in_classic_cli.add(session)
            reply = self._forward(hook, session, payload)
            if reply.get("ask") and host.shows_approvals():
                return {"action": "approve", "message": reply["ask"]}
            if reply.get("refusal"):
                return {"action": "block", "message": reply["refusal"]}
            if note := reply.get("to_model"):
                if hook == "pre_llm_call":
                    return {"context": note}
                self._notes[call] = note
        except Exception:
            logging.getLogger(__name__).exception("agent-time-machine: %s failed", hook)
        return None

    def _forward(self, hook: str, session: str, payload: dict[str, Any]) -> dict[str, Any]:
        """Returns the server's reply, once its notices are taken care of."""
        if (event := host.event(payload)) is None:
            return {}
        params = {"event": event | {"hook": hook}, "since": time.time(), "wait": WAIT_SECONDS}
        if hook in _UNAWAITED:
            with contextlib.suppress(TimeoutError, Failed):
                self._servers.request("hook", params, deadline=time.monotonic())
            return {}
        try:
            reply = self._servers.request("hook", params, deadline=time.monotonic() + WAIT_SECONDS)
        except TimeoutError:
            reply = {"notices": [_LATE]}
        except Unreachable as error:
            reply = {"notices": [MISSING if str(error) == MISSING else _SILENT]}
        except Failed:
            reply = {"notices": [_REFUSED]}
        # A subagent's notices are for the person in the conversation that started it.
        shown_in = reply.get("shown_in") or self._shown_in.get(session, session)
        self._shown_in[session] = shown_in
        for notice in reply["notices"]:
            self._notices.setdefault(shown_in, {}).setdefault(notice, False)
        # The classic CLI has shown a streamed answer before a plugin can add to it.
        if shown_in in self._in_classic_cli and (unshown := self._take_notices(shown_in)):
            print(*unshown, sep="\n", file=sys.stderr, flush=True)
        return dict(reply)

    def _take_notices(self, session: str) -> list[str]:
        notices = self._notices.get(session, {})
        unshown = [notice for notice, shown in list(notices.items()) if not shown]
        notices.update(dict.fromkeys(unshown, True))
        return unshown


def _amended(result: Any, note: str) -> str | None:
    if not note:
        return None
    # Hermes goes on to read the exit code from it, so JSON has to stay JSON.
    with contextlib.suppress(ValueError, TypeError):
        return json.dumps({**json.loads(result), "time_machine": note}, ensure_ascii=False)
    return f"{result}\n\n{note}"

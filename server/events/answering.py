"""One request in and one reply out. Whatever goes wrong, the agent gets JSON that lets it go on."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agent_time_machine.resources.escaping import printable
from agent_time_machine.resources.messages import error_text
from agent_time_machine.server.agents import agents, sender
from agent_time_machine.server.agents.base.chat import command_in
from agent_time_machine.server.agents.base.events import Event, EventKind, Notices
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.events import hook_status, protocol
from agent_time_machine.server.events.protocol import Request
from agent_time_machine.server.runtime import log
from agent_time_machine.store.model.errors import NewerFormat, TimeMachineError

if TYPE_CHECKING:
    from agent_time_machine.server.handles import HandlePool

NOTHING = b"{}"
_LONGEST_FAILURE = 600


def answer(pool: HandlePool, raw: bytes) -> bytes:
    from agent_time_machine.server.events.notices import take_notices
    from agent_time_machine.server.events.recording import record

    if _steps_aside(pool, raw):
        return NOTHING
    return _answer(pool.home.path, raw, partial(record, pool), partial(take_notices, pool.home))


def _steps_aside(pool: HandlePool, raw: bytes) -> bool:
    with contextlib.suppress(ValueError, KeyError, OSError):
        if "plugin" in (request := protocol.decode(raw)).fields:
            from agent_time_machine.server.events.plugins import is_set_up

            return is_set_up(pool.home, request)
    return False


def refuse(home: Path, raw: bytes, error: TimeMachineError) -> bytes:
    """The reply where the home or its settings cannot be used at all."""

    def fail(request: Request, event: Event) -> Notices:
        raise error

    return _answer(home, raw, fail, lambda request, event: [])


def _answer(
    home: Path,
    raw: bytes,
    work: Callable[[Request, Event], Notices],
    take_notices: Callable[[Request, Event], list[str]],
) -> bytes:
    try:
        request = protocol.decode(raw)
        agent = agents()[request.agent]
    except (ValueError, KeyError):
        return NOTHING
    event, notices, failure, noted, is_command = None, Notices(), "", True, False
    try:
        payload = Payload.read(request.payload)
        agent = sender(agent, payload)
        request = request._replace(agent=agent.name)
        event = agent.parse(payload, request.fields)
        if event is None:
            return NOTHING
        if agent.chat and (is_command := _is_command(event)):
            kind = EventKind.OTHER if agent.chat.at_any_time else EventKind.COMMAND
            event = event._replace(kind=kind, reaches_model=False)
        notices = work(request, event)
        hook_status.fired(home, request.agent, time.time() - request.since)
    except Exception as error:
        failure = _explain(home, error)
        noted = not isinstance(error, NewerFormat) and hook_status.failed(
            home, request.agent, failure
        )
    if event is None or time.time() >= request.released:
        return NOTHING
    if agent.chat and is_command:
        from agent_time_machine.server.events import chatting

        text = chatting.answer(home, raw, request, event.session)
        return NOTHING if text is None else json.dumps(agent.chat.reply(text)).encode()
    if not noted:  # With nowhere to remember having said it, say it once a turn.
        untold = failure if event.kind is EventKind.PROMPT else ""
    elif event.reaches_person:
        untold = hook_status.take_untold(home, request.agent, event.session, lasting=bool(failure))
    else:
        untold = ""
    start = "tm is not recording." if failure else "tm's hook failed earlier."
    lines = [f"{start} {untold}"] if untold else []
    if event.reaches_person and not failure:
        with contextlib.suppress(TimeMachineError, OSError):  # They wait for the next event.
            lines += take_notices(request, event)
    notices = notices._replace(to_person="\n".join(lines))
    return json.dumps(agent.reply(event, notices)).encode()


def _is_command(event: Event) -> bool:
    """A subagent's prompt is its parent's work, whatever it says."""
    is_prompt = event.kind is EventKind.PROMPT and not event.subagent
    return is_prompt and command_in(event.prompt) is not None


def _explain(home: Path, error: Exception) -> str:
    if isinstance(error, TimeMachineError):
        text = error_text(error)
    elif isinstance(error, OSError):
        text = f"{error.strerror}: {error.filename or home}. See `tm doctor`."
    else:
        log.note("a hook failed", with_traceback=True)
        # Only its kind: its text may quote a command that is not redacted yet.
        text = f"{type(error).__name__}. This is a bug; report it with {home}/run/recorder.log."
    return printable(text.strip())[:_LONGEST_FAILURE]

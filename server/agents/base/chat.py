"""`/tm` in an agent's own chat, where its prompt hook can stop a prompt and show a text instead."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.server.agents.base.payloads import Payload


def blocked(text: str) -> Mapping[str, object]:
    """Claude Code's spelling, which others took over."""
    return {"decision": "block", "reason": text}


def answered(text: str) -> Mapping[str, object]:
    """For a plugin of our own."""
    return {"answer": text}


class Chat(NamedTuple):
    # The hook's reply that shows this text to the person, and keeps the prompt from the model.
    reply: Callable[[str], Mapping[str, object]] = blocked
    # Every line that was typed at the keyboard in this event's session, oldest first, given the
    # agent's own folder. A scheduled or headless prompt reaches the hook just as a typed one does,
    # but only a typed one enters the history behind the Up key. With none, `/tm` never writes.
    typed: Callable[[Path, Payload], list[str]] | None = None
    # A variable that its shell tool sets, and that its hooks do not get.
    shell_mark: str = ""
    # Said after "type `/tm approve`", if there is more to know.
    how_to_type: str = ""
    # It passes a line on even while a call runs, so that a line says nothing of the turn's end.
    at_any_time: bool = False


def command_in(prompt: str) -> str | None:
    """What follows `/tm`, or None for any other prompt. A plugin's command is `/tm:tm`."""
    if "/tm" not in prompt[:80]:
        return None
    found = re.fullmatch(r"(?s)/tm(?::tm)?(?:\s+(.*))?", prompt.strip())
    return (found[1] or "") if found else None


def fence_for(text: str, shortest: int = 1) -> str:
    """The backticks between which Markdown shows this text as it is."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def logged_messages(history: Path, session: str) -> list[str]:
    """A session's lines in the `logs.json` of Gemini CLI, and of the agents that derive from it."""
    try:
        rows = Payload({"rows": json.loads(history.read_bytes())}).parts("rows")
    except (OSError, ValueError):  # It may be half written.
        return []
    return [row.text("message") for row in rows if row.text("sessionId") == session]


def session_rows(history: Path, field: str, session: str) -> Iterator[Payload]:
    """The rows of a JSON Lines file whose `field` names this session."""
    wanted = session.encode(errors="replace")
    with suppress(OSError), history.open("rb") as lines:
        for line in (line for line in lines if wanted in line):
            with suppress(ValueError):  # It may be half written.
                if (row := Payload(json.loads(line))).text(field) == session:
                    yield row

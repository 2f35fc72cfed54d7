"""The parts of `parse` and `reply` that several agents share."""

import os
import re
import zlib
from collections.abc import Mapping

from agent_time_machine.server.agents.base.events import Event, EventKind, Notices, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.store.model.timeline import Effect, Shell, Subagent
from agent_time_machine.store.platform import system

# Claude Code's hook events, which most agents took over.
USUAL_EVENTS = {
    "SessionStart": EventKind.START,
    "UserPromptSubmit": EventKind.PROMPT,
    "PreToolUse": EventKind.BEFORE,
    "PostToolUse": EventKind.AFTER,
    "PostToolUseFailure": EventKind.AFTER,
    # The only event that follows a call which was refused.
    "PostToolBatch": EventKind.SETTLED,
    "Stop": EventKind.STOP,
    "SubagentStart": EventKind.PROMPT,
    "SubagentStop": EventKind.STOP,
    "SessionEnd": EventKind.END,
}
_READING = frozenset(
    {"read", "get", "list", "search", "find", "fetch", "query", "view", "describe", "resolve"}
)
_WRITING = frozenset(
    {"write", "edit", "create", "delete", "remove", "move", "rename", "replace", "insert", "patch"}
)
_PATH_FIELDS = ("path", "file_path", "filePath", "relative_path", "source", "destination")


def usual_events_but(*missing: str) -> dict[str, EventKind]:
    return {name: kind for name, kind in USUAL_EVENTS.items() if name not in missing}


def file_tool(name: str, key: str, *paths: str) -> Tool:
    named = tuple(filter(None, paths))
    # If the agent has renamed the field, the call could have changed anything.
    return Tool(name, key, Effect.FILES if named else Effect.SHELL, named)


def shell_tool(name: str, key: str, command: str, on_windows: Shell = Shell.POWERSHELL) -> Tool:
    """On Windows most agents run PowerShell, even through a tool that they call `Bash`."""
    usual = Shell.SH if system.HAS_SH else on_windows
    shell = Shell.POWERSHELL if name.lower() == "powershell" else usual
    return Tool(name, key, Effect.SHELL, command=command, shell=shell)


def mcp_tool(name: str, key: str, arguments: Payload) -> Tool:
    """Another server's tool is known only by its name. Ours record their own work."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", name[:200])}
    writes = not words.isdisjoint(_WRITING)
    if "time_machine_" in name or (not writes and not words.isdisjoint(_READING)):
        return Tool(name, key)
    named = filter(None, map(arguments.text, _PATH_FIELDS)) if writes else ()
    return Tool(name, key, Effect.SHELL, tuple(named))


def keyed(tool: Tool, *others: str) -> Tool:
    """For an agent that gives its calls no id: the key is what the call names, and the `others`.

    A file's new content is left out, since the person may edit it before approving.
    """
    digest = zlib.crc32(ascii((*others, tool.command, tool.paths)).encode())
    return tool._replace(key=f"{digest:08x}")


def status_in(text: str, pattern: str) -> int | None:
    """The last number that the pattern finds: what a command prints comes before it."""
    found = re.findall(pattern, text, re.MULTILINE)
    return int(found[-1]) if found else None


def under(folder: str, other: str) -> str:
    """The folder that a call names, which may be relative or missing."""
    return os.path.join(folder, other) if other else folder


def base_event(
    payload: Payload, fields: Mapping[str, str], kinds: Mapping[str, EventKind]
) -> Event | None:
    """The fields that most agents took over from Claude Code."""
    name = payload.text("hook_event_name")
    last = name == "SessionEnd"
    kind = EventKind.END if last else kinds.get(name)
    if kind is None:
        return None
    cwd = payload.text("cwd") or fields.get("cwd", "")
    session, prompt = payload.text("session_id"), payload.text("prompt")
    who = subagent(payload.text("agent_id"), payload.text("agent_type"))
    if who is None and name.startswith("Subagent"):
        return None
    event = Event(kind, session, cwd, cwd, prompt=prompt, subagent=who, name=name)
    return event._replace(reaches_person=not last)


def missed(event: Event, kind: EventKind) -> Event:
    """An earlier event of the same session, for `Event.missed`. No reply to it reaches anyone."""
    return Event(kind, event.session, event.root, event.cwd, agent_home=event.agent_home)


def subagent(id: str, name: str = "") -> Subagent | None:
    return Subagent(id, name) if id else None


def with_tool(event: Event, tool: Tool) -> Event:
    return event._replace(tool=tool) if event.kind in (EventKind.BEFORE, EventKind.AFTER) else event


def reply(event: Event, notices: Notices) -> dict[str, object]:
    """Claude Code's spelling, which most agents took over."""
    answer: dict[str, object] = {}
    specific = {"additionalContext": notices.to_model} if notices.to_model else {}
    if notices.refusal:
        specific["permissionDecision"] = "ask" if notices.ask else "deny"
        specific["permissionDecisionReason"] = notices.ask or notices.refusal
    if specific:
        answer["hookSpecificOutput"] = {"hookEventName": event.name, **specific}
    if notices.to_person:
        answer["systemMessage"] = notices.to_person
    return answer


def relayed(notices: Notices) -> str:
    """Where a hook has no way to the person, the model has to pass its message on."""
    for_person = notices.to_person and f"Tell the user: {notices.to_person}"
    return "\n".join(filter(None, (notices.to_model, for_person)))


def plugin_reply(event: Event, notices: Notices) -> dict[str, object]:
    """For a plugin of our own, which passes the text on to the model and the person."""
    return {name: text for name, text in notices._asdict().items() if text}

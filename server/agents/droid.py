"""Factory's Droid. It has no ids for calls, and no hook follows one that failed."""

import os
import re
from collections.abc import Iterator, Mapping

from agent_time_machine.server.agents.base import parsing, transcripts
from agent_time_machine.server.agents.base.agent import SHARED_FOLDER, Agent, Conversation
from agent_time_machine.server.agents.base.chat import Chat
from agent_time_machine.server.agents.base.events import Event, EventKind, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import JsonHooks, McpServer, Scope, Setup
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.shell.patches import envelope_paths

# The variable stands for the user's home, and not for this folder.
_HOME, _VARIABLE = ".factory", "FACTORY_HOME_OVERRIDE"
_EVENTS = parsing.usual_events_but(
    "PostToolUseFailure", "PostToolBatch", "SubagentStart", "SubagentStop"
)
_STATUS = r"^\[Process exited with code (\d{1,9})\]$"
# What it adds to the conversation in the person's name.
_NOT_TYPED = re.compile(r"\s*<system[-_]")


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    """The guard refuses: `droid exec --auto high` would run a call that it wants to ask about."""
    if (event := parsing.base_event(payload, fields, _EVENTS)) is None:
        return None
    moved = fields.get(_VARIABLE, "")
    event = event._replace(
        root=fields.get("FACTORY_PROJECT_DIR") or event.cwd,
        reaches_model=event.kind in (EventKind.START, EventKind.PROMPT, EventKind.AFTER),
        agent_home=moved and os.path.join(moved, _HOME),
    )
    event = event._replace(missed=_missed(event, payload.text("transcript_path")))
    tool = _tool(payload.text("tool_name"), payload.part("tool_input"))
    return parsing.with_tool(event, _ended(tool, payload.text("tool_response")))


def _tool(name: str, arguments: Payload) -> Tool:
    tool = Tool(name, "")
    if name == "Execute":
        tool = parsing.shell_tool(name, "", arguments.text("command"))
        tool = tool._replace(in_background=arguments.flag("fireAndForget"))
    elif name in ("Create", "Edit", "MultiEdit", "ApplyPatch"):
        patched = envelope_paths(arguments.text("input", "patch"))
        tool = parsing.file_tool(name, "", arguments.text("file_path"), *patched)
    elif "___" in name:
        tool = parsing.mcp_tool(name, "", arguments)
    return parsing.keyed(tool, name)


def _ended(tool: Tool, said: str) -> Tool:
    if not tool.command:
        return tool
    return tool._replace(exit_status=parsing.status_in(said, _STATUS), output=said)


def _missed(event: Event, transcript: str) -> tuple[Event, ...]:
    """The calls that failed, and before a call the newest prompt: `droid exec` reports none."""
    told = [*_transcribed(event, transcript)]
    prompts = [one for one in told if one.kind is EventKind.PROMPT]
    failures = [one for one in told if one.kind is not EventKind.PROMPT]
    return (*failures, *prompts[-1:] * (event.kind is EventKind.BEFORE))


def _transcribed(event: Event, transcript: str) -> Iterator[Event]:
    tools = {}
    for row in transcripts.last_rows(transcript, b'"tool_use"', b'"is_error":true', b'"text"'):
        message, time = row.part("message"), transcripts.time_of(row)
        texts = (part.text("text") for part in message.parts("content"))
        typed = "\n".join(text for text in texts if text and not _NOT_TYPED.match(text))
        if typed and message.text("role") == "user" and "visibility" not in message:
            prompt = parsing.missed(event, EventKind.PROMPT)
            yield prompt._replace(turn=row.text("id"), prompt=typed)
        for part in message.parts("content"):
            if part.text("type") == "tool_use":
                tools[part.text("id")] = _tool(part.text("name"), part.part("input"))
            elif part.flag("is_error") and (tool := tools.get(part.text("tool_use_id"))):
                yield _failure(event, _ended(tool, part.text("content")))._replace(time=time)


def _failure(event: Event, tool: Tool) -> Event:
    if tool.exit_status is None and "timed out" not in tool.output:  # It may never have run.
        return parsing.missed(event, EventKind.SETTLED)._replace(settled=(tool.key,))
    return parsing.missed(event, EventKind.AFTER)._replace(tool=tool._replace(in_background=False))


def setup(scope: Scope) -> Setup:
    folder, hook = scope.folder("", _VARIABLE) / _HOME, scope.hook("droid")
    # Either of these hides the hooks in settings.json, so to make one would hide the user's own.
    files = folder / "hooks.json", folder / "hooks" / "hooks.json"
    hooks = [JsonHooks(file, _EVENTS, hook, section=()) for file in files if os.path.exists(file)]
    hooks.append(JsonHooks(folder / "settings.json", _EVENTS, hook))
    server = McpServer(folder / "mcp.json", "mcpServers", scope.server())
    return Setup(folder, [*hooks, server], overriding=files)


def resume(cut: Conversation) -> list[list[str]]:
    return [["droid", "--fork", cut.session, "--cwd", "."]] if cut.is_whole else []


AGENT = Agent(
    "droid",
    home=_HOME,
    programs=("droid",),
    parse=parse,
    reply=parsing.reply,
    setup=setup,
    resume=resume,
    # Its history names no session, so nothing says that a line was typed in this one.
    chat=Chat(lambda text: {"continue": False, "stopReason": text}),
    settings_variables=(_VARIABLE,),
    hook_variables=("FACTORY_PROJECT_DIR", _VARIABLE),
    brain=Profile(
        "droid",
        homes=(_HOME,),
        variable="",
        variable_above=_VARIABLE,
        saved=("AGENTS.md", "skills", "commands", "droids", "output-styles"),
        settings=(
            *("settings.json", "settings.local.json", "config.json", "mcp.json", "hooks.json"),
            "hooks",
        ),
        outside=(SHARED_FOLDER,),
        transcripts=("sessions/*/*.jsonl",),
    ),
)

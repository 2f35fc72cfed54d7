"""Claude Code."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from agent_time_machine.resources.guard import IF_NOT_ALLOWED
from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.agent import Agent, Conversation
from agent_time_machine.server.agents.base.chat import Chat, session_rows
from agent_time_machine.server.agents.base.events import Event, EventKind, Notices, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import (
    JsonHooks,
    McpServer,
    PluginFile,
    Scope,
    Setup,
)
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.timeline import Shell
from agent_time_machine.store.platform.installed_commands import as_one_command

_HOME, _VARIABLE = ".claude", "CLAUDE_CONFIG_DIR"
_EVENTS = parsing.USUAL_EVENTS
# It refuses a slash command that it does not know, before any hook runs. The model gets this text
# only if the hook has not answered. Without `name`, a plugin's copy would be only `/tm:tm`.
_COMMAND = """\
---
name: tm
description: See or take back what agents did to your files (agent-time-machine)
argument-hint: "[diff | undo | redo | restore | approve | help]"
disable-model-invocation: true
---
tm's hook should have answered this command, and did not. Run nothing. Tell the user so, and that
`tm status` in a terminal says why.
"""


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    if (event := parsing.base_event(payload, fields, _EVENTS)) is None:
        return None
    unseen = event.kind in (EventKind.STOP, EventKind.END, EventKind.SETTLED)
    event = event._replace(
        root=fields.get("CLAUDE_PROJECT_DIR") or event.cwd,
        turn=payload.text("prompt_id"),
        settled=tuple(call.text("tool_use_id") for call in payload.parts("tool_calls")),
        reaches_model=not unseen,
        # With nobody there, as under `-p`, it turns a question into a refusal by itself.
        can_ask=True,
        agent_home=fields.get(_VARIABLE, ""),
    )
    if event.prompt.startswith("<task-notification>"):
        ended = (
            re.findall(r"<tool-use-id>([^<]{1,200})<", event.prompt)
            if "<status>" in event.prompt
            else []
        )
        kind = EventKind.JOBS_ENDED if ended else EventKind.OTHER
        return event._replace(kind=kind, settled=tuple(ended))
    tool = _tool(payload, failed=event.name == "PostToolUseFailure")
    milliseconds = payload.number("duration_ms")
    seconds = None if milliseconds is None else milliseconds / 1000
    return parsing.with_tool(event, tool._replace(seconds=seconds))


def reply(event: Event, notices: Notices) -> dict[str, object]:
    if notices.ask:
        notices = notices._replace(to_model=f"{notices.to_model}\n{IF_NOT_ALLOWED}".lstrip())
    return parsing.reply(event, notices)


def _tool(payload: Payload, *, failed: bool) -> Tool:
    name, key = payload.text("tool_name"), payload.text("tool_use_id")
    arguments, response = payload.part("tool_input"), payload.part("tool_response")
    if name in ("Bash", "PowerShell", "Monitor"):
        tool = parsing.shell_tool(name, key, arguments.text("command"), Shell.SH)
        if failed:
            error = payload.text("error")
            status = parsing.status_in(error, r"\AExit code (\d{1,9})")
            output = error if status is None else error.partition("\n")[2]
            return tool._replace(exit_status=status, output=output)
        running = "backgroundTaskId" in response or arguments.flag("run_in_background")
        running |= name == "Monitor"
        unknown = running or response.flag("interrupted")
        output = "\n".join(filter(None, map(response.text, ("stdout", "stderr"))))
        return tool._replace(
            exit_status=None if unknown else 0, output=output, in_background=running
        )
    if name in ("Write", "Edit", "MultiEdit", "NotebookEdit"):
        return parsing.file_tool(name, key, arguments.text("file_path", "notebook_path"))
    return parsing.mcp_tool(name, key, arguments) if name.startswith("mcp__") else Tool(name, key)


def setup(scope: Scope) -> Setup:
    folder = scope.folder(_HOME, _VARIABLE)
    servers = scope.folder("", _VARIABLE) / (".mcp.json" if scope.project else ".claude.json")
    # Cursor runs it too, and may pass the event as a here-document.
    line = as_one_command(scope.hook_command("claude-code"))
    hook = scope.hook("claude-code") | {"command": line}
    hooks = JsonHooks(folder / "settings.json", _EVENTS, hook)
    steps = (
        ["Trust this folder and its `tm` server when Claude Code asks."] if scope.project else []
    )
    command = PluginFile(folder / "commands" / "tm.md", _COMMAND, "/tm")
    return Setup(folder, [hooks, McpServer(servers, "mcpServers", scope.server()), command], steps)


def _typed(home: Path, payload: Payload) -> list[str]:
    """It keeps no history for a session that another one's shell has started."""
    rows = session_rows(home / "history.jsonl", "sessionId", payload.text("session_id"))
    return [row.text("display") for row in rows]


def resume(cut: Conversation) -> list[list[str]]:
    """It is told the last message to keep. In its transcript, a prompt names the one before it.

    It heeds that only under `-p`. So one run makes the new session, with a command that asks no
    model, and a second one opens it.
    """
    from uuid import uuid4

    if not re.fullmatch(r"\w[\w-]*", cut.session):
        return []
    for transcript in cut.home.glob(f"projects/*/{cut.session}.jsonl"):
        prompts = dict[str, str]()
        for prompt, parent in _prompt_rows(transcript):
            prompts.setdefault(prompt, parent)
        if cut.turn in prompts:
            dropped = [*prompts.values()][[*prompts].index(cut.turn) + cut.with_turn :]
            whole = ["claude", "--resume", cut.session, "--fork-session"]
            if not (dropped and dropped[0]):
                return [["claude"] if dropped else whole]
            new = str(uuid4())
            cutting = ["--resume-session-at", dropped[0], "--session-id", new, "-p", "/cost"]
            return [[*whole, *cutting], ["claude", "--resume", new]]
    return []


def _prompt_rows(transcript: Path) -> Iterator[tuple[str, str]]:
    """For each message that belongs to a prompt: that prompt's id, and the message before it."""
    with suppress(OSError), transcript.open("rb") as lines:
        for line in (line for line in lines if b'"promptId"' in line):
            with suppress(ValueError, KeyError, TypeError):  # It may be half written.
                row = json.loads(line)
                yield str(row["promptId"]), str(row["parentUuid"] or "")


AGENT = Agent(
    "claude-code",
    home=_HOME,
    programs=("claude",),
    parse=parse,
    reply=reply,
    setup=setup,
    resume=resume,
    chat=Chat(typed=_typed),
    settings_variables=(_VARIABLE,),
    hook_variables=("CLAUDE_PROJECT_DIR", _VARIABLE),
    shell_session_variable="CLAUDE_CODE_SESSION_ID",
    server_session_variable="CLAUDE_CODE_SESSION_ID",
    brain=Profile(
        "claude-code",
        homes=(_HOME,),
        variable=_VARIABLE,
        saved=(
            *("CLAUDE.md", "projects/*/memory", "agent-memory", "rules", "skills", "commands"),
            *("agents", "output-styles", "hooks"),
        ),
        settings=(
            *("settings.json", "settings.local.json", "keybindings.json"),
            *("plugins/installed_plugins.json", "plugins/known_marketplaces.json"),
        ),
        mixed=".claude.json",
        mixed_keys=("mcpServers", "projects/*/mcpServers"),
        restless=(
            ("plugins/known_marketplaces.json", ("lastUpdated",)),
            (
                "plugins/installed_plugins.json",
                ("installedAt", "lastUpdated", "version", "installPath", "gitCommitSha"),
            ),
        ),
        plugins=("plugins/installed_plugins.json", "claude plugin marketplace update"),
        projects="projects",
        longest_project=200,
        memories=("projects/*/memory/MEMORY.md", "agent-memory/*/MEMORY.md"),
        transcripts=("projects/*/*.jsonl", "projects/*/*/subagents", "projects/*/*/tool-results"),
        pid_files=("sessions/*.json",),
    ),
)

"""GitHub Copilot: its CLI, and its agent in VS Code, which reads the same hooks.

The CLI tells hooks Claude Code's names for its tools, and no ids. VS Code has tools of its own.
"""

import os
from collections.abc import Iterator, Mapping

from agent_time_machine.resources.guard import IF_NOT_ALLOWED
from agent_time_machine.server.agents.base import parsing, transcripts
from agent_time_machine.server.agents.base.agent import SHARED_FOLDER, Agent
from agent_time_machine.server.agents.base.chat import Chat, blocked, fence_for
from agent_time_machine.server.agents.base.events import Event, EventKind, Notices, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import JsonHooks, McpServer, Scope, Setup
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.timeline import Effect
from agent_time_machine.store.shell.patches import envelope_paths

_HOME, _VARIABLE = ".copilot", "COPILOT_HOME"
# Only the CLI sets it, and only for hooks.
_PROJECT = "COPILOT_PROJECT_DIR"
_EVENTS = parsing.usual_events_but("PostToolBatch")
# As the CLI's hooks name them, as its transcript does, and as VS Code does.
_SHELLS = ("Bash", "bash", "powershell", "run_in_terminal")
_EDITORS = (
    *("Write", "Edit", "create", "edit", "str_replace_editor", "apply_patch", "editFiles"),
    *("create_file", "create_directory", "insert_edit_into_file", "edit_notebook_file"),
    *("replace_string_in_file", "multi_replace_string_in_file"),
)
_RUNNERS = ("write_bash", "send_to_terminal", "run_task", "create_and_run_task", "runTests")
_OLDER_SPELLINGS = {"hookEventName": "hook_event_name", "sessionId": "session_id"}


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    payload = Payload({_OLDER_SPELLINGS.get(k, k): v for k, v in payload.fields.items()})
    event = parsing.base_event(payload, fields, _EVENTS)
    if event is None or event.prompt.startswith("<system_notification>"):
        return None
    in_cli, who = _PROJECT in fields, payload.text("agent_id")
    # VS Code drops what the prompt's hook says.
    delivered = event.kind in (EventKind.START, EventKind.AFTER) or (
        in_cli and event.kind is EventKind.PROMPT
    )
    event = event._replace(
        # In the CLI, a subagent is a session of its own.
        session=payload.text("parent_agent_id") if who == event.session else event.session,
        root=fields.get(_PROJECT) or event.cwd,
        reaches_model=delivered,
        reaches_person=delivered and not who,
        # With nobody there, as under `-p`, it turns a question into a refusal by itself.
        can_ask=True,
        agent_home=fields.get(_VARIABLE, ""),
    )
    if in_cli and event.kind in (EventKind.BEFORE, EventKind.STOP):
        event = event._replace(missed=tuple(_refused(event)))
    tool = _tool(payload.text("tool_name"), payload, "tool_input", who)
    tool = _ended(tool, payload) if tool.command else tool
    return parsing.with_tool(event, tool._replace(key=payload.text("tool_use_id") or tool.key))


def reply(event: Event, notices: Notices) -> dict[str, object]:
    """After a call, the CLI reads only the outer `additionalContext`, and VS Code the inner."""
    text = IF_NOT_ALLOWED if notices.ask else parsing.relayed(notices)
    outer = {"additionalContext": text} if text and not notices.ask else {}
    return parsing.reply(event, notices._replace(to_model=text, to_person="")) | outer


def _tool(name: str, call: Payload, field: str, who: str) -> Tool:
    arguments = call.part(field)
    if name in _SHELLS:
        return parsing.keyed(parsing.shell_tool(name, "", arguments.text("command")), who)
    if name in _EDITORS and arguments.text("command") != "view":
        edits = (arguments, *arguments.parts("replacements"))
        paths = [one.text("path", "filePath", "dirPath") for one in edits]
        paths += envelope_paths(arguments.text("input", "patch") or call.text(field))
        return parsing.keyed(parsing.file_tool(name, "", *paths, *arguments.texts("files")), who)
    # The CLI calls an MCP server's tool SERVER-TOOL.
    if "-" in name or name.startswith("mcp_"):
        return parsing.keyed(parsing.mcp_tool(name, "", arguments), who, name)
    return parsing.keyed(Tool(name, "", Effect.SHELL if name in _RUNNERS else None), who, name)


def _ended(tool: Tool, payload: Payload) -> Tool:
    """A command that failed is a "success" too. Its status is in the last line of the text."""
    said = payload.part("tool_result").text("text_result_for_llm")
    output, _, last = said.rstrip().rpartition("\n")
    status = parsing.status_in(last, r"^<.* with exit code (\d{1,9})>$")
    if status is not None:
        return tool._replace(exit_status=status, output=output)
    # The CLI leaves a slow command running, and says so in that line.
    arguments = payload.part("tool_input")
    running = bool(said) or arguments.flag("isBackground") or arguments.text("mode") == "async"
    output = said or payload.text("tool_response", "error")
    return tool._replace(output=output, in_background=running)


def _refused(event: Event) -> Iterator[Event]:
    """No hook follows a call that the person or a rule has refused."""
    home = event.agent_home or os.path.expanduser(f"~/{_HOME}")
    transcript = os.path.join(home, "session-state", event.session, "events.jsonl")
    keys = {}
    for row in transcripts.last_rows(transcript, b'"tool.execution_start"', b'"success":false'):
        call = row.part("data")
        if row.text("type") == "tool.execution_start":
            tool = _tool(call.text("toolName"), call, "arguments", row.text("agentId"))
            keys[call.text("toolCallId")] = tool.key
        elif call.part("error").text("code") in ("denied", "rejected"):
            settled, time = (keys.get(call.text("toolCallId"), ""),), transcripts.time_of(row)
            yield parsing.missed(event, EventKind.SETTLED)._replace(settled=settled, time=time)


def _is_not_claude_codes(payload: Payload) -> bool:
    """The environment cannot tell, since either agent may run in the other's shell."""
    theirs = ("permission_mode", "prompt_id", "cursor_version")
    return "timestamp" in payload and not any(name in payload for name in theirs)


def setup(scope: Scope) -> Setup:
    folder = scope.project / ".github" if scope.project else scope.folder(_HOME, _VARIABLE)
    file, hook = folder / "hooks" / "tm.json", scope.hook("copilot")
    hooks = JsonHooks(file, _EVENTS, hook, grouped=False, required={"version": 1})
    servers = folder / ("mcp.json" if scope.project else "mcp-config.json")
    entries = hooks, McpServer(servers, "mcpServers", scope.server())
    if scope.project:  # Most projects with a .github do not use Copilot.
        return Setup(folder / "copilot", entries, ["Trust this folder when Copilot asks."])
    return Setup(folder, entries)


def _shown(text: str) -> Mapping[str, object]:
    """It reads the reason as Markdown."""
    return blocked(f"\n{fence_for(text, 3)}\n{text}\n{fence_for(text, 3)}")


AGENT = Agent(
    "copilot",
    home=_HOME,
    programs=("copilot",),
    parse=parse,
    reply=reply,
    setup=setup,
    # Its history names no session, so nothing says that a line was typed in this one.
    chat=Chat(_shown),
    settings_variables=(_VARIABLE,),
    hook_variables=(_PROJECT, _VARIABLE),
    guest_of={"claude-code": _is_not_claude_codes},
    shell_session_variable="COPILOT_AGENT_SESSION_ID",
    brain=Profile(
        "copilot",
        homes=(_HOME,),
        variable=_VARIABLE,
        saved=("copilot-instructions.md", "instructions", "skills", "agents"),
        settings=(
            *("settings.json", "mcp-config.json", "lsp-config.json", "providers.json"),
            *("permissions-config.json", "hooks", "extensions"),
        ),
        outside=(SHARED_FOLDER,),
        transcripts=("session-state/*/events.jsonl", "session-state/*/workspace.yaml"),
        held=("session-store.db",),
    ),
)

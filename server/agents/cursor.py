"""Cursor, as its documentation describes it."""

from collections.abc import Mapping

from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.agent import SHARED_FOLDER, Agent
from agent_time_machine.server.agents.base.chat import Chat
from agent_time_machine.server.agents.base.events import Event, EventKind, Notices, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import (
    TIMEOUT_SECONDS,
    JsonHooks,
    McpServer,
    Scope,
    Setup,
)
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.platform.installed_commands import as_one_command

_HOME = ".cursor"
_EVENTS = {
    "sessionStart": EventKind.START,
    "beforeSubmitPrompt": EventKind.PROMPT,
    "preToolUse": EventKind.BEFORE,
    "postToolUse": EventKind.AFTER,
    "postToolUseFailure": EventKind.AFTER,
    "stop": EventKind.STOP,
    "sessionEnd": EventKind.END,
}


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    name = payload.text("hook_event_name")
    kind = _EVENTS.get(name)
    # A user's hooks run in ~/.cursor, so the hook's own folder says nothing.
    roots = [*payload.texts("workspace_roots"), fields.get("CURSOR_PROJECT_DIR", "")]
    root = roots[0] or payload.text("cwd")
    if kind is None or not root:
        return None
    folder = payload.part("tool_input").text("working_directory", "cwd")
    delivered = name in ("sessionStart", "postToolUse")
    # A subagent's calls may name it only by the call that started it.
    who = payload.text("subagent_id", "parent_tool_call_id")
    event = Event(
        kind,
        payload.text("parent_conversation_id", "conversation_id", "session_id"),
        root=root,
        cwd=parsing.under(payload.text("cwd") or root, folder),
        turn=payload.text("generation_id"),
        prompt=payload.text("prompt"),
        subagent=parsing.subagent(who, payload.text("subagent_type")),
        name=name,
        reaches_model=delivered,
        reaches_person=delivered,
    )
    return parsing.with_tool(event, _tool(payload))


def reply(event: Event, notices: Notices) -> dict[str, object]:
    if notices.refusal:  # It does not enforce an "ask" from `preToolUse`.
        said = dict.fromkeys(("user_message", "agent_message"), notices.refusal)
        return {"permission": "deny", **said}
    text = parsing.relayed(notices)  # It shows a hook's message only when the hook blocks.
    return {"additional_context": text} if text else {}


def _tool(payload: Payload) -> Tool:
    name, key = payload.text("tool_name"), payload.text("tool_use_id")
    arguments, result = payload.part("tool_input"), payload.part("tool_output")
    if name == "Shell":
        error = payload.text("error_message")
        status = result.number("exitCode", "exit_code")
        if status is None:
            status = parsing.status_in(error, r"(?i)exit code:? (\d{1,9})")
        output = "\n".join(filter(None, map(result.text, ("output", "stdout", "stderr"))))
        tool = parsing.shell_tool(name, key, arguments.text("command"))
        return tool._replace(exit_status=status, output=output or error)
    if name in ("Write", "Edit", "StrReplace", "Delete", "EditNotebook"):
        path = arguments.text("file_path", "path", "target_file", "target_notebook")
        return parsing.file_tool(name, key, path)
    return parsing.mcp_tool(name, key, arguments) if name.startswith("MCP:") else Tool(name, key)


def setup(scope: Scope) -> Setup:
    folder = scope.folder(_HOME)
    # It may pass the event as a here-document.
    hook = {"command": as_one_command(scope.hook_command("cursor")), "timeout": TIMEOUT_SECONDS}
    hooks = JsonHooks(folder / "hooks.json", _EVENTS, hook, grouped=False, required={"version": 1})
    # Cursor may start a server in the user's home.
    server = {"type": "stdio", **scope.server("-C", "${workspaceFolder}")}
    steps = ["Trust this workspace in Cursor."] if scope.project else []
    steps.append("Cursor's hooks follow its docs and are untested: check `tm` after an edit.")
    return Setup(folder, [hooks, McpServer(folder / "mcp.json", "mcpServers", server)], steps)


AGENT = Agent(
    "cursor",
    home=_HOME,
    programs=("cursor", "cursor-agent"),
    parse=parse,
    reply=reply,
    setup=setup,
    chat=Chat(lambda text: {"continue": False, "user_message": text}),
    hook_variables=("CURSOR_PROJECT_DIR",),
    guest_of={"claude-code": lambda payload: "cursor_version" in payload},
    brain=Profile(
        "cursor",
        homes=(_HOME,),
        variable="",
        saved=("rules", "skills", "commands", "agents"),
        settings=(
            *("cli-config.json", "mcp.json", "hooks.json", "sandbox.json", "hooks"),
            "plugins/local",
        ),
        # The editor's own settings and keybindings, on each system.
        outside=(
            *(SHARED_FOLDER, ".config/cursor", ".config/Cursor/User"),
            *("Library/Application Support/Cursor/User", "AppData/Roaming/Cursor/User"),
        ),
    ),
)

"""Cline's CLI. A hook is a script named after its event, and none of them is told the prompt.

Its plugins are told, but get only three seconds to save what a call is about to delete. So ours
only takes `/tm`.
"""

import os
import re
import shlex
from collections.abc import Iterator, Mapping

from agent_time_machine.server.agents.base import parsing, transcripts
from agent_time_machine.server.agents.base.agent import SHARED_FOLDER, Agent
from agent_time_machine.server.agents.base.chat import Chat, answered
from agent_time_machine.server.agents.base.events import Event, EventKind, Notices, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import MARK, McpServer, PluginFile, Scope, Setup
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.platform.installed_commands import SCRIPT_SUFFIX
from agent_time_machine.store.shell.patches import envelope_paths

_HOME, _VARIABLE, _DATA = ".cline", "CLINE_DIR", "CLINE_DATA_DIR"
# By the name in the payload: the script's name, and the kind.
_EVENTS = {
    "tool_call": ("PreToolUse", EventKind.BEFORE),
    "tool_result": ("PostToolUse", EventKind.AFTER),
    "agent_end": ("TaskComplete", EventKind.STOP),
    "agent_abort": ("TaskCancel", EventKind.STOP),
    "agent_error": ("TaskError", EventKind.STOP),
    "session_shutdown": ("SessionShutdown", EventKind.END),
}
# It runs every script of one name, so a rare suffix leaves the usual ones to the user's own hooks.
_SUFFIX = ".bash" if SCRIPT_SUFFIX == ".sh" else ".ps1"
# A hook's own way to refuse ends the whole task, and shows no reason. No tool accepts this input.
_REFUSED = {"refused_by_tm": True}
_PLUGIN = """\
export default {
  name: "agent-time-machine",
  manifest: { capabilities: ["commands"] },
  setup(api, { session, workspaceInfo, cwd }) {
    const where = { session: session?.sessionId, root: workspaceInfo?.rootPath ?? cwd };
    const handler = (words) => answerTo({ ...where, line: `/tm ${words}` });
    api.registerCommand({ name: "tm", description: ABOUT_TM, handler });
  },
};
"""


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    if line := payload.text("line"):  # From our plugin.
        root = payload.text("root")
        return Event(EventKind.PROMPT, payload.text("session"), root, root, prompt=line)
    name = payload.text("hookName")
    call = payload.part(name)
    if name not in _EVENTS or call.fields.get("input") == _REFUSED:
        return None
    root = next(iter(payload.texts("workspaceRoots")), "")
    who = parsing.subagent(payload.text("parent_agent_id") and payload.text("agent_id"))
    # It waits for the reply only around a call.
    event = Event(
        _EVENTS[name][1],
        payload.part("sessionContext").text("rootSessionId") or payload.text("taskId"),
        root=root,
        cwd=root,
        subagent=who,
        name=name,
        reaches_model=name.startswith("tool_"),
        reaches_person=name.startswith("tool_") and not who,
        agent_home=fields.get(_VARIABLE, ""),
    )
    if event.kind is EventKind.BEFORE and not who:
        event = event._replace(missed=tuple(_last_prompt(event, fields)))
    return parsing.with_tool(event, _tool(call, f"{payload.text('agent_id')} {call.text('id')}"))


def reply(event: Event, notices: Notices) -> dict[str, object]:
    text = "\n".join(filter(None, (parsing.relayed(notices), notices.refusal)))
    answer: dict[str, object] = {"context": text} if text else {}
    return answer | {"overrideInput": _REFUSED} if notices.refusal else answer


def _tool(call: Payload, key: str) -> Tool:
    name, arguments = call.text("name"), call.part("input")
    if name == "run_commands":
        commands = [*filter(None, map(_command, _listed(call.fields.get("input"))))]
        # Each has a shell of its own, so a `cd` in one does not move the next.
        line = "\n".join(f"({one}\n)" if len(commands) > 1 else one for one in commands)
        results = call.parts("output")
        failed = next((one for one in results if not one.flag("success")), None)
        status = 0 if results else None
        if failed is not None:
            status = parsing.status_in(failed.text("error"), r"exited with code (\d{1,9})")
        output = "\n".join(one.text("result", "error") for one in results)
        return parsing.shell_tool(name, key, line)._replace(exit_status=status, output=output)
    if name == "editor":
        return parsing.file_tool(name, key, arguments.text("path"))
    if name == "apply_patch":
        patch = arguments.text("input") or call.text("input")
        return parsing.file_tool(name, key, *envelope_paths(patch))
    return parsing.mcp_tool(name, key, arguments) if "__" in name else Tool(name, key)


def _listed(given: object) -> list[object]:
    """It also takes a bare list of commands, or a single one."""
    given = Payload(given).fields.get("commands", given)
    return given if isinstance(given, list) else [given]


def _command(given: object) -> str:
    """A line, or a program with its arguments."""
    command = Payload(given if isinstance(given, dict) else {"command": given})
    program, words = command.text("command", "cmd"), command.texts("args")
    return shlex.join([program, *words]) if words else program


def _last_prompt(event: Event, fields: Mapping[str, str]) -> Iterator[Event]:
    home = event.agent_home or os.path.expanduser(f"~/{_HOME}")
    folder = os.path.join(fields.get(_DATA) or os.path.join(home, "data"), "sessions")
    transcript = os.path.join(folder, event.session, f"{event.session}.messages.json")
    for message in reversed(transcripts.document(transcript).parts("messages")):
        texts = (part.text("text") for part in message.parts("content"))
        typed = re.match(r"(?s)<user_(?:input|command)[^>]*>(.*)</user_", "\n".join(texts))
        if typed and message.text("role") == "user" and message.text("id"):
            prompt = parsing.missed(event, EventKind.PROMPT)
            yield prompt._replace(turn=message.text("id"), prompt=typed[1])
            return


def setup(scope: Scope) -> Setup:
    folder = scope.folder(_HOME, _VARIABLE)
    text = f"# Written by `tm setup` ({MARK}).\n{scope.hook_command('cline')}\n"
    hooks = [PluginFile(folder / "hooks" / (name + _SUFFIX), text) for name, _ in _EVENTS.values()]
    plugin = scope.javascript_plugin("cline", folder / "plugins" / "tm.js", _PLUGIN)
    files = [*hooks, plugin._replace(what="/tm")]
    if scope.project:  # A project has no MCP servers of its own.
        return Setup(folder, files)
    data = scope.folder("", _DATA) if scope.environment.get(_DATA) else folder / "data"
    servers = data / "settings" / "cline_mcp_settings.json"
    # By default it gives up on a server that takes 10 seconds to start, as on a busy machine.
    server = McpServer(servers, "mcpServers", {**scope.server(), "timeout": 120})
    return Setup(folder, [*files, server])


AGENT = Agent(
    "cline",
    home=_HOME,
    programs=("cline",),
    parse=parse,
    reply=reply,
    setup=setup,
    # Its history names no session, so nothing says that a line was typed in this one.
    chat=Chat(answered, at_any_time=True),
    settings_variables=(_VARIABLE, _DATA),
    hook_variables=(_VARIABLE, _DATA),
    brain=Profile(
        "cline",
        homes=(_HOME,),
        variable=_VARIABLE,
        saved=("rules", "skills", "workflows", "agents"),
        settings=(
            *("data/settings/global-settings.json", "data/settings/cline_mcp_settings.json"),
            *("data/settings/models.json", "hooks", "plugins"),
        ),
        outside=(SHARED_FOLDER, "Documents/Cline", "Cline/Rules"),
        held=("data/db/*.db",),
    ),
)

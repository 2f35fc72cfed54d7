"""pi. It has no hooks but its extensions', so ours passes each event on as it is."""

from collections.abc import Mapping

from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.agent import SHARED_FOLDER, Agent, Conversation
from agent_time_machine.server.agents.base.chat import Chat, answered, command_in
from agent_time_machine.server.agents.base.events import Event, EventKind, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import McpServer, Scope, Setup
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.timeline import Shell

_HOME, _VARIABLE = ".pi/agent", "PI_CODING_AGENT_DIR"
_EVENTS = {
    "before_agent_start": EventKind.PROMPT,
    # A prompt that was typed while the agent worked.
    "message_start": EventKind.PROMPT,
    # Sent only for what may be a `/tm` line.
    "input": EventKind.PROMPT,
    "tool_call": EventKind.BEFORE,
    "tool_result": EventKind.AFTER,
    # Sent only for a call that was blocked, and so had no result.
    "tool_execution_end": EventKind.SETTLED,
    "agent_settled": EventKind.STOP,
    "session_shutdown": EventKind.END,
}
_EXTENSION = """\
export default function (pi) {
  const unanswered = new Set();
  let promptIsKnown = false;
  // What was typed, with only the /tm lines spelt out. The first entry tells this run from others.
  const typed = [`/tm started ${Date.now()}`];

  async function tell(event, context) {
    const { cwd, hasUI, sessionManager, ui } = context;
    const reply = await send({ event, cwd, hasUI, session: sessionManager.getSessionId() });
    if (reply.to_person) ui.notify(reply.to_person, "warning");
    return reply;
  }
  const on = (name, handler) => pi.on(name, guarded(handler));

  on("input", async ({ type, text, source }, context) => {
    const isOurs = text.trimStart().startsWith("/tm");
    if (source === "interactive" && context.mode === "tui") typed.push(isOurs ? text : "-");
    const { answer } = isOurs ? await tell({ type, prompt: text, typed }, context) : {};
    if (!answer) return;
    context.hasUI ? context.ui.notify(answer, "info") : console.log(answer);
    return { action: "handled" };
  });
  on("before_agent_start", async ({ type, prompt }, context) => {
    promptIsKnown = true;
    const { to_model } = await tell({ type, prompt }, context);
    if (to_model) return { message: { customType: "tm", content: to_model, display: false } };
  });
  on("message_start", async ({ type, message }, context) => {
    if (message.role !== "user") return;
    const parts = [message.content].flat().map((part) => part.text ?? part);
    const prompt = parts.filter((part) => typeof part === "string").join("\\n");
    if (!promptIsKnown) await tell({ type, prompt }, context);
    promptIsKnown = false;
  });
  on("tool_call", async (event, context) => {
    unanswered.add(event.toolCallId);
    const { ask, refusal } = await tell(event, context);
    const allowed = !refusal || (ask && (await context.ui.confirm("Run this?", ask)));
    if (!allowed) return { block: true, reason: refusal };
  });
  on("tool_result", async (event, context) => {
    unanswered.delete(event.toolCallId);
    const { content, structuredContent } = event;
    const { to_model: text } = await tell({ ...event, details: undefined }, context);
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });
  on("tool_execution_end", async ({ type, toolCallId }, context) => {
    if (unanswered.delete(toolCallId)) await tell({ type, toolCallId }, context);
  });
  for (const name of ["agent_settled", "session_shutdown"]) {
    on(name, async ({ type }, context) => void (await tell({ type }, context)));
  }
}
"""


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    call, folder = payload.part("event"), payload.text("cwd")
    if (name := call.text("type")) not in _EVENTS:
        return None
    if name == "input" and command_in(call.text("prompt")) is None:
        return None
    # The result of a call inside a `codemode` script goes to that script.
    amendable = name == "tool_result" and "parentToolCallId" not in call
    event = Event(
        _EVENTS[name],
        payload.text("session"),
        root=folder,
        cwd=folder,
        prompt=call.text("prompt"),
        settled=(call.text("toolCallId"),),
        name=name,
        reaches_model=amendable or name == "before_agent_start",
        reaches_person=payload.flag("hasUI") and name != "session_shutdown",
        can_ask=payload.flag("hasUI"),
        agent_home=fields.get(_VARIABLE, ""),
    )
    return parsing.with_tool(event, _tool(call))


def _tool(call: Payload) -> Tool:
    name, key, arguments = call.text("toolName"), call.text("toolCallId"), call.part("input")
    if name in ("bash", "powershell"):
        return parsing.shell_tool(name, key, arguments.text("command"), Shell.SH)._replace(
            exit_status=call.part("structuredContent").number("exit_code"),
            output="\n".join(part.text("text") for part in call.parts("content")),
        )
    if name in ("write", "edit"):  # It drops the @ with which a prompt names a file.
        return parsing.file_tool(name, key, arguments.text("path").removeprefix("@"))
    # An extension's tool is judged as a server's is, if it names a path.
    foreign = name.startswith("mcp__") or ("path" in arguments and name not in ("grep", "ls"))
    return parsing.mcp_tool(name, key, arguments) if foreign else Tool(name, key)


def setup(scope: Scope) -> Setup:
    folder = scope.project / ".pi" if scope.project else scope.folder(_HOME, _VARIABLE)
    extension = scope.javascript_plugin("pi", folder / "extensions" / "tm.js", _EXTENSION)
    # By default a server's tools can be called only from scripts, and the model is not shown them.
    server = McpServer(folder / "mcp.json", "mcpServers", {**scope.server(), "exposure": "direct"})
    steps = ["Trust this project when pi asks."] if scope.project else []
    return Setup(folder, [extension, server], steps)


def resume(cut: Conversation) -> list[list[str]]:
    return [["pi", "--fork", cut.session]] if cut.is_whole else []


AGENT = Agent(
    "pi",
    home=_HOME,
    programs=("pi",),
    parse=parse,
    reply=parsing.plugin_reply,
    setup=setup,
    resume=resume,
    chat=Chat(
        reply=answered,
        typed=lambda home, payload: payload.part("event").texts("typed"),
        shell_mark="PI_SESSION_ID",
        at_any_time=True,
    ),
    settings_variables=(_VARIABLE,),
    hook_variables=(_VARIABLE,),
    shell_session_variable="PI_SESSION_ID",
    brain=Profile(
        "pi",
        homes=(_HOME,),
        variable=_VARIABLE,
        saved=(
            *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "SYSTEM.md", "APPEND_SYSTEM.md"),
            *("skills", "prompts", "themes"),
        ),
        settings=("settings.json", "keybindings.json", "models.json", "mcp.json", "extensions"),
        outside=(SHARED_FOLDER,),
        transcripts=("sessions",),
    ),
)

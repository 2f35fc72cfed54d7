"""Fuzzes all that reads a hook's input: the request, each adapter, routing and redaction.

pip install atheris && python fuzz/hook_input.py -max_total_time=60
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["agent_time_machine"]):
    from agent_time_machine.server.agents import agents, brain_profiles
    from agent_time_machine.server.agents.base.events import Notices
    from agent_time_machine.server.agents.base.payloads import Payload
    from agent_time_machine.server.events import describing, protocol
    from agent_time_machine.server.events.routing import Router
    from agent_time_machine.store.home.home import Home
    from agent_time_machine.store.model.errors import BadInput
    from agent_time_machine.store.records import call_record

    AGENTS = sorted(agents())

EVENTS = """
    UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure PostToolBatch BeforeTool AfterTool
    BeforeAgent preToolUse postToolUse chat.message tool.execute.before tool.execute.after event
    message.part.updated prompt execute.before execute.after tool_call tool_result
"""
TOOLS = """
    Bash Write apply_patch run_shell_command replace Shell bash edit patch mcp__fs__write_file
    Execute run_commands editor
"""
FIELDS = """
    session_id conversation_id cwd prompt tool_use_id tool_response tool_output tool_calls error
    workspace_roots command file_path filePath path patchText dir_path workdir stdout llmContent
    exitCode output result metadata exit properties part state status parts text args directory
    commands transcript_path tool_result text_result_for_llm timestamp agent_id replacements content
"""
TEXTS = ["", "rm ", "*** Add File: ", "Exit code 3\n", "TOKEN=", "error", "{", "~/", "\ud800", "\0"]


def value(source, depth):
    kind = source.ConsumeIntInRange(0, 9 if depth else 6)
    if kind < 5:
        return source.PickValueInList(TEXTS) + source.ConsumeUnicode(kind * kind * 2).lstrip("/.")
    if kind < 7:
        return source.PickValueInList([None, True, 3, -1, 1.5, 10**30])
    return [value(source, depth - 1)] if kind == 7 else fields(source, depth - 1)


def fields(source, depth):
    count = source.ConsumeIntInRange(0, 4)
    return {source.PickValueInList(FIELDS.split()): value(source, depth) for _ in range(count)}


def payload(source):
    """An event that every adapter might take for its own, with anything in its fields."""
    event, tool = source.PickValueInList(EVENTS.split()), source.PickValueInList(TOOLS.split())
    arguments = fields(source, 1)
    call = {"tool": tool, "type": event, "args": arguments, "input": arguments} | fields(source, 2)
    known = {"hook_event_name": event, "hook": event, "tool_name": tool, "tool_input": arguments}
    where = {"workspace_roots": [ROOT], source.PickValueInList(["event", "input"]): call}
    where |= {"hookName": event, "workspaceRoots": [ROOT], event: call | {"name": tool}}
    return json.dumps(known | where | fields(source, 3)).encode()


def one_input(data):
    source = atheris.FuzzedDataProvider(data)
    agent, form = source.PickValueInList(AGENTS), source.ConsumeIntInRange(0, 9)
    head = f"hook\0agent={agent}\0cwd={ROOT}\0".encode()
    rest = payload(source) if form > 1 else source.ConsumeBytes(len(data))
    try:
        request = protocol.decode(head + b"\0" * bool(form) + rest)
    except ValueError:
        return
    try:
        event = agents()[agent].parse(Payload.read(request.payload), request.fields)
    except BadInput:
        return
    if event is None:
        return
    json.dumps(agents()[agent].reply(event, Notices("model", "person")))
    texts = [describing.prompt_text(event.prompt), describing.name_text(event.session)]
    if event.tool and event.tool.effect:
        event = event._replace(root=ROOT)
        described = describing.describe(HOME, Router(HOME, event), agent, event, event.tool)
        texts += [described.output, described.call.command, *described.call.not_covered]
        for share in described.by_workspace.values():
            json.dumps(call_record(share.call))
            for path in (*share.call.named, *share.swept):
                parts = set(path.split(b"/")) if path else set()
                assert not parts & {b"", b".", b".."} and b"\0" not in path, path
    "".join(texts).encode()  # The ledger takes only valid text.


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        ROOT = os.path.join(os.path.realpath(scratch), "project")
        os.mkdir(ROOT)
        HOME = Home(Path(scratch, "tm"), user_home=Path(scratch), profiles=brain_profiles)
        defaults = ["-max_total_time=30", "-timeout=5", "-len_control=0", "-max_len=400"]
        defaults += [f"-artifact_prefix={scratch}-"]
        atheris.Setup([sys.argv[0], *defaults, *sys.argv[1:]], one_input)
        atheris.Fuzz()

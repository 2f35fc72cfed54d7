"""Every agent's hooks give the same timeline."""

import json

import pytest

from agent_time_machine.server.agents import agents
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.store.model.timeline import Effect
from tests.server.events.dialects import DIALECTS, Claude, Codex, Cursor, Gemini, OpenCode1, changed


@pytest.fixture(params=DIALECTS)
def agent(request, project):
    return request.param(project)


def test_a_snapshot_carries_its_agent_session_prompt_command_and_status(agent, project):
    project.write({"old.txt": "old"})
    agent.prompt("tidy up")
    agent.write("new.txt", "new")
    agent.shell("rm old.txt; exit 3")
    agent.stop()

    written, removed = agent.calls()
    assert (changed(written), changed(removed)) == (["new.txt"], ["old.txt"])
    assert [removed[field] for field in ("agent", "session", "prompt", "tool", "command")] == [
        *(agent.name, "one", "tidy up", agent.shell_tool, "rm old.txt; exit 3")
    ]
    assert removed["exit_status"] == (None if agent.name == "codex" else 3)
    assert written["turn"] == removed["turn"]
    assert agent.replies == []

    project.undo(scope="turn")

    assert project.files() == {"old.txt": "old"}


def test_a_call_with_no_after_event_closes_with_the_turn_as_uncertain(agent, project):
    agent.prompt("start it")
    agent.begin_shell("./generate")
    project.write({"late.txt": "late"})
    agent.stop()

    assert [(changed(each), each["uncertain"]) for each in agent.calls()] == [(["late.txt"], True)]
    assert project.ctx.workspace.runs.open() == []


def test_the_model_is_told_of_an_undo_once(agent, project):
    project.write({"cart.py": "good"})
    agent.prompt("change it")
    agent.write("cart.py", "bad")
    project.undo()

    agent.shell("ls")
    agent.shell("ls")

    (reply,) = agent.replies
    assert "cart.py (changed)" in json.dumps(reply)
    assert not {"decision", "permission", "permissionDecision"} & set(json.dumps(reply).split('"'))


def test_a_failure_reaches_the_person_once_in_each_session(agent, project):
    project.configure("max_file_mb = lots")

    agent.prompt("go")
    agent.shell("touch a")
    agent.shell("touch b")

    (reply,) = agent.replies
    assert "config.toml cannot be used" in json.dumps(reply)
    tomorrow = type(agent)(project, "two")
    tomorrow.prompt("go")
    tomorrow.shell("touch c")
    assert len(tomorrow.replies) == 1


def test_a_byte_order_mark_and_bytes_that_are_not_utf8_are_read(project):
    agent = Cursor(project)
    event = json.dumps(agent.event("beforeSubmitPrompt", prompt="caf? \ud83d"))
    agent.send(b"\xef\xbb\xbf" + event.encode().replace(b"?", b"\xe9") + b"\r\n")
    agent.write("a.txt", "a")

    assert agent.calls()[0]["prompt"] == "caf\\xe9 \ufffd"


def test_claude_codes_word_that_a_background_task_ended_is_no_new_turn(project):
    agent = Claude(project)
    agent.prompt("build it")
    agent.write("a", "a")
    agent.prompt("<task-notification>\n<task-id>b1</task-id>")
    agent.write("b", "b")

    assert len({(each["prompt"], each["turn"]) for each in agent.calls()}) == 1


def test_a_prompt_typed_during_a_turn_is_a_turn_of_its_own(project):
    agent = Codex(project)
    for name in "ab":
        agent.send(agent.event("UserPromptSubmit", prompt=f"write {name}", turn_id="same"))
        agent.write(name, name)

    project.undo(scope="turn")

    assert project.files() == {"a": "a"}


def test_a_subagent_is_not_told_what_the_main_conversation_needs(project):
    agent = Claude(project)
    agent.write("a.txt", "a")
    project.undo()

    assert agent.send(agent.before("k", "Read", {}) | {"agent_id": "helper"}) == {}
    assert "a.txt (removed)" in agent.prompt("next")["hookSpecificOutput"]["additionalContext"]


def test_a_commands_own_folder_is_followed(project):
    project.write({".gitignore": "sub\n", "sub/a": "1"})
    for agent, field in ((Gemini(project), "dir_path"), (OpenCode1(project), "workdir")):
        agent.begin(agent.shell_tool, {"command": "rm a", field: "sub"})

    assert [run.call.named for run in project.ctx.workspace.runs.open()] == [(b"sub/a",)] * 2


def test_opencodes_failed_tool_is_closed_by_its_error_event(project):
    agent = OpenCode1(project)
    key, tool, arguments = agent.begin("edit", {"filePath": "a.txt"})
    part = {"tool": tool, "callID": key, "state": {"status": "error", "input": arguments}}
    event = {"type": "message.part.updated", "properties": {"sessionID": "one", "part": part}}

    agent.send({"hook": "event", "input": event})

    assert project.ctx.workspace.runs.open() == []


PATCH = "*** Update File: a\r\n*** Move to: b c\n+*** Add File: no\n*** Delete File: d\n"


@pytest.mark.parametrize(
    ("tool", "arguments", "effect", "paths"),
    [
        ("apply_patch", {"command": PATCH}, Effect.FILES, ("a", "b c", "d")),
        ("apply_patch", {"renamed": PATCH}, Effect.SHELL, ()),
        ("mcp__fs__write_file", {"path": "a"}, Effect.SHELL, ("a",)),
        ("mcp__fs__read_file", {"path": "a"}, None, ()),
        ("mcp__db__migrate", {"path": "a"}, Effect.SHELL, ()),
        ("mcp__tm__time_machine_undo", {}, None, ()),
        ("update_plan", {}, None, ()),
    ],
)
def test_what_a_tool_may_change(project, tool, arguments, effect, paths):
    payload = Payload(Codex(project).before("k", tool, arguments))

    parsed = agents()["codex"].parse(payload, {}).tool

    assert (parsed.effect, parsed.paths) == (effect, paths)

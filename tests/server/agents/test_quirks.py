"""Agents that leave events out, or run another agent's hooks."""

import os
from datetime import UTC, datetime

import pytest

from agent_time_machine.server.events.hook_status import statuses
from agent_time_machine.store.recording import calls
from tests.server.events.dialects import (
    Claude,
    Cline,
    Copilot,
    Cursor,
    Droid,
    Qwen,
    append_row,
    changed,
    now,
)
from tests.waiting import eventually


def facts(agent, *fields):
    return [(changed(each), *(each[name] for name in fields)) for each in agent.calls()]


@pytest.mark.parametrize("hooked", [["claude-code"], ["claude-code", "own"]])
@pytest.mark.parametrize("kind", [Copilot, Cursor])
def test_a_guest_in_claude_codes_hooks_is_recorded_once_by_its_own_name(project, kind, hooked):
    class Guest(kind):
        def send(self, payload):
            for name in hooked:
                self.name = name.replace("own", kind.name)
                super().send(payload)

    guest = Guest(project)
    guest.prompt("go")
    guest.shell("touch a; exit 3")

    assert facts(guest, "agent", "prompt", "exit_status", "uncertain") == [
        (["a"], kind.name, "go", 3, False)
    ]
    assert [*statuses(project.home.path)] == [kind.name]


def test_claude_code_is_itself_in_copilots_shell(project):
    agent = Claude(project)  # Every dialect is sent with COPILOT_PROJECT_DIR.
    agent.write("a", "a")

    assert facts(agent, "agent") == [(["a"], "claude-code")]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("create_file", {"filePath": "a"}),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": "a"}]}),
        ("apply_patch", {"input": "*** Begin Patch\n*** Add File: a\n+a\n*** End Patch"}),
        ("Edit", "*** Begin Patch\n*** Add File: a\n+a\n*** End Patch"),
        ("run_in_terminal", {"command": "touch a"}),
    ],
)
def test_copilots_other_tools_own_only_what_they_name(project, tool, arguments):
    agent = Copilot(project)
    call = {"sessionId": "one", "cwd": str(project.root), "timestamp": now(), "tool_use_id": "1"}
    call |= {"tool_name": tool, "tool_input": arguments}

    agent.send(call | {"hookEventName": "PreToolUse"})
    project.write({"a": "a", "by-hand": "mine"})
    agent.send(call | {"hookEventName": "PostToolUse", "tool_response": "Done."})

    assert facts(agent, "session", "tool") == [(["a"], "one", tool)]


def test_a_call_that_copilot_refused_owns_nothing(project):
    agent = Copilot(project)
    transcript = project.home.user_home / ".copilot/session-state/one/events.jsonl"
    started = {"toolCallId": "1", "toolName": "bash", "arguments": {"command": "./generate"}}
    refused = {"toolCallId": "1", "success": False, "error": {"code": "denied"}}
    append_row(transcript, {"type": "tool.execution_start", "data": started})
    agent.begin_shell("./generate")
    project.write({"by-hand": "mine"})
    append_row(transcript, {"type": "tool.execution_complete", "data": refused, "timestamp": now()})

    with agent.running("./generate"):
        project.write({"made": ""})

    assert facts(agent, "uncertain") == [(["made"], False)]


def test_qwens_word_that_a_task_ended_is_no_new_turn(project):
    agent = Qwen(project)
    agent.prompt("build it")
    agent.write("a", "a")
    agent.prompt(
        "<system-reminder/>\n<task-notification>\n<task-id>1</task-id></task-notification>"
    )
    agent.write("b", "b")

    assert len({(each["prompt"], each["turn"]) for each in agent.calls()}) == 1


@pytest.mark.parametrize("kind", [Cline, Droid])
def test_one_prompt_typed_twice_is_two_turns_though_no_hook_is_told(project, kind):
    agent = kind(project)
    for names in ("ab", "cd"):
        agent.prompt("go on")
        for name in names:
            agent.write(name, name)
        agent.stop()

    project.undo(scope="turn")

    assert project.files() == {"a": "a", "b": "b"}


def test_each_of_clines_commands_starts_in_the_project(project):
    project.write({".gitignore": "*.log\n", "sub/a.log": "", "a.log": "", "b c.log": ""})
    commands = ["cd sub # first", "rm a.log", {"command": "rm", "args": ["b c.log"]}]

    Cline(project).begin("run_commands", {"commands": commands})

    assert [run.call.named for run in project.ctx.workspace.runs.open()] == [(b"a.log", b"b c.log")]


def test_droids_second_try_is_not_ended_by_the_failure_of_the_first(project):
    agent = Droid(project)
    agent.end(agent.begin_shell("./build"), status=3)

    with agent.running("./build"):
        agent.end(agent.begin("Read", {}))
        project.write({"out": ""})

    assert facts(agent, "exit_status", "uncertain") == [(["out"], 0, False)]
    assert [run["exit_status"] for run in agent.listing()["runs"]] == [3]


def test_what_is_edited_after_droids_command_failed_is_not_that_commands(project):
    agent = Droid(project)
    call = agent.begin_shell("./build")
    project.write({"out": ""})
    ended = datetime.now(UTC)
    agent.fail(call, "[Process exited with code 3]", ended.isoformat())

    def edit_later():
        project.write({"by-hand": "mine"})
        return os.stat(project.root / "by-hand").st_ctime > ended.timestamp() + 0.02

    eventually(edit_later)
    agent.stop()

    assert facts(agent, "exit_status") == [(["out"], 3)]


def test_a_failure_that_is_learnt_of_much_later_leaves_its_owner_uncertain(project, monkeypatch):
    agent = Droid(project)
    agent.shell("touch a; exit 3")
    monkeypatch.setattr(calls, "_LATE_NEWS_SECONDS", -1)

    agent.stop()

    assert facts(agent, "exit_status", "uncertain") == [(["a"], 3, True)]


def test_a_command_that_droid_never_ran_owns_nothing(project):
    agent = Droid(project)
    call = agent.begin_shell("./build")
    project.write({"by-hand": "mine"})
    agent.fail(call, "Error: Tool execution cancelled by user")

    agent.stop()

    assert (agent.calls(), project.ctx.workspace.runs.open()) == ([], [])


@pytest.mark.parametrize(
    "text",
    [None, b"\xff\0", b'["text"]', b'{"text": 1, "timestamp": "0", "message": {"content": ['],
)
def test_a_transcript_that_cannot_be_read_costs_only_the_prompt(project, text):
    agent = Droid(project)
    agent.note = lambda *_, **__: None
    agent.transcript.parent.mkdir(parents=True)
    os.mkfifo(agent.transcript) if text is None else agent.transcript.write_bytes(text)

    agent.write("a", "a")

    assert (facts(agent, "prompt"), agent.replies) == ([(["a"], None)], [])

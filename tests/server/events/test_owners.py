"""Who changed it, for the sequences of events that agents really send."""

import os
import time

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.history import showing
from agent_time_machine.store.history.newest import SeveralSessions
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.recording import calls
from tests.server.events.dialects import Claude, Codex, Gemini, changed


def owners(agent):
    """After the first snapshot: each one's command, tool or cause, and its files."""
    return [
        (each["command"] or each["tool"] or each["cause"], changed(each))
        for each in agent.timeline()[1:]
    ]


def test_what_a_person_saved_before_or_during_an_edit_is_not_the_edits(claude, any_project):
    claude.prompt("edit")
    any_project.write({"cart.py": "mine"})
    call = claude.begin(*claude.writing("cart.py", ""))
    any_project.write({"cart.py": "agent's", "notes.md": "mine"})
    claude.end(call)

    assert [changed(each) for each in claude.calls()] == [["cart.py"]]
    any_project.undo()
    assert any_project.files() == {"cart.py": "mine", "notes.md": "mine"}


def test_parallel_edits_each_own_their_file(claude, any_project):
    claude.prompt("both")
    first, second = (claude.begin(*claude.writing(name, "")) for name in "ab")
    any_project.write({"a": "a", "b": "b"})
    claude.end(second)
    claude.end(first)

    assert [(changed(each), each["uncertain"]) for each in claude.calls()] == [
        (["b"], False),
        (["a"], False),
    ]


def test_overlapping_commands_own_what_they_name_and_the_rest_is_uncertain(claude, any_project):
    claude.prompt("both")
    named, vague = claude.begin_shell("touch a"), claude.begin_shell("./build")
    any_project.write({"a": "", "out": ""})
    claude.end(vague)
    claude.end(named)

    assert [(each["command"], changed(each), each["uncertain"]) for each in claude.calls()] == [
        ("./build", ["out"], True),
        ("touch a", ["a"], False),
    ]
    any_project.undo()
    with pytest.raises(BadInput, match="not certain"):
        any_project.undo()


def test_an_edit_by_one_agent_during_anothers_command_is_its_own(claude, any_project):
    codex = Codex(any_project, "two")
    claude.prompt("build")
    with claude.running("./build"):
        codex.write("edited", "codex's")
        any_project.write({"built": "claude's"})

    assert [(each["agent"], changed(each)) for each in claude.calls()] == [
        ("codex", ["edited"]),
        ("claude-code", ["built"]),
    ]
    with pytest.raises(SeveralSessions):
        any_project.undo()


def test_what_a_background_job_writes_later_is_an_outside_change(claude, any_project):
    claude.prompt("serve")
    claude.end(claude.begin("Bash", {"command": "./serve", "run_in_background": True}))
    any_project.write({"late.log": "late"})
    claude.shell("touch a")

    assert owners(claude) == [("outside", ["late.log"]), ("touch a", ["a"])]
    assert [run["exit_status"] for run in claude.listing()["runs"]] == [None]


def test_a_command_that_the_person_refused_casts_no_doubt_on_the_next(claude, any_project):
    claude.prompt("go")
    key, *_ = claude.begin_shell("./dangerous")
    claude.send(claude.event("PostToolBatch", tool_calls=[{"tool_use_id": key}]))
    claude.shell("bash -c 'echo x > $0' made")

    assert [(changed(each), each["uncertain"]) for each in claude.calls()] == [(["made"], False)]


def test_a_refused_command_that_is_tried_again_is_one_call(project):
    gemini = Gemini(project)
    gemini.prompt("go")
    gemini.begin_shell("./build")
    with gemini.running("./build"):
        project.write({"out": ""})

    assert [(changed(each), each["uncertain"]) for each in gemini.calls()] == [(["out"], False)]
    assert project.ctx.workspace.runs.open() == []


def test_a_hook_that_is_installed_twice_records_a_call_once(claude, any_project):
    claude.prompt("go")
    call = claude.begin_shell("touch a")
    claude.send(claude.before(*call))
    any_project.write({"a": ""})
    claude.end(call)
    claude.end(call)

    assert owners(claude) == [("touch a", ["a"])]
    assert claude.listing()["runs"] == []


def test_a_call_whose_before_event_was_lost_is_partly_protected(claude, any_project):
    claude.prompt("go")
    any_project.write({"a": ""})
    claude.end(("lost", "Bash", {"command": "./build"}))

    assert [(each["partly_protected"], each["uncertain"]) for each in claude.calls()] == [
        (True, True)
    ]


def test_what_is_read_after_the_agent_was_let_go_is_no_before_state(claude, any_project):
    any_project.write({"a": "old"})
    claude.prompt("go")
    any_project.write({"a": "half written"})
    claude.timing = {"since": time.time() - 60, "wait": 6}
    call = claude.begin(*claude.writing("a", ""))
    claude.timing = {"wait": 600}
    any_project.write({"a": "new"})
    claude.end(call)

    assert claude.calls()[0]["partly_protected"]
    any_project.undo()
    assert any_project.files() == {"a": "old"}


def test_a_before_event_that_arrives_after_its_after_event_opens_nothing(claude, any_project):
    claude.prompt("go")
    call = "k", "Bash", {"command": "./build"}
    claude.end(call)
    claude.timing = {"since": time.time() - 60, "wait": 6}
    claude.send(claude.before(*call))

    assert any_project.ctx.workspace.runs.open() == []


def test_a_plan_marks_the_paths_that_a_command_did_not_name(claude, any_project):
    claude.prompt("go")
    with claude.running("./build > log"):
        any_project.write({"log": "", "out": ""})

    deletes = plans.undo(any_project.ctx)["deletes"]

    assert [(step["path"], step["note"]) for step in deletes] == [
        ("log", None),
        ("out", "changed during"),
    ]


def test_the_root_stays_when_the_shell_moves(claude, any_project):
    any_project.write({"sub/a": "a", "sub/.git/HEAD": ""})
    claude.cwd = any_project.root / "sub"
    claude.shell("rm a")

    assert [changed(each) for each in claude.calls()] == [["sub/a"]]
    assert len(any_project.home.registry.all()) == 1


def test_a_write_through_a_link_is_the_targets_change(claude, any_project):
    any_project.write({"AGENTS.md": "old", "real/a": "old"})
    (any_project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    (any_project.root / "alias").symlink_to("real")
    claude.prompt("go")
    claude.write("CLAUDE.md", "new")
    claude.write("alias/a", "new")

    assert [changed(each) for each in claude.calls()] == [["AGENTS.md"], ["real/a"]]


def test_without_a_watcher_an_edit_or_a_read_lists_no_folder(project, monkeypatch):
    claude = Claude(project)
    project.write({"src/a.py": "old", "docs/b.md": ""})
    claude.prompt("go")
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))

    claude.write("src/a.py", "new")
    claude.end(claude.begin("Read", {"file_path": "src/a.py"}))
    claude.shell("cat src/a.py")

    assert [path for path in listed if str(project.root) in os.fsdecode(path)] == []
    assert [changed(each) for each in claude.calls()] == [["src/a.py"]]


def test_show_says_what_was_not_covered(claude, any_project):
    any_project.configure("vault = false")
    any_project.write(
        {".gitignore": "node_modules\n", "node_modules/a.js": "", "a": "", ".env": ""}
    )
    claude.shell("rm -r node_modules .env $(ls a)")

    shown = showing.show(any_project.ctx, claude.calls()[0]["id"])

    assert shown["not_covered"] == [
        "rm -r node_modules .env $(ls a): its paths are known only once it runs",
        ".env: a credential, and the vault is off or has no key",
        "node_modules: git-ignored, and a tool can make it again",
    ]
    undone = any_project.undo()
    assert [gap["path"] for gap in undone["gaps"]] == [".env"]
    assert any("node_modules" in warning for warning in undone["warnings"])


def test_a_bare_undo_by_an_agent_stays_in_its_session(project, monkeypatch):
    first, second = Gemini(project, "first"), Claude(project, "second")
    first.write("a", "a")
    second.write("b", "b")

    call = first.begin("mcp_tm_time_machine_undo", {})
    assert calls.undoing_session(project.ctx.workspace) == "first"
    first.end(call)
    assert calls.undoing_session(project.ctx.workspace) is None

    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "second")
    assert [step["path"] for step in project.json("undo", "-n")["deletes"]] == ["b"]


def test_nothing_of_a_pause_is_kept_but_its_two_ends(project):
    claude = Claude(project)
    claude.prompt("before")
    project.tm("pause")
    claude.prompt("a private matter")
    claude.shell("echo private > a")
    assert project.json("status")["paused"]
    project.tm("resume")
    claude.write("b", "b")

    assert [(each["title"] or each["cause"], changed(each)) for each in claude.timeline()[1:]] == [
        ("recording paused", []),
        ("outside", ["a"]),
        ("recording resumed", []),
        ("call", ["b"]),
    ]
    assert "private" not in str(claude.listing())


def test_a_pause_ends_by_itself(project, monkeypatch):
    claude = Claude(project)
    assert "not a length of time" in project.tm("pause", "--for", "soon", status=1).stderr
    assert project.json("pause", "--for", "1h")["until"]
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 3601)

    claude.write("a", "a")

    assert [each["title"] or each["cause"] for each in claude.timeline()[1:]] == [
        "recording paused",
        "recording resumed",
        "call",
    ]

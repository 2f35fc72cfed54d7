import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_time_machine.server.actions.history import diffs
from tests.project import picture
from tests.server.mcp.clients import YES, paths, text

any_bytes_in_names = pytest.mark.skipif(sys.platform != "linux", reason="names must be UTF-8 here")


def test_deleted_and_changed_files_are_listed_diffed_and_brought_back(project, connect, mode):
    agent = connect(mode=mode, answer=YES)
    project.write({"cart.py": "adds up\n", "data/prices.txt": "250\n", "run.sh": "true\n"})
    (project.root / "run.sh").chmod(0o755)
    (project.root / "latest").symlink_to("data/prices.txt")
    before = picture(project.root)
    agent.call("snapshot", label="works")
    project.write({"cart.py": "broken\n", "data": None, "run.sh": None, "latest": None})

    newest = agent.call("list_snapshots")["snapshots"][0]
    diff = agent.call("diff", snapshot_id="works", file_paths=["cart.py"])
    plan = agent.call("restore", snapshot_id=f"{newest['id']}^", dry_run=False)

    assert {"cart.py", "data/prices.txt", "run.sh", "latest"} <= set(paths(newest["changes"]))
    assert diff["patch"].endswith("-adds up\n+broken\n")
    assert plan["applied"] and picture(project.root) == before


def test_structured_results_are_what_the_commands_print_as_json(project, good, agent):
    assert agent.call("list_snapshots") == project.json("list")
    assert agent.call("diff", snapshot_id=good) == project.json("diff", good)


def test_the_text_alone_is_enough_to_take_the_next_step(project, good, connect):
    agent = connect(answer=YES)

    listed = text(agent.reply("list_snapshots"))
    diffed = text(agent.reply("diff", snapshot_id=good))
    previewed = text(agent.reply("restore", snapshot_id=good))
    plan_id = re.search(r'time_machine_apply\(plan_id="(\w+)"\)', previewed)[1]
    applied = text(agent.reply("apply", plan_id=plan_id))

    assert good in listed and "modified cart.py" in listed
    assert "\n-adds up\n+broken\n" in diffed
    assert "time_machine_undo(snapshot_id=" in applied


def test_restoring_some_paths_leaves_the_rest(project, connect):
    old = project.snapshot({"a": "1", "b": "1", "c/d": "1", "e": "1"})
    project.write({"a": "2", "b": "2", "c/d": "2", "e": "2"})

    connect(answer=YES).call(
        "restore", snapshot_id=old, file_path="a", file_paths=[f"{project.root}/c"], dry_run=False
    )

    assert project.files() == {"a": "1", "b": "2", "c/d": "1", "e": "2"}


def test_the_list_narrows_to_a_path_or_a_session(project, agent):
    project.snapshot({"keep": ""})
    first = project.edit({"a": "1"}, session="one")
    second = project.edit({"b": "1"}, session="two")

    def listed(**filters):
        return [each["id"] for each in agent.call("list_snapshots", **filters)["snapshots"]]

    assert (listed(file_path="a"), listed(session_id="two")) == ([first], [second])


@pytest.mark.parametrize("key", ["tm/session", "sessionId", "ai.opencode/sessionID"])
def test_a_bare_undo_stays_in_the_session_that_the_host_names(project, agent, key):
    project.snapshot({"a": "1", "b": "1"})
    project.edit({"a": "2"}, session="mine")
    project.edit({"b": "2"}, session="theirs")

    assert paths(agent.call("undo", _meta={key: "mine"})["writes"]) == ["a"]


def test_a_snapshot_of_nothing_new_gives_the_current_one(project, agent):
    project.write({"a": "1"})

    first, second = agent.call("snapshot"), agent.call("snapshot")

    assert (first["created"], second["created"], second["id"]) == (True, False, first["id"])


def test_the_status_names_what_is_not_saved(project, agent):
    project.configure("vault = false")
    project.snapshot({"a": "1", ".env": "KEY=1"})

    reply = agent.reply("status")

    assert paths(reply.structured_content["gaps"]) == [".env"]
    assert ".env" in text(reply)


def test_the_content_of_ignored_files_reaches_no_model(project, agent):
    old = project.snapshot({".gitignore": "notes.txt\n", "notes.txt": "private one\n"})
    new = project.snapshot({"notes.txt": "private two\n", "a": "1"})

    said = [
        agent.reply("diff", snapshot_id=old),
        agent.reply("diff", snapshot_id=old, file_paths=["notes.txt"]),
        agent.reply("restore", snapshot_id=old, file_path="notes.txt"),
        agent.reply("list_snapshots", file_path="notes.txt"),
        agent.read(f"tm://snapshots/{new}"),
        agent.read(f"tm://snapshots/{new}/diff"),
    ]

    assert not [each for each in said if re.search("private (one|two)", each.model_dump_json())]


@any_bytes_in_names
def test_a_name_that_is_not_utf8_can_be_listed_and_named_back(project, connect):
    agent = connect(answer=YES)
    name = os.fsdecode(b"caf\xe9.txt")
    old = project.snapshot({name: b"caf\xe9\n", "other": "1"})
    project.write({name: None, "other": None})

    diff = agent.reply("diff", snapshot_id=old)
    diff.model_dump_json()  # raises on a lone surrogate
    spelt = paths(diff.structured_content["files"])[0]
    agent.call("restore", snapshot_id=old, file_path=spelt, dry_run=False)

    assert (spelt, list(project.files())) == (r"caf\xe9.txt", [name])


def test_calls_that_run_at_once_all_succeed(project, good, agent):
    def work(number):
        project.write({f"file{number}": "1"})
        agent.call("snapshot")
        agent.call("diff", snapshot_id=good)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(6)))

    assert agent.call("diff", snapshot_id=good)["file_count"] == 7


@any_bytes_in_names
def test_a_project_whose_own_name_is_not_utf8_is_served(tmp_path, connect):
    (root := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    (root / "a").write_text("1")
    agent = connect(root, answer=YES)

    said = [agent.reply(tool) for tool in ("status", "snapshot", "status", "list_snapshots")]
    (root / "a").unlink()
    said.append(agent.reply("diff", snapshot_id="last"))
    said.append(agent.reply("restore", snapshot_id="last^", dry_run=False))

    assert all(r"caf\\xe9" in reply.model_dump_json() and not reply.is_error for reply in said)
    assert (root / "a").read_text() == "1"


class TestBadInput:
    @pytest.fixture(autouse=True)
    def nothing_is_written(self, project, good):
        (project.root.parent / "outside").mkdir()
        (project.root / "link").symlink_to(project.root.parent / "outside")
        before = picture(project.root.parent)
        yield
        assert picture(project.root.parent) == before

    @pytest.fixture
    def agent(self, connect):
        return connect(answer=YES)

    @pytest.mark.parametrize(
        ("typed", "meant"),
        [("paths", "file_paths"), ("filePath", "file_path"), ("dryrun", "dry_run")],
    )
    def test_a_misspelt_argument_is_refused_with_the_right_one(self, agent, good, typed, meant):
        said = agent.error("restore", snapshot_id=good, dry_run=False, **{typed: ["cart.py"]})

        assert f"no argument {typed!r}" in said and f"Did you mean `{meant}`?" in said

    def test_the_argument_that_gemini_adds_is_let_through(self, agent):
        assert agent.call("status", wait_for_previous=True)["recorded"]

    def test_null_means_left_out(self, agent, good):
        plan = agent.call("restore", snapshot_id=good, file_paths=None, dry_run=None)

        assert (plan["write_count"], plan["applied"]) == (1, False)

    def test_a_misspelt_tool_is_refused_with_the_right_one(self, agent):
        assert "Did you mean `time_machine_restore`?" in agent.error("restor")
        assert "Did you mean `time_machine_list_snapshots`?" in agent.error("list")

    @pytest.mark.parametrize(
        ("tool", "arguments", "cause"),
        [
            ("restore", {}, "`snapshot_id`"),
            ("restore", {"snapshot_id": ""}, "`snapshot_id`"),
            ("restore", {"snapshot_id": "nosuch"}, "nosuch"),
            ("restore", {"file_paths": "cart.py"}, "`file_paths`"),
            ("restore", {"file_paths": []}, "empty"),
            ("restore", {"file_path": ""}, "empty"),
            ("restore", {"file_path": "../outside/x"}, "outside"),
            ("restore", {"file_path": "link/x"}, "link"),
            ("restore", {"file_path": "crat.py"}, "crat.py"),
            ("restore", {"file_path": "a\0b"}, "NUL"),
            ("undo", {"scope": "everything"}, "`scope`"),
            ("apply", {"plan_id": "nosuch"}, "nosuch"),
            ("diff", {"snapshot_id": "last", "compare_to_id": "nosuch"}, "nosuch"),
            ("diff", {"snapshot_id": "last", "cursor": "nonsense"}, "cursor"),
            ("list_snapshots", {"limit": 0}, "`limit`"),
            ("list_snapshots", {"cursor": "nonsense"}, "cursor"),
            ("list_snapshots", {"cursor": "9" * 30}, "cursor"),
        ],
    )
    def test_the_error_names_the_cause_and_a_next_step(self, agent, good, tool, arguments, cause):
        if tool == "restore" and arguments:
            arguments = {"snapshot_id": good, "dry_run": False} | arguments

        said = agent.error(tool, **arguments)

        assert cause in said and "\nNext: " in said and "Unexpected" not in said

    def test_a_next_step_is_a_tool_call_where_there_is_one(self, agent):
        assert "time_machine_list_snapshots()" in agent.error("diff", snapshot_id="nosuch")

    def test_a_huge_argument_is_not_echoed_whole(self, agent):
        reply = agent.reply("diff", snapshot_id="x" * 100_000)

        assert reply.is_error and len(json.dumps(reply.model_dump())) < 30_000


def test_a_broken_setting_is_an_error_that_goes_when_it_is_mended(project, good, connect):
    project.configure('max_file_mb = "lots"')
    agent = connect()

    said = agent.error("snapshot")
    project.configure("max_file_mb = 5")

    assert "max_file_mb" in said and "config.toml" in said
    assert agent.call("snapshot")["id"]


def test_a_bug_is_an_error_with_its_cause_and_the_server_goes_on(good, agent, monkeypatch):
    monkeypatch.setattr(diffs, "diff", lambda *_, **__: 1 / 0)

    assert "ZeroDivisionError" in agent.error("diff", snapshot_id=good)
    assert agent.call("status")["recorded"]

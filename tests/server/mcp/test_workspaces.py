import shutil

import pytest
from mcp import MCPError

from agent_time_machine.server.mcp.workspaces import Workspaces
from tests.project import Project
from tests.server.mcp.clients import YES, paths, registry


@pytest.fixture
def other(tmp_path, project):
    """A second project, whose name begins like the first one's."""
    with Project(tmp_path / "project-two") as made:
        made.snapshot({"src/theirs.py": "one\n"}, label="start")
        made.snapshot({"src/theirs.py": "two\n"})
        yield made


def test_no_tool_reaches_a_project_that_was_not_allowed(good, other, connect):
    agent = connect(answer=YES)

    for name, tool in registry(client_approves=False).tools_for(hosts_apps=False).items():
        required = dict.fromkeys(tool.signature.input_schema.get("required", ()), "start")
        short = name.removeprefix("time_machine_")
        said = agent.error(short, workspace=str(other.root), **required)
        assert "outside the folders" in said and "--allow" in said, name


@pytest.mark.parametrize("spelling", ["../project-two", "link", "link/src", "..", "~"])
def test_no_spelling_of_a_folder_gets_around_that(project, good, other, agent, spelling):
    (project.root / "link").symlink_to(other.root)

    assert "outside the folders" in agent.error("list_snapshots", workspace=spelling)


def test_meta_is_held_to_the_same_folders(good, other, connect):
    elsewhere = {"tm/workspace": str(other.root)}

    with pytest.raises(MCPError, match="outside the folders"):
        connect().read("tm://timeline", meta=elsewhere)
    timeline = connect(allow=[other.root]).json("tm://timeline", meta=elsewhere)
    assert timeline["workspace"] == str(other.root)


def test_ids_from_another_project_do_not_open_it(good, other, connect):
    theirs = connect(other.root).call("restore", snapshot_id="start", dry_run=False)
    their_snapshot = other.snapshot()
    agent = connect(answer=YES)

    agent.error("apply", plan_id=theirs["id"])
    agent.error("diff", snapshot_id=their_snapshot)

    assert (agent.questions, agent.json("tm://plans")["plans"]) == ([], [])
    assert other.files() == {"src/theirs.py": "two\n"}


def test_an_allowed_project_can_be_restored(project, good, other, connect, mode):
    agent = connect(mode=mode, answer=YES, allow=[other.root.parent])
    there = {"workspace": str(other.root / "src")}

    plan = agent.call("restore", snapshot_id="start", file_path="src/theirs.py", **there)
    agent.call("apply", plan_id=plan["id"], **there)

    assert str(other.root) in agent.questions[0].message
    assert (other.files(), project.files()) == ({"src/theirs.py": "one\n"}, {"cart.py": "broken\n"})


def test_allowing_a_folder_does_not_allow_the_project_around_it(good, other, connect):
    agent = connect(allow=[other.root / "src"])

    assert "outside the folders" in agent.error("status", workspace=str(other.root / "src"))


def test_an_allowed_project_that_was_deleted_can_be_brought_back(other, connect):
    shutil.rmtree(other.root)
    agent = connect(answer=YES, allow=[other.root.parent])

    agent.call("restore", snapshot_id="start", dry_run=False, workspace=str(other.root))

    assert other.files() == {"src/theirs.py": "one\n"}


@pytest.mark.parametrize("name", ["nosuch", "../nosuch", "cart.py", "a\0b", "x" * 5_000])
def test_a_workspace_that_is_no_folder_is_not_taken_for_another(project, good, connect, name):
    said = connect(allow=[project.root.parent]).error("snapshot", workspace=name)

    assert "\nNext: " in said and "Unexpected" not in said


def test_a_server_started_in_a_subfolder_serves_the_whole_project(project, monkeypatch):
    project.snapshot({"src/a.py": ""})
    monkeypatch.chdir(project.root / "src")
    workspaces = Workspaces()

    ctx = workspaces.context()

    assert (ctx.root, ctx.path("src/a.py")) == (project.root, b"src/a.py")
    workspaces.close()


def test_a_server_records_its_project_before_the_first_call_is_answered(project, agent):
    project.write({"a": "1"})
    workspaces = Workspaces(None, str(project.root))

    with workspaces.recording():
        workspaces.context()
        project.write({"a": None})

    assert paths(agent.call("list_snapshots")["snapshots"][0]["changes"]) == ["a"]
    assert paths(agent.call("restore", snapshot_id="last^")["writes"]) == ["a"]


def test_a_server_started_in_the_home_folder_records_nothing(scratch_environment):
    (scratch_environment / "diary.txt").write_text("private")
    workspaces = Workspaces(None, str(scratch_environment))

    with workspaces.recording():
        assert not workspaces.context().recorded

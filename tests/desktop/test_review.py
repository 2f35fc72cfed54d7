"""What the timeline interface reads to review work."""

import base64
import shlex
import subprocess
from urllib.parse import quote, urlencode

import pytest
from mcp import MCPError

from agent_time_machine.server.mcp.workspaces import Workspaces
from agent_time_machine.store.model.errors import BadInput
from tests.server.mcp.clients import in_memory

TEXT = "".join(f"line {n}\n" for n in range(30))


@pytest.fixture
def page(project):
    with in_memory(project.root) as client:
        yield client


def ui(name, **query):
    return f"tm://ui/{name}?{urlencode(query, quote_via=quote)}"


def test_a_prompt_is_whole_from_any_of_its_calls_and_its_sides_are_its_own(project, page):
    project.snapshot({"a.txt": TEXT})
    project.prompt("shout")
    first = project.edit({"a.txt": (text := TEXT.replace("line 1\n", "LINE 1\n"))})
    project.snapshot({"a.txt": (text := text.replace("line 15", "by hand"))})
    last = project.edit({"a.txt": text.replace("line 28", "LINE 28")})
    project.end(run := project.begin("pytest"))

    whole = page.json(ui("prompt", id=run.id))
    found = page.json(ui("prompts", ids=f"{first},{run.id},unknown"))
    after = page.read(ui("content", id=first, scope="turn", path="a.txt", side="after"))

    assert (whole["first"], whole["id"], whole["calls"]) == (first, last, 3)
    assert shlex.split(whole["commit_command"])[-3:] == ["commit", first, "--turn"]
    assert found.keys() == {first, run.id} and found[first] == found[run.id]
    own = TEXT.replace("line 1\n", "LINE 1\n").replace("line 28", "LINE 28")
    assert base64.b64decode(after.blob).decode() == own
    assert page.json(ui("run", id=run.id))["command"] == "pytest"
    with pytest.raises(MCPError, match="is kept"):
        page.read(ui("prompt", id="unknown"))


def test_private_content_is_served_on_neither_side(project, page):
    project.snapshot({".gitignore": "data\n", "data": "rows 1\n", ".env": "KEY=one\n"})
    edit = project.edit({"data": "rows 2\n", ".env": "KEY=two\n"})

    for path in ("data", ".env"):
        for subject in ({"id": edit, "scope": "turn"}, {"id": f"{edit}^", "to": edit}):
            for side in ("before", "after"):
                with pytest.raises(MCPError, match=r"can be shown|not served|never shown"):
                    page.read(ui("content", path=path, side=side, **subject))


def test_any_name_of_a_file_finds_it_and_its_renames(project, page):
    first = project.snapshot({"src/old.py": TEXT, "a/same.py": "1", "b/same.py": "2"})
    project.edit({"src/old.py": None, "src/mid.py": TEXT})
    project.edit({"src/mid.py": None, "lib/new.py": TEXT + "more\n"})

    for typed in ("src/old.py", "old.py", "src/mid.py", "new.py"):
        names = page.json(ui("names", path=typed))["names"]
        assert names == ["lib/new.py", "src/mid.py", "src/old.py"]
    assert page.json(ui("names", path="same.py")) == {
        "names": [],
        "choices": ["a/same.py", "b/same.py"],
    }
    assert page.json(ui("names", path="NEW"))["choices"] == ["lib/new.py"]
    [file] = page.json(ui("diff", id=first, path="src/old.py"))["files"]
    assert (file["path"], file["renamed_from"]) == ("lib/new.py", "src/old.py")
    assert (file["lines_added"], file["lines_removed"]) == (1, 0)


def test_following_does_not_cut_a_running_call_in_two(project, page):
    first = project.snapshot({"a": "0\n", "b": "0\n"})
    following = {"tm/following": True}

    with project.call("make") as call:
        project.write({"a": "1\n"})
        page.run(page.client.read_resource, ui("diff", id=first), meta=following)
        page.call("blame", file_path="a", _meta=following)
        project.write({"b": "1\n"})

    assert page.json(f"tm://snapshots/{call.id}")["change_count"] == 2


@pytest.mark.slow
def test_the_line_to_copy_commits_that_prompt_alone(project, page):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=project.root, text=True)

    git("init", "-q")
    git("config", "user.name", "Test")
    git("config", "user.email", "test@example.invalid")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    project.snapshot()
    project.prompt("add a")
    edit = project.edit({"a": "1\n"})
    project.prompt("add b")
    project.edit({"b": "1\n"})

    project.tm(*shlex.split(page.json(ui("prompt", id=edit))["commit_command"])[1:], "--yes")

    assert git("ls-tree", "--name-only", "HEAD") == "a\n"


@pytest.mark.slow
def test_only_tm_ui_reaches_a_fork_without_being_allowed_to(project, page, tmp_path):
    project.snapshot({"a": "1"})
    project.edit({"a": "2"})
    *_, fork = words = shlex.split(
        page.json(ui("prompt", id=project.edit({"a": "3"})))["fork_command"]
    )
    project.tm(*words[1:], "--yes")
    (stranger := tmp_path / "stranger").mkdir()

    assert page.json("tm://ui/sessions")["workspaces"] == [str(project.root)]
    workspaces = Workspaces(None, str(project.root), relatives=True)
    assert (workspaces.context(fork).root / "a").read_text() == "1"
    with pytest.raises(BadInput, match="outside the folders"):
        workspaces.context(str(stranger))
    workspaces.close()

"""`tm sessions`, and how a bare `tm` shows sessions, tests, commits and subagents."""

import click
import pytest

from agent_time_machine.server.actions.history.prompts import list_sessions
from agent_time_machine.server.cli.terminal import width
from agent_time_machine.server.cli.views.sessions import session_lines
from tests.server.events.dialects import Claude, bash

ONE, TWO = "3f2a9c1e-0000-4000-8000-000000000001", "3f2a7b00-0000-4000-8000-000000000002"


def check(project, command, status, **who):
    with project.call(command, exit_status=status, **who):
        pass


def prompts(project, *options):
    found = project.json("sessions", *options)["sessions"]
    return {one["prompt"]: one for session in found for one in session["prompts"]}


@pytest.fixture
def day(project):
    project.snapshot({"cart.py": "a\n", "old.py": "x\n", ".gitignore": "*.log\n"})
    project.prompt("Add tax", session=ONE)
    project.edit({"cart.py": "a\ntax\n", "scratch": "1\n", "run.log": "1\n"}, session=ONE)
    project.snapshot({"mine.txt": "by hand\n"})
    project.prompt("Write docs", session=TWO)
    project.edit({"docs.md": "1\n2\n"}, session=TWO)
    project.edit({"old.py": None, "scratch": None}, session=ONE, subagent="a1")
    check(project, "pytest -q", 0, session=ONE)
    return project


def test_a_prompt_is_whole_whatever_happened_in_between(day):
    tax = prompts(day)["Add tax"]

    assert [(one["path"], one["change"]) for one in tax["files"]] == [
        ("cart.py", "modified"),
        ("old.py", "deleted"),
    ]
    assert (tax["calls"], tax["lines_added"], tax["lines_removed"]) == (3, 1, 1)
    assert [(one["id"], one["snapshot"]) for one in tax["subagents"]] == [("a1", tax["id"])]
    assert (tax["test"]["verdict"], tax["test"]["outdated"]) == ("passed", False)
    assert prompts(day)["Write docs"]["test"] is None


def test_its_lines_are_those_of_its_diff_and_not_the_sum_of_its_calls(project):
    project.snapshot({"cart.py": "a\nb\nc\nd\n", "same": "1\n", "old": "x\ny\nz\n"})
    project.prompt("try")
    project.edit({"cart.py": "first\na\nb\nc\nd\n", "same": "2\n"})
    project.snapshot({"cart.py": "first\na\nb\nc\nd\nby hand\n"})
    project.edit({"cart.py": "second\na\nb\nc\nd\nby hand\n", "same": "1\n"})
    project.edit({"old": None, "new": "x\ny\nz\n"})

    found = prompts(project)["try"]

    assert [one["path"] for one in found["files"]] == ["cart.py", "new"]
    assert (found["lines_added"], found["lines_removed"], found["deleted_count"]) == (1, 0, 0)


def test_a_linter_hides_no_failed_test_and_a_later_edit_outdates_it(day):
    check(day, "pytest -q", 1, session=ONE)
    check(day, "ruff check .", 0, session=ONE)
    day.edit({"cart.py": "b\n"}, session=ONE)

    assert "pytest -q failed, then edited" in day.tm("sessions").stdout


def test_the_state_follows_undos_and_redos(day):
    id, states = prompts(day)["Add tax"]["id"], []
    for command in (["undo", id], ["undo", id, "--turn"], ["redo"]):
        day.tm(*command, "--yes")
        states.append(prompts(day)["Add tax"]["state"])

    assert states == ["partly undone", "undone", "partly undone"]


def test_a_session_is_working_from_its_prompt_until_it_stops(project):
    agent = Claude(project)
    project.snapshot()

    def status():
        return project.json("sessions")["sessions"][0]["status"]

    agent.prompt("think")
    assert (status(), prompts(project)["think"]["running"]) == ("working", True)
    agent.stop()
    assert status() == "waiting"
    agent.send(agent.event("SessionEnd"))
    assert status() == "idle"
    assert "changed nothing" in project.tm("sessions").stdout


def test_a_prompts_commits_are_those_that_git_has(project):
    bash("git init -qb main && git commit -qm first --allow-empty", project.root)
    agent = Claude(project)
    agent.prompt("commit it")
    agent.write("a", "1")
    agent.shell("git add a && git commit -qm one")
    agent.shell("git commit -q --amend -m better")
    agent.shell("git commit -qm two --allow-empty")
    made = bash("git rev-list --reverse HEAD", project.root).stdout.split()[1:]

    assert prompts(project)["commit it"]["commits"] == made
    assert f"committed {made[1][:7]}" in project.tm().stdout


def test_all_covers_the_worktrees_of_this_project_and_no_other(project, tmp_path):
    tree, other = tmp_path / "tree", tmp_path / "other"
    first = "git init -qb main && git commit -qm first --allow-empty"
    bash(
        f"{first} && git worktree add -qb tax {tree}; mkdir {other}; cd {other}; {first}",
        project.root,
    )
    for root in (project.root, tree, other):
        agent = Claude(project, root.name, root)
        agent.prompt(f"in {root.name}")
        agent.write("a", "1")

    Claude(project, "project").write(other / "b", "1")

    assert {text: one["elsewhere"] for text, one in prompts(project).items()} == {
        "in project": [str(other)]
    }
    found = project.json("sessions", "--all", cwd=tree)["sessions"]
    assert [(one["workspace"], one["branch"]) for one in found] == [
        (str(project.root), "main"),
        (str(tree), "tax"),
    ]


def test_all_covers_forks(day, tmp_path):
    day.tm("fork", "last", str(tmp_path / "fork"), "--yes")
    Claude(day, "forked", tmp_path / "fork").prompt("Try again")

    assert "Try again" in prompts(day, "--all") and "Try again" not in prompts(day)
    assert "Add tax" in day.tm("sessions", "--all", cwd=tmp_path / "fork").stdout
    assert day.json("--all") == day.json("sessions", "--all")


def test_bare_tm_tells_sessions_apart_and_keeps_each_prompt_in_one_block(day):
    shown = day.tm().stdout

    assert shown.count("Add tax") == 1
    assert 'claude-code 3f2a9  "Add tax"' in shown and 'claude-code 3f2a7  "Write docs"' in shown
    assert "passed" in shown and "↳ general-purpose" in shown
    assert "Add tax" not in day.tm("list", "--session", "3f2a7").stdout


def test_the_list_can_be_of_one_subagent(day):
    id = prompts(day)["Add tax"]["id"]
    listed = day.json("list", "--subagent", id)

    assert ([one["id"] for one in listed["snapshots"]], listed["runs"]) == ([id], [])


def test_it_fits_a_narrow_terminal_and_keeps_users_text_inert(day):
    day.prompt("語\x1b[2J\n" * 99, session=ONE)
    check(day, "pytest " + "x" * 200, 1, session=ONE)

    lines = session_lines(list_sessions(day.ctx), [], 60, with_places=False)

    assert max(map(width, lines)) < 60
    assert "\x1b[2J" not in "".join(lines) and "\n" not in click.unstyle("".join(lines))


def test_an_empty_folder_and_a_bad_time_are_explained(project):
    assert project.json("sessions", "--all")["warnings"]
    project.snapshot()
    assert "tm setup" in project.tm("sessions").stdout
    assert "not a time" in project.tm("sessions", "--since", "soon", status=1).stderr

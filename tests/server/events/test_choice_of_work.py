"""An undo takes back what was meant, or nothing."""

import shutil
import time

import pytest

from agent_time_machine.resources.messages import worded
from agent_time_machine.server.actions import plans
from agent_time_machine.store.history.newest import SeveralSessions
from agent_time_machine.store.model.errors import BadInput, NeedsForce
from tests.server.events.dialects import Claude, Codex, Cursor, Gemini, bash

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def agent(project):
    """It has made one good edit."""
    project.write({"a": "old"})
    agent = Claude(project)
    agent.prompt("improve a")
    agent.write("a", "good")
    return agent


def newest(agent):
    return agent.calls()[-1]["id"]


def person(project, command):
    done = bash(command, project.root)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "command",
    [
        *("git branch -D f", "git tag -d v1", "git push -f", "git stash clear", "git add ."),
        *("git remote remove origin", "git commit -m x", "rm -rf ~/.tool", "docker rm db"),
        *("cat a > ~/copy", "pytest && ./deploy"),
    ],
)
def test_a_newest_call_that_cannot_be_taken_back_stops_a_bare_undo(project, agent, command):
    good = newest(agent)
    with agent.running(command):
        pass
    agent.shell("cat a")

    with pytest.raises(BadInput, match="changed nothing here") as refusal:
        project.undo()

    assert command in refusal.value.message
    assert f"`tm undo {good}`" in worded(refusal.value.hint)
    assert project.files() == {"a": "good"}


@pytest.mark.parametrize(
    "command",
    [
        *("cat a | wc -l", "git status", "git branch -a", "git stash list", "git tag -l 'v*'"),
        *("pytest -q 2>&1 | tail", "npm run lint", "ruff check .", "node --version", "tm undo -n"),
    ],
)
def test_a_call_that_only_read_or_tested_does_not(project, agent, command):
    with agent.running(command):
        pass

    project.undo()

    assert project.files() == {"a": "old"}


def test_repeating_it_walks_back_as_far_as_a_call_that_cannot_be_taken_back(project, agent):
    with agent.running("git branch -D f"):
        pass
    agent.write("b", "b")
    agent.write("c", "c")

    project.undo()
    project.undo()
    with pytest.raises(BadInput, match="git branch -D f"):
        project.undo()

    assert project.files() == {"a": "good"}


def test_a_call_that_the_person_took_out_by_hand_is_not_passed_over(project, agent):
    good = newest(agent)
    agent.write("b", "b")
    project.write({"b": None})

    with pytest.raises(BadInput, match="Nothing of the newest call") as refusal:
        project.undo()

    assert good in worded(refusal.value.hint)
    assert project.files() == {"a": "good"}


def test_repeating_it_for_one_path_walks_back_too(project, agent):
    agent.shell("echo worse > a; echo b > b")

    project.undo(paths=["a"])
    project.undo(paths=["a"])

    assert project.files() == {"a": "old", "b": "b\n"}


@pytest.mark.parametrize("command", [None, "cat a", "git branch -D f"])
def test_a_last_prompt_that_changed_nothing_is_not_replaced_by_the_one_before(
    project, agent, command
):
    agent.stop()
    agent.prompt("explain it")
    if command:
        agent.shell(command)

    with pytest.raises(BadInput, match='"explain it", changed nothing') as refusal:
        project.undo(scope="turn")

    hint = worded(refusal.value.hint)
    assert '"improve a"' in hint and f"`tm undo {newest(agent)} --turn`" in hint
    assert project.files() == {"a": "good"}


def test_repeating_it_walks_back_through_prompts(project, agent):
    agent.prompt("add b")
    agent.write("b", "b")
    with agent.running("./check"):
        pass

    project.undo(scope="turn")
    assert project.files() == {"a": "good"}
    project.undo(scope="turn")
    assert project.files() == {"a": "old"}


def test_the_prompt_that_asks_an_agent_for_the_undo_is_not_the_one_meant(project, agent):
    agent.prompt("undo that")
    assert plans.undo(project.ctx, scope="turn", session="one")["write_count"] == 1
    with agent.running("tm undo --turn"):
        assert plans.undo(project.ctx, scope="turn", session="one", by_person=True)["write_count"]

    agent.prompt("and undo what you just did")
    with pytest.raises(BadInput, match="changed nothing"):
        plans.undo(project.ctx, scope="turn", session="one")


def test_several_ids_make_one_plan(project, agent):
    agent.write("b", "b")
    agent.write("a", "better")
    first, _, third = (each["id"] for each in agent.calls())

    plan = project.json("undo", first, third, first, "--yes")

    assert first in plan["title"] and third in plan["title"]
    assert project.files() == {"a": "old", "b": "b"}
    project.redo()
    assert project.files() == {"a": "better", "b": "b"}


@pytest.mark.parametrize("other", ["typo", "b"])
@pytest.mark.parametrize("scope", ["call", "turn"])
def test_a_path_that_the_work_did_not_change_is_an_error(project, agent, scope, other):
    good = newest(agent)
    agent.prompt("add b")
    agent.write("b", "b")

    with pytest.raises(BadInput, match=f"did not change {other}\\."):
        project.undo(good, scope=scope, paths=["a", other])

    assert project.files() == {"a": "good", "b": "b"}


@pytest.fixture
def on_f(project):
    """An agent has edited a file on the branch f, which was made from main's commit."""
    project.write({"a": LINES})
    person(project, "git init -qb main && git add . && git commit -qm start")
    agent = Claude(project)
    agent.prompt("work")
    agent.shell("git checkout -qb f")
    agent.write("a", LINES + "on f\n")
    return agent


@needs_git
@pytest.mark.parametrize("by", ["the agent", "the agent at once", "the person"])
def test_a_call_on_another_branch_is_said_to_be_there(project, on_f, by):
    call, steps = newest(on_f), ["git commit -qam f", "git checkout -q main"]
    for step in steps if by == "the agent" else [" && ".join(steps)]:
        person(project, step) if by == "the person" else on_f.shell(step)

    for go_back in (project.undo, project.restore):
        with pytest.raises(NeedsForce, match="That is on f"):
            go_back(call)
    assert project.files() == {"a": LINES}
    if by == "the person":
        with pytest.raises(NeedsForce, match="That is on f"):
            project.undo()
    else:  # The newest call is the switch.
        project.undo()
        assert (project.root / ".git/HEAD").read_text() == "ref: refs/heads/f\n"


@needs_git
@pytest.mark.parametrize(
    "steps",
    [
        ["git checkout -q main"],
        ["git commit -qam f", "git checkout -q main", "git checkout -q f"],
        ["git commit -qam f", "git checkout -q main", "git merge -q f"],
        ["git commit -qam f", "git checkout -q main", "git merge -q --squash f"],
    ],
)
def test_a_call_that_was_carried_or_merged_here_can_be_undone_here(project, on_f, steps):
    call = newest(on_f)
    for step in steps:
        on_f.shell(step)

    project.undo(call)

    assert project.files() == {"a": LINES}


@pytest.mark.parametrize("dialect", [Claude, Codex, Gemini, Cursor])
def test_a_session_that_has_ended_causes_no_question_until_it_is_resumed(project, agent, dialect):
    other = dialect(project, "two")
    other.prompt("add b")
    other.write("b", "b")
    other.stop()
    agent.write("c", "c")
    with pytest.raises(SeveralSessions):
        project.undo()

    other.send(other.event("sessionEnd" if dialect is Cursor else "SessionEnd"))
    project.undo()
    assert project.files() == {"a": "good", "b": "b"}

    other.prompt("go on")
    with pytest.raises(SeveralSessions):
        project.undo()


def test_nor_does_one_that_stopped_ten_minutes_ago_and_never_told_of_its_end(
    project, agent, monkeypatch
):
    agent.stop()
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 600)
    other = Codex(project, "two")
    other.prompt("add b")
    other.write("b", "b")

    project.undo()

    assert project.files() == {"a": "good"}


def test_a_call_that_stayed_open_until_the_turn_ended_is_not_the_newest(project, agent):
    agent.begin_shell("rm refused")
    agent.shell("rm a")
    agent.stop()

    project.undo()

    assert project.files() == {"a": "good"}

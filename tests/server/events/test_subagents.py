"""Subagents, as hooks tell of them."""

import pytest

from tests.server.events.dialects import Claude, Codex, Cursor, bash


def subagent_of(parent, **fields):
    """The same session, with these fields in each event."""
    child = type(parent)(parent.project, parent.session)
    fields = fields or {"agent_id": "a1", "agent_type": "tester"}
    child.event = lambda name, **more: parent.event(name, **more) | fields
    return child


def story(agent):
    return [
        (one["changes"][0]["path"], one["prompt"], one["subagent"] and one["subagent"]["id"])
        for one in agent.calls()
    ]


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_its_start_and_stop_neither_begin_a_prompt_nor_end_the_parents_call(project, kind):
    parent = kind(project)
    child = subagent_of(parent)
    parent.prompt("add tax")
    waiting = parent.begin(*parent.writing("parent", "1"))
    child.prompt("its own goal")
    child.write("child", "1")
    child.send(child.event("SubagentStop"))
    project.write({"parent": "1"})
    parent.end(waiting)

    assert story(parent) == [("child", "add tax", "a1"), ("parent", "add tax", None)]
    assert len({one["turn"] for one in parent.calls()}) == 1
    assert not any(one["uncertain"] for one in parent.calls())


def test_in_the_background_it_works_for_the_prompt_that_started_it(project):
    parent = Claude(project)
    child = subagent_of(parent)
    parent.prompt("first")
    child.send(child.event("SubagentStart"))
    with child.running("./generate"):
        parent.stop()
        parent.prompt("second")
        bash("echo 1 > slow", project.root)
    writing = child.begin(*child.writing("late", "1"))
    parent.stop()
    project.write({"late": "1"})
    parent.prompt("second")
    child.end(writing)
    child.send(child.event("SubagentStop"))
    child.send(child.event("SubagentStart"))
    child.write("resumed", "1")

    assert story(parent) == [
        ("slow", "first", "a1"),
        ("late", "first", "a1"),
        ("resumed", "second", "a1"),
    ]
    assert not any(one["uncertain"] for one in parent.calls())


@pytest.mark.parametrize("ending", ["interrupted", "SubagentStop", "SessionEnd"])
def test_a_command_that_never_reports_its_end_does_not_take_the_persons_edits(project, ending):
    parent = Claude(project)
    child = subagent_of(parent)
    parent.prompt("first")
    child.begin_shell("./generate")
    if ending == "interrupted":
        parent.prompt("no, stop")
    else:
        sender = child if ending == "SubagentStop" else parent
        sender.send(sender.event(ending))
    project.write({"mine": "1"})

    assert parent.timeline()[-1]["cause"] == "outside"


def test_its_copy_of_the_prompt_is_not_kept_past_its_end(project):
    parent = Claude(project)
    parent.prompt("first")
    for id in ("a1", "a2"):
        parent.send(parent.event("SubagentStart", agent_id=id))

    parent.send(parent.event("SubagentStop", agent_id="a1"))
    assert len(project.ctx.workspace.facts.get("subagents")) == 1
    parent.send(parent.event("SessionEnd"))
    assert project.ctx.workspace.facts.get("subagents") is None


def test_cursor_names_a_subagent_by_the_call_that_started_it(project):
    parent = Cursor(project)
    parent.prompt("add tax")
    subagent_of(parent, parent_tool_call_id="task_1").write("child", "1")

    assert story(parent) == [("child", "add tax", "task_1")]


def test_the_command_takes_back_one_subagent_and_needs_one_of_its_calls(project):
    parent = Claude(project)
    parent.prompt("add tax")
    parent.write("parent", "1")
    subagent_of(parent).write("child", "1")

    assert "needs the ID" in project.tm("undo", "--subagent", status=2).stderr
    project.tm("undo", parent.calls()[1]["id"], "--subagent", "--yes")
    assert project.files() == {"parent": "1"}

"""A subagent's work is a part of its parent's prompt, and can be selected alone."""

import pytest

from agent_time_machine.store.model.errors import BadInput


@pytest.fixture
def ids(project):
    project.prompt("Add tax")
    return [
        project.edit({"a": "parent"}),
        project.edit({"b": "one"}, subagent="one"),
        project.edit({"c": "two"}, subagent="two"),
        project.edit({"d": "namesake"}, subagent="one", session="s2"),
        project.edit({"e": "one"}, subagent="one"),
    ]


def test_a_subagents_work_is_undone_alone(project, ids):
    project.undo(ids[1], scope="subagent")
    assert project.files() == {"a": "parent", "c": "two", "d": "namesake"}


def test_a_prompts_work_takes_in_its_subagents(project, ids):
    project.undo(ids[0], scope="turn")
    assert project.files() == {"d": "namesake"}


def test_the_main_conversation_is_no_subagent(project, ids):
    with pytest.raises(BadInput, match="not by a subagent"):
        project.undo(ids[0], scope="subagent")

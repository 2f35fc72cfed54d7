"""Taking back part of a call, as a model asks for it."""

import pytest

from tests.server.cli.test_hunks import call, numbered, standing  # noqa: F401

APPROVED = {"tm/approved": True}


@pytest.fixture
def undo(connect):
    agent = connect(client_approves=True)
    return lambda **arguments: agent.reply("undo", **arguments)


@pytest.mark.usefixtures("call")
def test_a_preview_has_the_hunks_and_the_diff_in_both_of_its_forms(project, undo):
    preview = undo()
    plan, text = preview.structured_content, preview.content[0].text
    assert "-j = 1\n+j = 0\n" in plan["diff"] and plan["diff"] in text
    assert f"{plan['hunks'][1]['id']} one.py:10 +1 -1" in text

    undo(hunk_ids=[plan["hunks"][1]["id"]], dry_run=False, _meta=APPROVED)
    undo(line="two.py:4", dry_run=False, _meta=APPROVED)

    assert standing(project) == [*"bsr"]


def test_several_calls_go_in_one_plan_and_one_comes_back(project, undo):
    project.snapshot({"a": "", "b": "", "c": ""})
    ids = [project.edit({name: f"{name} = 1\n"}) for name in "abc"]

    undo(snapshot_ids=ids[:2], dry_run=False, _meta=APPROVED)
    assert standing(project) == ["c"]

    undo(snapshot_id=ids[0], redo=True, dry_run=False, _meta=APPROVED)
    assert standing(project) == ["a", "c"]


def test_a_choice_about_conflicts_still_waits_for_a_person(project, undo):
    project.snapshot({"a.py": numbered()})
    first = project.edit({"a.py": numbered(b=1, j=1)})
    project.edit({"a.py": numbered(b=1, j=5)})

    plan = undo(snapshot_id=first, conflicts="mine", dry_run=False).structured_content

    assert plan["status"] == "staged" and project.files()["a.py"] == numbered(b=1, j=5)
    project.apply(plan)
    assert project.files()["a.py"] == numbered(j=5)


def test_a_long_diff_is_cut_and_says_so(project, undo):
    project.snapshot({"a": ""})
    project.edit({"a": "line\n" * 10_000})

    diff = undo().structured_content["diff"]

    assert len(diff) < 6_100 and "-line\nThe diff was cut here." in diff


@pytest.mark.usefixtures("call")
@pytest.mark.parametrize(
    "arguments",
    [{"hunk_ids": []}, {"snapshot_ids": []}, {"snapshot_ids": [""]}, {"line": ""}, {"redo": True}],
    ids=str,
)
def test_an_empty_choice_does_not_mean_everything(project, undo, arguments):
    assert undo(**arguments, dry_run=False, _meta=APPROVED).is_error
    assert standing(project) == [*"bjscr"]

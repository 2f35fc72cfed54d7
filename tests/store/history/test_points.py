import pytest

from agent_time_machine.resources.messages import error_text
from agent_time_machine.resources.wording import iso
from agent_time_machine.server.actions import recording
from agent_time_machine.store.history.points import resolve
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.platform.typed_commands import quoted
from tests.project import Project


def refusal(project, text, **options):
    with pytest.raises(BadInput) as refused:
        resolve(project.ctx.workspace, text, **options)
    return error_text(refused.value)


def test_every_kind_of_id_finds_its_snapshot_and_takes_a_caret(project):
    first = project.snapshot({"a": "1"}, label="tests pass")
    second = project.snapshot({"a": "2"})
    workspace = project.ctx.workspace
    listed_time = iso(workspace.snapshots.get(first).time)
    meanings = {first: first, first[:6]: first, "tests pass": first, listed_time: first}

    for text, meant in (meanings | {"last": second, "now": second}).items():
        assert resolve(workspace, text).id == meant
        assert resolve(workspace, f"{text}^").id == f"{meant}^"
    assert resolve(workspace, "last^").state == resolve(workspace, first).state


def test_a_time_means_the_state_at_that_time(project):
    first = project.snapshot({"a": "1"})
    project.snapshot({"a": "2"})
    then = project.ctx.workspace.snapshots.get(first).time

    assert resolve(project.ctx.workspace, "10 min ago", now=then + 600).id == first
    assert f"oldest snapshot is {first}" in refusal(project, "11 min ago", now=then + 600)
    assert "in the future" in refusal(project, "2999-01-01")


@pytest.mark.parametrize(("by_person", "said"), [(True, "meant"), (False, "still means")])
def test_using_a_label_again_says_what_became_of_it(project, by_person, said):
    first = project.snapshot({"a": "1"}, "good")
    project.write({"a": "2"})

    (warning,) = recording.snapshot(project.ctx, "good", by_person=by_person)["warnings"]

    assert f"label {said} {first}" in warning


def test_a_label_wins_over_a_prefix(project):
    first = project.snapshot({"a": "1"})
    project.write({"a": "2"})
    second = recording.snapshot(project.ctx, first[:3], by_person=True)["id"]

    assert resolve(project.ctx.workspace, first[:3]).id == second


def test_an_ambiguous_prefix_names_the_candidates(project):
    seen = {}
    while (id := project.snapshot({"a": str(len(seen))}))[0] not in seen:
        seen[id[0]] = id

    said = refusal(project, id[0])

    assert "ambiguous" in said and id in said and seen[id[0]] in said


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("nonsense!", "`tm list`"),
        ("", "`tm list`"),
        ("\udcff\0", "`tm list`"),
        ("test pass", "Did you mean 'tests pass'?"),
        ("10 min", '"10 min ago"'),
        ("last^^", "One ^"),
    ],
)
def test_an_unknown_id_gets_a_next_step(project, typed, advice):
    project.snapshot({"a": "1"}, label="tests pass")

    assert advice in refusal(project, typed)


def test_an_id_of_another_workspace_is_refused_by_that_workspaces_name(project, tmp_path):
    project.snapshot({"a": "1"})
    with Project(tmp_path / "other tree") as other:
        foreign = other.snapshot({"a": "1"})

    assert f"tm -C {quoted(str(other.root))} show {foreign}" in refusal(project, foreign)

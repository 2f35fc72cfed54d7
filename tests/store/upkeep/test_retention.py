import shutil

import pytest

from agent_time_machine.server.actions import plans, recording, upkeep
from agent_time_machine.server.actions.status import status, workspaces
from agent_time_machine.store.model.errors import BadInput
from tests.project import Project, picture
from tests.store.upkeep.stores import (
    MB,
    assert_sound,
    days_later,
    holds,
    ids,
    noise,
    prune,
    saved,
    used,
)


def versions(project, count, content=str):
    return [project.snapshot({"a": content(number)}) for number in range(count)]


def test_a_snapshot_stays_while_it_is_young_or_among_the_last(project):
    project.configure("keep_last = 3\nretention_days = 5")
    made = versions(project, 6)

    prune(project)
    assert ids(project) == made
    with days_later(6):
        assert prune(project)["workspaces"][0]["expired"] == made[2::-1]

    assert ids(project) == made[3:]
    assert [holds(project, str(n)) for n in range(6)] == [False, False, True, True, True, True]
    assert_sound(project)


def test_a_surviving_id_keeps_its_meaning(any_project):
    project = any_project
    project.configure("keep_last = 1\nretention_days = 0")
    project.snapshot({"a": "1", "b": "1"})
    gone = project.snapshot({"b": "2"})
    labelled = project.snapshot({"a": "2"}, label="good")
    project.snapshot({"b": "3"})
    last = project.snapshot({"c": "1"})

    prune(project)

    assert ids(project) == [labelled, last]
    assert saved(project, labelled, "b") == b"2"
    project.undo(labelled)
    assert project.files() == {"a": "1", "b": "3", "c": "1"}
    with pytest.raises(BadInput):
        project.restore(gone)


def test_an_agents_label_pins_nothing(project):
    project.configure("keep_last = 1\nretention_days = 0")
    project.write({"a": "1"})
    recording.snapshot(project.ctx, "mine", by_person=False)
    last = project.snapshot({"a": "2"})

    prune(project)

    assert ids(project) == [last]


def test_churn_does_not_count_toward_keep_last(project):
    project.configure("keep_last = 2\nretention_days = 0")
    real = [project.snapshot({".gitignore": "log", "a": "1"}), project.snapshot({"a": "2"})]
    churn = [project.snapshot({"log": str(number)}) for number in range(4)]

    prune(project)

    assert ids(project) == [*real, churn[-1]]


def test_content_that_was_pruned_is_saved_again_when_it_returns(any_project):
    project = any_project
    project.configure("keep_last = 0\nretention_days = 0")
    project.snapshot({"a": "first"})
    prune(project)
    project.snapshot({"a": "second"})
    project.snapshot({"a": "third"})
    prune(project)

    again = project.snapshot({"a": "first"})

    assert holds(project, "first") and saved(project, again, "a") == b"first"
    assert_sound(project)


def test_a_dry_run_names_what_would_go_and_changes_nothing(project):
    project.configure("keep_last = 2\nretention_days = 0")
    made = versions(project, 6, noise)
    store = project.ctx.workspace.objects.path
    before = picture(store)

    preview = project.json("prune", "--dry-run")
    refused = project.json("prune", status=3)

    assert preview["workspaces"][0]["expired"] == made[3::-1]
    assert not preview["applied"] and not refused["applied"]
    assert picture(store) == before and ids(project) == made
    done = project.json("prune", "--yes")
    assert abs(done["bytes_after"] - preview["bytes_after"]) < MB
    assert used(project) < done["bytes_before"] - 3 * MB


def test_the_quota_spares_labels_safety_snapshots_and_staged_plans(project):
    labelled = project.snapshot({"a": noise(0)}, label="good")
    project.snapshot({"a": noise(1)})
    safety = project.restore(labelled)["safety_snapshot"]
    wanted = project.snapshot({"a": noise(2)})
    for number in (3, 4, 5):
        project.snapshot({"a": noise(number)})
    plan = plans.stage(project.ctx, plans.restore(project.ctx, wanted)["id"])
    project.configure("quota_mb = 1")

    result = prune(project)

    assert "nothing more may go" in result["warnings"][0]
    assert wanted not in ids(project) and not holds(project, noise(3))
    assert (saved(project, labelled, "a"), saved(project, safety, "a")) == (noise(0), noise(1))
    assert project.apply(plan)["applied"] and (project.root / "a").read_bytes() == noise(2)


@pytest.mark.slow
def test_recording_makes_its_own_room_and_leaves_no_gap(project):
    project.configure("quota_mb = 6")

    for number in range(14):
        last = project.snapshot({"a": noise(number)})
        assert saved(project, last, "a") == noise(number)
        assert used(project) < 7.5 * MB


def test_when_nothing_can_go_new_content_is_a_gap_and_the_person_is_told(any_project):
    project = any_project
    project.configure("quota_mb = 4")
    first = project.snapshot({"small": "1"})

    project.snapshot({f"big/{number}": noise(number) for number in range(6)})

    state = status(project.ctx)
    unsaved = {gap["path"] for gap in state["gaps"] if gap["reason"] == "quota"}
    assert len(unsaved) == 3 and used(project) <= 4 * MB
    assert any("quota" in warning for warning in state["warnings"])
    project.restore(first)
    assert set(project.files()) == {"small", *unsaved}

    project.configure("quota_mb = 20")
    project.snapshot()
    assert status(project.ctx)["gaps"] == []


@pytest.fixture
def deep_project(tmp_path):
    """A vanished folder is looked for up to three levels above, which here is still `tmp_path`."""
    with Project(tmp_path / "work/shop/project") as made:
        yield made


def test_a_vanished_workspace_keeps_its_last_state_and_then_ages_out(deep_project):
    project = deep_project
    versions(project, 4, noise)
    with days_later(100):
        project.snapshot({"b": "kept"})
        with project.call("rm b"):
            project.write({"b": None})
        with project.call("rm -rf ."):
            shutil.rmtree(project.root)
    project.configure("quota_mb = 1\nkeep_last = 0")

    with days_later(200):
        prune(project)
        assert holds(project, noise(3)) and holds(project, "kept") and not holds(project, noise(1))
    with days_later(213):
        prune(project)
        assert len(workspaces(project.ctx)["workspaces"]) == 1
    with days_later(215):
        assert upkeep.prune(project.ctx, apply=False)["workspaces"][0]["erased"]
        prune(project)
    assert [*project.home.registry.folder.iterdir()] == []


def test_a_workspace_that_comes_back_starts_its_wait_again(project):
    project.snapshot({"a": "1"})
    away = project.root.with_name("away")
    project.root.rename(away)
    prune(project)
    away.rename(project.root)
    prune(project)
    project.root.rename(away)

    with days_later(15):
        prune(project)

    assert holds(project, "1")


def test_a_much_edited_file_is_stored_as_deltas(project):
    lines = [noise(number, 25).hex() for number in range(2000)]
    made = []
    for number in range(80):
        lines[number * 23] = f"edit {number}"
        made.append((project.snapshot({"a": "\n".join(lines)}), "\n".join(lines)))

    prune(project)

    (pack,) = project.ctx.workspace.objects.pack_folder.glob("*.pack")
    assert pack.stat().st_size < 60_000 + 80 * 700
    assert all(saved(project, snapshot, "a").decode() == text for snapshot, text in made)
    assert_sound(project)


def test_pruning_an_empty_home_makes_nothing(project):
    assert "now takes 0 B" in project.tm("prune").stdout
    assert not project.home.path.exists()

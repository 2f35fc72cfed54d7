from agent_time_machine.server.actions import recording
from agent_time_machine.store.history.versions import last_saved_in, versions


def ids(project, path):
    return [point.id for point in versions(project.ctx.workspace, path)]


def test_each_version_is_offered_once_under_the_snapshot_that_made_it(project):
    first = project.snapshot({"src/a": "1", "b": "1"})
    project.snapshot({"src/a": "2"})
    third = project.snapshot({"src/a": "3"})
    again = project.snapshot({"src/a": "2"})
    project.snapshot({"b": "2"})

    assert ids(project, b"src/a") == [again, third, first]
    assert ids(project, b"src") == [again, third, first]
    assert ids(project, b"src/never") == []


def test_a_deleted_file_was_last_saved_just_before_its_deletion(project):
    project.snapshot({"a": "1", "b": "1"})
    deletion = project.snapshot({"a": None})
    latest = project.snapshot({"b": "2"})

    assert ids(project, b"a") == [f"{deletion}^"]
    assert last_saved_in(project.ctx.workspace, b"a") == f"{deletion}^"
    assert last_saved_in(project.ctx.workspace, b"b") == latest


def test_a_file_that_outgrew_the_limit_names_its_last_saved_state(project):
    project.configure("max_file_mb = 0.001")
    project.snapshot({"log": "short", ".env": "KEY=1"})
    outgrown = project.snapshot({"log": "x" * 2000})
    project.snapshot({"log": "x" * 3000})

    assert last_saved_in(project.ctx.workspace, b"log") == f"{outgrown}^"
    assert last_saved_in(project.ctx.workspace, b".env") is None


def test_a_gap_that_was_saved_for_a_while_names_that_snapshot(project):
    project.configure("max_file_mb = 0.001")
    project.snapshot({"big": "x" * 2000})
    assert project.json("status")["gaps"][0]["last_saved_in"] is None

    small = project.snapshot({"big": "x"})
    last = project.snapshot({"big": "x" * 2000})

    (gap,) = recording.snapshot(project.ctx, by_person=True)["gaps"]
    assert gap["last_saved_in"] in (small, f"{last}^")

import shutil
import time

import pytest

from agent_time_machine.server.actions import plans, recording
from agent_time_machine.server.actions.status import status
from agent_time_machine.store.history.versions import last_saved_in, versions
from agent_time_machine.store.platform.typed_commands import joined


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
    project.configure("max_file_mb = 0.001\nvault = false")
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


def caught(project, files):
    """As the recorder does, part way through somebody's command."""
    project.write(files)
    project.ctx.catch_up([])
    return project.ctx.workspace.snapshots.latest().id


def test_a_folder_that_was_caught_half_deleted_is_offered_whole(project):
    project.snapshot({"src/a": "1", "src/b": "1", "src/c": "1", "other": "1"})
    began = caught(project, {"src/a": None})
    caught(project, {"src/b": None})
    caught(project, {"src": None})

    assert ids(project, b"src") == [f"{began}^"]


def test_a_file_deleted_long_before_its_folder_stays_deleted(project, monkeypatch):
    first = project.snapshot({"src/a": "1", "src/b": "1", "other": "1"})
    caught(project, {"src/a": None})
    an_hour_on = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: an_hour_on)
    deletion = caught(project, {"src": None})

    assert ids(project, b"src") == [f"{deletion}^", first]


@pytest.mark.parametrize("end_is_recorded", [False, True])
def test_a_project_that_was_caught_half_deleted_comes_back_whole(project, end_is_recorded):
    whole = {"a": "1", "src/b": "2", "c": "3"}
    project.snapshot(whole)
    began = caught(project, {"a": None})
    caught(project, {"src": None})
    shutil.rmtree(project.root)
    if end_is_recorded:
        plans.undo(project.ctx, began)

    (warning,) = status(project.ctx)["warnings"]
    project.restore("last")

    assert joined(["tm", "-C", str(project.root), "restore", f"{began}^", "--ignored"]) in warning
    assert project.files() == whole


def test_a_deletion_that_took_the_ignore_rules_first_is_still_one_deletion(project):
    whole = {".gitignore": "node_modules\n", "a": "1", "b": "2"}
    project.snapshot(whole)
    project.write({"node_modules/x/index.js": "1"})
    caught(project, {".gitignore": None, "a": None})
    shutil.rmtree(project.root)

    project.restore("last")

    assert project.files() == whole


def test_a_rename_just_before_a_folder_is_deleted_is_kept(project):
    project.snapshot({"src/a": "1", "other": "1"})
    caught(project, {"src/a": None, "src/b": "new"})
    deletion = caught(project, {"src": None})

    assert ids(project, b"src")[0] == f"{deletion}^"

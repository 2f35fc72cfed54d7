import shutil
import time
from unittest import mock

from agent_time_machine.server.actions.status import status, workspaces
from agent_time_machine.store.home.notices import Topic
from agent_time_machine.store.platform.typed_commands import quoted
from tests.project import Project


def warnings(project):
    return " ".join(status(project.ctx)["warnings"])


def test_a_healthy_workspace_has_no_warning_and_asking_records_nothing(project):
    project.configure("vault = false")
    project.snapshot({"a": "1", ".env": "K=1"})
    latest = project.edit({"a": "2"}, agent="codex")
    project.write({"a": "3"})

    state = status(project.ctx)

    assert (state["latest"], state["snapshot_count"], state["warnings"]) == (latest, 2, [])
    assert [agent["agent"] for agent in state["agents"]] == ["codex"]
    assert [gap["path"] for gap in state["gaps"]] == [".env"]
    assert state["store_bytes"] > 0 and not state["recorder"]["running"]


def test_an_unrecorded_folder_points_to_the_timeline_around_it(project):
    assert "Start with `tm snapshot`" in warnings(project)
    project.snapshot({"src/a": "1"})

    (warning,) = status(project.ctx.of(project.root / "src"))["warnings"]

    assert f"`tm -C {quoted(str(project.root))} list`" in warning


def test_a_pause_is_a_warning_until_it_ends(project):
    project.snapshot({"a": "1"})

    project.ctx.workspace.facts.put("paused", {"until": None})
    assert "`tm resume`" in warnings(project)
    project.ctx.workspace.facts.put("paused", {"until": time.time() - 1})
    assert not status(project.ctx)["paused"] and warnings(project) == ""


def test_a_failure_in_the_background_is_told_with_its_hint(project):
    project.snapshot({"a": "1"})
    failure = {"message": "The disk is full.", "hint": "Free some."}
    with mock.patch("time.time", return_value=time.time() - 130):
        project.home.notices.post(project.ctx.workspace.id, Topic.FAILURE, failure)

    assert warnings(project) == "Recording failed 2 min ago: The disk is full. Free some."


def test_a_folder_in_anothers_place_is_flagged(project):
    project.snapshot({"a": "1"})
    project.root.rename(project.root.with_name("aside"))
    project.snapshot({"b": "1"})

    assert "Another folder took this one's place" in warnings(project)


def test_workspaces_lists_deleted_and_damaged_timelines_too(project, tmp_path):
    project.snapshot({"a": "1"})
    with Project(tmp_path / "gone") as gone, Project(tmp_path / "damaged") as damaged:
        gone.snapshot({"a": "1"})
        damaged.snapshot({"a": "1"})
        ledger = damaged.ctx.workspace.sql.path
    shutil.rmtree(gone.root)
    ledger.unlink()

    found = workspaces(project.ctx)["workspaces"]

    assert [(each["path"], each["exists"], each["snapshot_count"]) for each in found] == [
        (str(gone.root), False, 1),
        (str(project.root), True, 1),
        (str(damaged.root), True, 0),
    ]


def test_unsaved_files_are_counted_whole_and_each_has_its_figures(project):
    project.configure("max_file_mb = 0.001")
    project.snapshot({".gitignore": "__pycache__/\n"})
    large = {f"d{n}/big": "x" * 2048 for n in range(70)}
    project.snapshot(large | {f"d{n}/__pycache__/a.pyc": "" for n in range(9)})

    found = project.json("status")

    assert (found["unsaved_count"], found["gap_count"]) == (70, 79)
    assert found["gaps"][0]["detail"] == (
        "2.0 KB, larger than max_file_mb (1.0 KB); raise that in config.toml"
    )
    said = project.tm("list").stdout
    assert "d1/big and 68 more" in said


def test_an_unsaved_file_keeps_its_size_once_it_is_gone(project):
    project.configure("max_file_mb = 0.001")
    project.snapshot({"big": "x" * 2048})
    removal = project.edit({"big": None})

    (lost,) = project.json("undo", removal, "--dry-run")["gaps"]

    assert "2.0 KB, larger than max_file_mb (1.0 KB)" in lost["detail"]

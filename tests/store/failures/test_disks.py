"""Power cuts, permissions, and files that will not hold still."""

import os
import threading

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.history import listing, showing
from agent_time_machine.store.model.errors import CannotWrite
from tests.project import Project
from tests.store.failures.faults import as_an_ordinary_user
from tests.store.upkeep.stores import assert_sound, saved


def test_a_power_cut_that_empties_every_unsynced_file_loses_nothing(project):
    made = [project.snapshot({"a": text}) for text in ("1", "2")]
    folder = project.ctx.workspace.folder
    project.ctx.close()
    for pattern in ("store/objects/??/*", "store/refs/time-machine/*", "index"):
        for file in folder.glob(pattern):
            file.write_bytes(b"")

    assert [saved(project, snapshot, "a") for snapshot in made] == [b"1", b"2"]
    project.restore(made[0])
    assert project.files() == {"a": "1"}
    assert_sound(project)


def test_a_read_only_folder_is_reported_and_the_rest_is_restored(project):
    first = project.snapshot({"locked/a": "1", "open/b": "1"})
    project.snapshot({"locked/a": "2", "open/b": "2"})
    (project.root / "locked").chmod(0o555)

    plan = as_an_ordinary_user(lambda: project.restore(first, paths=["locked/a", "open"]))

    assert [conflict["path"] for conflict in plan["conflicts"]] == ["locked/a"]
    assert project.files() == {"locked/a": "2", "open/b": "1"}


def test_a_read_only_home_can_be_read_and_stops_a_restore_before_any_write(project):
    first = project.snapshot({"a": "1"})
    plan = plans.restore(project.ctx, project.snapshot({"a": "2"}) + "^")
    project.ctx.close()
    everything = [project.home.path, *project.home.path.rglob("*")]
    for path in everything:
        path.chmod(0o500 if path.is_dir() else 0o400)

    def use_it():
        with Project(project.root) as reader:
            assert saved(reader, first, "a") == b"1"
            assert "not recorded yet" in listing.list_snapshots(reader.ctx)["warnings"][0]
            with pytest.raises(CannotWrite):
                reader.apply(plan)

    as_an_ordinary_user(use_it)

    assert project.files() == {"a": "2"}
    for path in everything:
        path.chmod(0o700)
    assert project.apply(plan)["applied"]


@pytest.mark.parametrize("name", ["file", "folder"])
def test_what_is_unreadable_is_a_gap_until_it_can_be_read(any_project, name):
    project = any_project
    project.write({"file": "1", "folder/a": "1", "other": "1"})
    (project.root / name).chmod(0)

    first = as_an_ordinary_user(project.snapshot)
    (project.root / name).chmod(0o700)
    second = as_an_ordinary_user(project.snapshot)

    gaps = showing.show(project.ctx, first)["gaps"]
    assert [(gap["path"], gap["reason"]) for gap in gaps] == [(name, "unreadable")]
    assert saved(project, second, "file") == saved(project, second, "folder/a") == b"1"


def test_a_file_that_is_being_written_is_saved_whole_or_not_at_all(any_project):
    project, size, done = any_project, 2 << 20, threading.Event()
    project.snapshot({"busy": bytes(size)})

    def rewrite():
        with open(project.root / "busy", "r+b") as file:
            while not done.is_set():
                for byte in (b"a", b"b", b"c"):
                    os.pwrite(file.fileno(), byte * size, 0)

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        made = {project.snapshot() for _ in range(25)}
    finally:
        done.set()
        writer.join()

    for snapshot in made:
        if gaps := showing.show(project.ctx, snapshot)["gaps"]:
            assert gaps[0]["reason"] == "changing"
        else:
            assert len(set(saved(project, snapshot, "busy"))) == 1
    assert saved(project, project.snapshot(), "busy") == b"c" * size

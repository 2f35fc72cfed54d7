"""A disk is stood in for by a registration that names a folder as its mount point."""

import shutil

import pytest

from agent_time_machine.server.actions.status import status
from agent_time_machine.store.model.errors import NotRecorded
from tests.project import Project
from tests.store.upkeep.stores import days_later, ids, prune


def register_as(project, **fields):
    project.home.registry.save(project.ctx.workspace.registration._replace(**fields))


def wait_a_year(project):
    for days in (0, 100, 365):
        with days_later(days):
            prune(project)


@pytest.mark.parametrize("below", ["", "shop"], ids=["the mount point", "a folder in it"])
@pytest.mark.parametrize("mount_point_stays", [True, False])
def test_a_disk_that_is_not_mounted_keeps_its_timeline(tmp_path, below, mount_point_stays):
    disk = tmp_path / "usb"
    with Project(disk / below) as project:
        made = [project.snapshot({"a": "1"}), project.snapshot({"a": "2"})]
        register_as(project, mount=str(disk))
        with project.call("umount usb"):
            disk.rename(tmp_path / "unplugged")
            if mount_point_stays:
                disk.mkdir()

        project.ctx.catch_up()
        with pytest.raises(NotRecorded, match="not mounted"):
            project.restore(made[0])
        wait_a_year(project)

        assert "not mounted" in status(project.ctx)["warnings"][0]
        shutil.rmtree(disk, ignore_errors=True)
        (tmp_path / "unplugged").rename(disk)
        project.snapshot()
        assert ids(project) == made and status(project.ctx)["warnings"] == []


@pytest.mark.parametrize("known", [{"mount": ""}, {"file_system": 1}], ids=["unknown", "another"])
def test_a_folder_is_not_deleted_unless_its_own_disk_says_so(project, known):
    made = project.snapshot({"a": "1"})
    register_as(project, **known)
    shutil.rmtree(project.root)

    wait_a_year(project)

    assert ids(project) == [made]


def test_a_registration_learns_its_disk_at_the_next_look(project):
    project.snapshot({"a": "1"})
    known = project.ctx.workspace.registration
    register_as(project, mount="", file_system=0)

    project.snapshot({"a": "2"})

    assert known.mount and project.ctx.workspace.registration == known


@pytest.mark.needs("birth times")
def test_a_folder_that_was_moved_and_not_used_keeps_its_timeline(project, tmp_path):
    made = project.snapshot({"a": "1"})
    (tmp_path / "archive").mkdir()
    moved = project.root.rename(tmp_path / "archive/old")

    wait_a_year(project)

    with Project(moved) as found:
        assert found.snapshot() == made

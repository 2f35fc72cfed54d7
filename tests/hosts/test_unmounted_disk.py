"""A real mount that goes away and comes back, seen only by this test's thread."""

import ctypes
import os

import pytest

from agent_time_machine.server.actions.status import status
from tests.hosts.test_full_disk import on_a_small_disk
from tests.project import Project
from tests.store.upkeep.stores import ids
from tests.store.upkeep.test_missing_folders import wait_a_year

_MS_MOVE = 0x2000


def move_mount(source, target):
    assert ctypes.CDLL(None).mount(bytes(source), bytes(target), None, _MS_MOVE, None) == 0


@pytest.mark.parametrize("below", ["", "shop"])
@pytest.mark.parametrize("disk_is_known", [True, False])
def test_a_timeline_outlasts_its_disks_absence(tmp_path, below, disk_is_known):
    disk, drawer = tmp_path / "disk", tmp_path / "drawer"
    drawer.mkdir()

    def work():
        with Project(disk / below) as project:
            made = [project.snapshot({"a": "1"}), project.snapshot({"a": "2"})]
            known = project.ctx.workspace.registration
            assert known.mount == str(disk)
            if not disk_is_known:
                project.home.registry.save(known._replace(mount="", file_system=0))
            move_mount(disk, drawer)
            assert os.listdir(disk) == []

            project.ctx.catch_up()
            wait_a_year(project)

            move_mount(drawer, disk)
            project.snapshot()
            assert ids(project) == made and status(project.ctx)["warnings"] == []

    on_a_small_disk(disk, work)

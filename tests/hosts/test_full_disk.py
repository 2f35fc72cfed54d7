"""A real file system that fills up: a small tmpfs that only this test's thread can see."""

import contextlib
import ctypes
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_time_machine.store.model.errors import CannotWrite, RestoreInterrupted
from tests.hosts.installs import unavailable
from tests.project import Project
from tests.store.upkeep.stores import assert_sound, ids, leftovers, noise, prune, saved

_CLONE_NEWNS, _PRIVATE_THROUGHOUT = 0x20000, 0x44000


def on_a_small_disk(folder, work):
    def mounted():
        libc = ctypes.CDLL(None, use_errno=True)
        folder.mkdir()
        if (
            libc.unshare(_CLONE_NEWNS)
            or libc.mount(b"none", b"/", None, _PRIVATE_THROUGHOUT, None)
            or libc.mount(b"tmpfs", os.fsencode(folder), b"tmpfs", 0, b"size=12m")
        ):
            unavailable(f"Mounting needs root: {os.strerror(ctypes.get_errno())}.")
        work()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(mounted).result()


def fill(filler, leaving=0):
    with contextlib.suppress(OSError), open(filler, "ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))
    os.truncate(filler, filler.stat().st_size - leaving)


@pytest.mark.parametrize("free", [0, 4096, 20_000, 100_000, 700_000])
def test_a_full_home_refuses_a_snapshot_and_keeps_every_earlier_one(tmp_path, free):
    disk = tmp_path / "disk"

    def work():
        with Project(tmp_path / "project", home=disk / "home") as project:
            first = project.snapshot({"a": "1"})
            fill(disk / "filler", leaving=free)

            with pytest.raises(CannotWrite, match="Cannot write"):
                project.snapshot({"a": noise(1)})
            with pytest.raises(CannotWrite):
                project.restore(first)

            assert (project.root / "a").read_bytes() == noise(1)
            (disk / "filler").unlink()
            project.restore(first)
            project.redo()
            assert (project.root / "a").read_bytes() == noise(1) and leftovers(project) == []
            assert_sound(project)

    on_a_small_disk(disk, work)


def test_a_full_workspace_interrupts_a_restore_with_every_file_whole(tmp_path):
    disk = tmp_path / "disk"

    def work():
        with Project(disk / "project") as project:
            first = project.snapshot({name: noise(name) for name in "abc"})
            project.snapshot(dict.fromkeys("abc", "small"))
            fill(disk / "filler", leaving=1_500_000)

            with pytest.raises(RestoreInterrupted, match="No space left"):
                project.restore(first)

            assert project.files() == dict.fromkeys("abc", "small")
            (disk / "filler").unlink()
            project.tm("approve", "--yes")
            assert all((project.root / name).read_bytes() == noise(name) for name in "abc")

    on_a_small_disk(disk, work)


@pytest.mark.parametrize("free", [0, 200_000])
def test_pruning_frees_a_full_disk(tmp_path, free):
    disk = tmp_path / "disk"

    def work():
        with Project(tmp_path / "project", home=disk / "home") as project:
            made = [project.snapshot({"a": noise(number)}) for number in range(7)]
            project.configure("keep_last = 1\nretention_days = 0")
            project.ctx.close()
            fill(disk / "filler", leaving=free)

            assert not prune(project)["failed"]

            assert ids(project) == made[-1:] and saved(project, made[-1], "a") == noise(6)
            assert os.statvfs(disk).f_bavail * 4096 > 4 << 20
            assert_sound(project)

    on_a_small_disk(disk, work)

"""With no watcher, old and unchanged folders are not listed. No change may hide behind that."""

import os

import pytest

from agent_time_machine.store.platform import folder_sums, stamp_readers, stamps, workers
from tests.project import picture


def rewrite_keeping_its_time(root):
    before = (root / "src/a").stat()
    (root / "src/a").write_text("2")
    os.utime(root / "src/a", ns=(before.st_atime_ns, before.st_mtime_ns))


def swap_for_a_link(root):
    (root / "src/deep").rename(root / "moved")
    (root / "src/deep").symlink_to("../moved")


CHANGES = {
    "a new file": lambda root: (root / "src/deep/new").write_text("1"),
    "a new folder": lambda root: (root / "empty/new").mkdir(),
    "a deletion": lambda root: (root / "src/deep/b").unlink(),
    "a rename": lambda root: (root / "src/deep").rename(root / "src/other"),
    "a folder's mode": lambda root: (root / "src/deep").chmod(0o700),
    "a file's mode": lambda root: (root / "src/a").chmod(0o600),
    "an edit that keeps size and time": rewrite_keeping_its_time,
    "a link in a folder's place": swap_for_a_link,
}


@pytest.fixture
def readers(project, monkeypatch):
    """The processes that read stamps, started as for a large tree on three cores."""
    monkeypatch.setattr(stamp_readers, "NAMES_PER_READER", 1)
    monkeypatch.setattr(workers, "cores", lambda: 3)
    (project.root / "empty").mkdir()
    project.snapshot({"src/a": "1", "src/deep/b": "1", "z/c": "1"})
    project.snapshot()
    return project.pool.handle(project.root).tracker._poller._readers._children


def assert_all_is_saved(project, copy):
    project.restore(project.snapshot(), to=str(copy))
    assert picture(copy) == picture(project.root)


needs_sums = pytest.mark.skipif(not folder_sums.is_available(), reason="this system has no sums")


@needs_sums
def test_a_sum_covers_every_name_of_a_large_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # So that it is put back.
    names = [str(number) for number in range(600)]
    for name in names:
        (tmp_path / name).touch()
    folder = [(bytes(tmp_path), "/".join(names).encode())]
    seen = folder_sums.sums(folder)
    assert folder_sums.sums(folder) == seen

    for name in ("0", "254", "255", "256", "599"):
        (tmp_path / name).write_text("1")
        seen += folder_sums.sums(folder)
    (tmp_path / "300").unlink()

    assert len({*seen}) == 6
    assert folder_sums.sums(folder) == [folder_sums.UNKNOWN]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    "trusted", ["listed_at", pytest.param("sum", marks=[pytest.mark.slow, needs_sums])]
)
def test_it_is_found_in_a_tree_that_has_long_been_still(
    project, monkeypatch, tmp_path, trusted, change
):
    if trusted == "sum":
        monkeypatch.setattr(stamp_readers, "NAMES_PER_READER", 1)
        monkeypatch.setattr(workers, "cores", lambda: 1)
    monkeypatch.setattr(stamps, "COARSEST_TICK_NS", 20_000_000)
    (project.root / "empty").mkdir()
    project.snapshot({"src/a": "1", "src/deep/b": "1"})
    poller = project.pool.handle(project.root).tracker._poller
    while sum(bool(getattr(one, trusted)) for one in poller._polled.values()) < 4:
        project.snapshot()

    CHANGES[change](project.root)

    assert_all_is_saved(project, tmp_path / "copy")


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_it_is_found_by_several_processes(project, readers, tmp_path, change):
    first = [*readers]

    CHANGES[change](project.root)

    assert_all_is_saved(project, tmp_path / "copy")
    assert readers[:2] == first[:2] and len(first) >= 2


@pytest.mark.slow
def test_a_killed_reader_loses_nothing_and_none_outlives_the_writer(project, readers, tmp_path):
    readers[-1].kill()
    readers[-1].wait()

    project.write({"src/deep/b": "2"})

    assert_all_is_saved(project, tmp_path / "copy")
    project.snapshot()
    again = [*readers]
    project.pool.close()
    assert again and all(child.poll() is not None for child in again)

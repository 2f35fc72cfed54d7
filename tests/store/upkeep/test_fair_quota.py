"""`project` is a small, quiet workspace, and `hog` one that writes a lot."""

import subprocess

import pytest

from agent_time_machine.server.actions import upkeep
from agent_time_machine.server.actions.status import status
from agent_time_machine.store.upkeep.pruning import preview
from tests.project import Project
from tests.sampling import slow
from tests.store.upkeep.stores import MB, assert_sound, holds, ids, noise, prune, saved, used

KB = 1024


@pytest.fixture
def hog(tmp_path, project):
    with Project(tmp_path / "hog") as made:
        yield made


def edits(project, count=3):
    return [project.edit({"src/app.py": f"edit {number}"}) for number in range(count)]


def assert_all_undone(project, made):
    for snapshot in reversed(made):
        plan = project.undo(snapshot)
        assert (plan["gap_count"], plan["conflict_count"]) == (0, 0)
    assert not (project.root / "src/app.py").exists()


def one_file(number):
    return {"data.bin": noise(number, 600 * KB)}


def small_files(number):
    return {f"data/{n % 5}/{n}.json": noise(number * 1000 + n, 4 * KB) for n in range(150)}


def ignored_file(number):
    return {".gitignore": "*.log", "run.log": noise(number, 600 * KB)}


@pytest.mark.parametrize("bulk", [one_file, slow(small_files), slow(ignored_file)])
@pytest.mark.parametrize("hog_is_older", [True, slow(False)])
@pytest.mark.needs("moving open files")  # Else a deleted pack is listed while `hog` reads it.
def test_the_hog_pays_with_its_bulk_and_all_source_history_stays(project, hog, bulk, hog_is_older):
    quiet = [] if hog_is_older else edits(project)
    source, calls = edits(hog), []
    for number in range(9):
        with hog.call("./generate") as call:
            hog.write({**bulk(number), "src/notes.py": f"run {number}"})
        calls.append(call.id)
    quiet = quiet or edits(project)
    project.configure("quota_mb = 4")

    (expected,) = upkeep.prune(project.ctx, apply=False)["workspaces"]
    (loss,) = prune(project)["workspaces"]

    assert used(project) <= 4 * MB
    assert loss["workspace"] == expected["workspace"] == str(hog.root) and not loss["evicted"]
    assert loss["evicted_version_count"] and expected["evicted_version_count"]
    assert not holds(hog, [*bulk(0).values()][-1]) and holds(hog, [*bulk(7).values()][-1])
    assert [saved(hog, one, "src/notes.py") for one in calls] == [b"run %d" % n for n in range(9)]
    assert_all_undone(project, quiet)
    assert_all_undone(hog, source)
    assert_sound(project)


@pytest.mark.parametrize(
    ("name", "count", "size"),
    [
        ("assets/chunk{n}-{build}.js", 7, 55),
        slow("src/{build}.py", 1, 400),
        slow("builds/{build}/{n}/main.js", 7, 55),
        slow("out-{build}.{n}", 40, 10),
        slow("src/state.json", 1, 500),
    ],
)
def test_churn_goes_before_source_history_whatever_its_names(project, name, count, size):
    source, last = edits(project), {}
    for build in range(12):
        new = {
            name.format(n=n, build=build): noise(build * 99 + n, size * KB) for n in range(count)
        }
        project.snapshot(dict.fromkeys(last) | new)
        last = new
    project.configure("quota_mb = 2")

    (loss,) = prune(project)["workspaces"]

    assert used(project) <= 2 * MB and loss["evicted_version_count"] and not loss["evicted"]
    assert_all_undone(project, source)


@pytest.mark.slow
def test_two_hogs_are_cut_to_one_level(project, hog, tmp_path):
    with Project(tmp_path / "third") as third:
        quiet = edits(project)
        for each, count in ((hog, 6), (third, 12)):
            for number in range(count):
                each.snapshot(one_file(number))
        project.configure("quota_mb = 7")

        prune(project)

        sizes = [status(each.ctx)["store_bytes"] for each in (hog, third)]
    assert used(project) <= 7 * MB and min(sizes) > 2 * MB
    assert_all_undone(project, quiet)


def test_an_undo_names_the_version_that_it_lacks_and_takes_back_the_rest(project):
    calls = []
    for number in range(6):
        with project.call("./generate") as call:
            project.write({**one_file(number), f"{number}.txt": "made"})
        calls.append(call.id)
    project.configure("quota_mb = 2")
    assert "old versions of bulky files, such as data.bin" in project.tm("prune", "--yes").stdout

    replaced = project.json("undo", calls[1], "--yes", status=4)
    created = project.undo(calls[0])

    assert [(gap["path"], gap["reason"]) for gap in replaced["gaps"]] == [("data.bin", "evicted")]
    assert [conflict["path"] for conflict in created["conflicts"]] == ["data.bin"]
    assert set(project.files()) == {"data.bin", "2.txt", "3.txt", "4.txt", "5.txt"}
    assert project.restore(calls[1])["gap_count"] == 1
    assert (project.root / "data.bin").read_bytes() == one_file(5)["data.bin"]


@pytest.mark.slow
def test_with_no_bulky_file_the_hog_loses_its_oldest_snapshots(project, hog):
    quiet = edits(project)
    made = [hog.snapshot({"kept.bin": noise(99, 600 * KB)})]
    for number in range(60):
        made += [
            hog.snapshot({str(number): noise(number, 100)}),
            hog.snapshot({str(number): None}),
        ]
    project.configure(f"quota_mb = {prune(project)['bytes_after'] / MB - 0.01}")

    assert [loss.registration.path for loss in preview(project.home).losses] == [str(hog.root)]
    prune(project)

    assert 1 < len(ids(hog)) < 120 and ids(hog) == made[-len(ids(hog)) :]
    assert_all_undone(project, quiet)


@pytest.mark.parametrize("size", [500 * KB, slow(5 * KB)], ids=["large files", "small files"])
def test_a_data_set_that_fills_the_quota_leaves_room_for_everyones_edits(project, hog, size):
    project.configure("quota_mb = 8")
    hog.snapshot({"src/old.py": "old"})
    for batch in range(2):
        data = {f"data/{batch}-{n}": noise(batch * 9999 + n, size) for n in range(8 * MB // size)}
        last = hog.snapshot({**data, "src/old.py": f"run {batch}"}, label=f"pinned-{batch}")
        assert saved(hog, last, "src/old.py") == b"run %d" % batch

    quiet, source = edits(project), edits(hog)
    prune(project)

    assert 5 * MB < used(project) <= 8 * MB
    assert "share of the quota" in status(hog.ctx)["warnings"][0]
    assert "quota" not in " ".join(status(project.ctx)["warnings"])
    assert_all_undone(project, quiet)
    assert_all_undone(hog, source)


def test_a_home_that_is_over_its_quota_for_good_still_protects_a_small_workspace(project, hog):
    earlier = edits(project)
    hog.snapshot({f"data/{n}": noise(n) for n in range(8)})
    project.configure("quota_mb = 5")
    prune(project)

    later = project.edit({"src/app.py": "later"})

    assert_all_undone(project, [*earlier, later])


def test_a_pulled_timeline_pays_like_any_other(project, tmp_path):
    remote = tmp_path / "remote.git"
    subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
    with Project(tmp_path / "far", home=tmp_path / "far-home") as far:
        for number in range(6):
            far.snapshot({"data.bin": noise(number, 200 * KB), "a": str(number)})
        far.tm("--home", str(far.home.path), "push", str(remote))
    quiet = edits(project)
    project.tm("pull", str(remote))
    project.configure(f"quota_mb = {prune(project)['bytes_after'] / MB - 0.2}")

    (loss,) = prune(project)["workspaces"]

    assert loss["workspace"] != str(project.root)
    assert loss["evicted_paths"] == ["data.bin"] and not loss["evicted"]
    assert_all_undone(project, quiet)
    assert_sound(project)

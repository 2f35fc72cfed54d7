"""On a volume that ignores case and Unicode form, as macOS's do. Elsewhere most are skipped.

tests/hosts/test_folding_disk.py mounts such a volume, and runs these on it.
"""

import os
from unicodedata import normalize

import pytest

from agent_time_machine.store.platform import spelling
from tests.project import Project
from tests.server.events.dialects import Claude, changed

COMPOSED, DECOMPOSED = normalize("NFC", "café.md"), normalize("NFD", "café.md")
OTHERWISE = [("README.md", "readme.md"), ("Docs/Guide.md", "docs/GUIDE.md"), (DECOMPOSED, COMPOSED)]


def is_also_found_as(folder, name, other):
    (probe := folder / "probe").mkdir()
    (probe / name).parent.mkdir(exist_ok=True)
    (probe / name).touch()
    return (probe / other).exists()


@pytest.fixture
def folding(tmp_path):
    if not is_also_found_as(tmp_path, "A", "a"):
        pytest.skip("this volume tells case apart")


@pytest.fixture(params=OTHERWISE, ids=["case", "folder", "form"])
def names(request, tmp_path):
    if not is_also_found_as(tmp_path, *request.param):
        pytest.skip("this volume tells them apart")
    return request.param


def recorded(project):
    """The files of the newest state."""
    trees, latest = project.ctx.workspace.trees, project.ctx.workspace.snapshots.latest()
    found = trees.diff(None, trees.root(latest.after))
    return sorted(os.fsdecode(one.path) for one in found if one.after.is_content)


def test_the_volume_says_whether_it_folds_case_and_is_not_written_to(tmp_path):
    folds = is_also_found_as(tmp_path, "A", "a")
    (tmp_path / "12/34").mkdir(parents=True)
    before = tmp_path.stat().st_mtime_ns

    assert spelling.folds_case(bytes(tmp_path / "12/34/missing")) == folds
    assert spelling.real_path(tmp_path / "PROBE/a/New") == str(
        tmp_path.resolve() / ("probe/A/New" if folds else "PROBE/a/New")
    )
    assert tmp_path.stat().st_mtime_ns == before


def test_two_spellings_stay_two_files_where_the_volume_tells_them_apart(project, tmp_path):
    if is_also_found_as(tmp_path, "A", "a"):
        pytest.skip("this volume folds case")
    project.snapshot({"README": "1", "readme": "2", ".GIT/a": "3"})
    os.link(project.root / "README", project.root / "Readme")

    Claude(project).write("readme", "4")

    assert recorded(project)[0] == ".GIT/a"
    project.undo()
    assert project.files() == {"README": "1", "Readme": "1", "readme": "2", ".GIT/a": "3"}


def test_a_call_that_spells_a_name_otherwise_changes_that_file(project, names):
    (on_disk, typed), claude = names, Claude(project)
    project.snapshot({on_disk: "1"})

    claude.write(typed, "2")

    assert [*map(changed, claude.calls())] == [[on_disk]] and recorded(project) == [on_disk]
    project.undo()
    assert project.files() == {on_disk: "1"}


def test_an_ignored_file_that_is_removed_by_another_spelling_comes_back(project, names):
    on_disk, typed = names
    project.snapshot({".gitignore": "*.md\n"})
    project.write({on_disk: "x" * 3_000_000})

    Claude(project).shell(f"rm {typed}")

    project.undo()
    assert project.files() == {".gitignore": "*.md\n", on_disk: "x" * 3_000_000}


def test_a_scan_that_is_asked_for_another_spelling_makes_no_second_file(project, names):
    on_disk, typed = names
    project.snapshot({on_disk: "1"})

    project.edit({typed: "2"})

    assert recorded(project) == [on_disk]


def test_a_person_may_spell_a_path_otherwise(project, names):
    on_disk, typed = names
    first = project.snapshot({on_disk: "1", "other": "1"})
    project.snapshot({on_disk: "2", "other": "2"})

    project.tm("restore", first, typed, "--yes")

    assert project.files() == {on_disk: "1", "other": "2"}


@pytest.mark.parametrize(
    ("command", "after"),
    [
        ("mv readme t && mv t README", ["README", "src/a"]),
        ("echo 2 > t && rm README && mv t ReadMe", ["ReadMe", "src/a"]),
        ("mv src t && mv t Src", ["Src/a", "readme"]),
        ("mkdir New && echo 2 > new/b", ["New/b", "readme", "src/a"]),
    ],
)
def test_a_call_that_changes_a_spelling_owns_all_of_that(project, folding, command, after):
    project.snapshot({"readme": "1", "src/a": "1"})

    Claude(project).shell(command)

    assert recorded(project) == after
    project.undo()
    assert project.files() == {"readme": "1", "src/a": "1"}
    assert recorded(project) == ["readme", "src/a"]


def test_the_name_before_a_rename_still_means_the_file_of_that_time(project, folding):
    first = project.snapshot({"readme": "old\n"})
    (project.root / "readme").rename(project.root / "README")
    project.snapshot({"README": "new\n"})

    assert "old" in project.tm("show", first, "readme").stdout


def test_a_folder_is_one_timeline_however_it_is_spelt(tmp_path, folding):
    with Project(tmp_path / "Shop") as project:
        project.snapshot({"a": "1"})
        Claude(project, root=tmp_path / "shop").shell("echo 2 > a")
        project.tm("-C", str(tmp_path / "SHOP"), "undo", "--yes")
        project.tm("snapshot", cwd=tmp_path / "sHOP")

        assert project.files() == {"a": "1"}
        assert [known.path for known in project.home.registry.all()] == [str(project.root)]


def test_a_folder_keeps_its_timeline_when_only_its_case_changes(tmp_path, folding):
    with Project(tmp_path / "Shop") as project:
        first = project.snapshot({"a": "1"})
    (tmp_path / "Shop").rename(tmp_path / "shop")

    with Project(tmp_path / "shop") as project:
        project.snapshot({"a": "2"})
        project.restore(first)

        assert project.files() == {"a": "1"}
        assert [known.path for known in project.home.registry.all()] == [str(project.root)]


def test_a_file_does_not_come_back_over_a_later_one_that_is_spelt_otherwise(project, names):
    (first, later), claude = names, Claude(project)
    project.snapshot({first: "1"})
    claude.shell(f"rm -r {first.partition('/')[0]}")
    [removal] = claude.calls()
    project.snapshot({later: "2"})

    refused = project.tm("undo", removal["id"], "--yes", "--force", status=None)

    assert f"the same name as {later.partition('/')[0]}" in refused.stdout + refused.stderr
    assert project.files() == {later: "2"}


def test_gits_folder_is_known_in_any_case(project, folding):
    project.snapshot({".GIT/hooks/a": "1", "b": "1"})

    assert recorded(project) == ["b"]

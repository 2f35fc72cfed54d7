"""What a file is beside its content: its date, and its other names."""

import os

import pytest

from tests.project import Project
from tests.server.events.dialects import Claude

SUMMER = 1_563_000_000_123_456_789
PHOTOS = ["photos/2019/a.jpg", "photos/b.jpg", "photos/2019", "photos"]


def dates(root, names):
    return [os.lstat(root / name).st_mtime_ns for name in names]


def set_dates(root, names, first=SUMMER):
    for number, name in enumerate(names):
        os.utime(root / name, ns=(first, first + number * 10**9))
    return dates(root, names)


def is_one_file(root, *names):
    return len({os.stat(root / name).st_ino for name in names}) == 1


@pytest.fixture(params=["scanning", pytest.param("watching", marks=pytest.mark.slow)])
def any_project(request, tmp_path):
    with Project(tmp_path / "project", watching=request.param == "watching") as made:
        yield made


@pytest.fixture
def claude(any_project):
    return Claude(any_project)


@pytest.fixture
def photos(any_project):
    any_project.write({"photos/2019/a.jpg": "a", "photos/b.jpg": "b", "stays.jpg": "c"})
    return set_dates(any_project.root, [*PHOTOS, "stays.jpg"])


@pytest.fixture
def linked(any_project):
    any_project.write({"a": "old\n"})
    os.link(any_project.root / "a", any_project.root / "b")
    set_dates(any_project.root, ["a"])
    return any_project.root


def test_deleted_photos_come_back_with_their_dates(claude, any_project, photos, tmp_path):
    root, names = any_project.root, [*PHOTOS, "stays.jpg"]
    claude.shell("rm -r photos")
    deletion = claude.calls()[0]["id"]

    any_project.restore(f"{deletion}^", to=str(tmp_path / "copy"))
    assert dates(tmp_path / "copy", names) == photos
    any_project.undo()
    assert dates(root, names) == photos
    any_project.redo()
    any_project.restore(f"{deletion}^")
    assert dates(root, names) == photos


def test_a_touch_makes_no_snapshot_and_its_date_comes_back(claude, any_project, photos):
    first = any_project.snapshot()
    touched = set_dates(any_project.root, PHOTOS, SUMMER + 10**15)
    assert any_project.snapshot() == first

    with claude.running("./clean"):
        any_project.write({"photos": None})
        claude.write("other", "a call in between, which sees the deletion and leaves it waiting")
    any_project.undo(scope="session")

    assert dates(any_project.root, PHOTOS) == touched


def test_a_redo_brings_the_date_back(claude, any_project):
    claude.shell("touch -d 2019-07-13 made")
    made = dates(any_project.root, ["made"])

    any_project.undo()
    any_project.redo()

    assert dates(any_project.root, ["made"]) == made


@pytest.mark.parametrize("commands", [["echo 2 > a.c"], ["rm a.c", "echo 2 > a.c", "rm a.c"]])
def test_a_source_that_had_other_content_since_gets_a_new_date(claude, any_project, commands):
    any_project.write({"a.c": "1"})
    set_dates(any_project.root, ["a.c"])
    for command in commands:
        claude.shell(command)
    (any_project.root / "a.o").touch()

    any_project.undo(scope="session")

    source, built = dates(any_project.root, ["a.c", "a.o"])
    assert (any_project.files()["a.c"], source >= built) == ("1", True)


@pytest.mark.parametrize(
    "command", ["rm a", "rm a b", "sed -i s/old/new/ a", "echo new >> a", "chmod +x b", None]
)
def test_both_names_are_one_file_again(claude, any_project, linked, command):
    claude.shell(command) if command else claude.write("a", "new\n")
    was_linked = len(any_project.files()) == 2 and is_one_file(linked, "a", "b")

    plan = any_project.undo()

    assert (any_project.files(), plan["warnings"]) == ({"a": "old\n", "b": "old\n"}, [])
    assert is_one_file(linked, "a", "b")
    if "chmod" not in (command or ""):
        assert (dates(linked, ["a"]) == [SUMMER]) == (command or "").startswith("rm")
    any_project.redo()
    assert was_linked == (len(any_project.files()) == 2 and is_one_file(linked, "a", "b"))


def test_an_undo_of_a_new_link_parts_the_names(claude, any_project):
    any_project.write({"a": "a", "b": "b"})
    claude.shell("ln -f a b")

    any_project.undo()

    assert any_project.files() == {"a": "a", "b": "b"}


def test_a_name_that_has_changed_since_is_left_and_named(claude, any_project, linked):
    claude.shell("rm a")
    any_project.write({"b": "the person's"})

    (warning,) = any_project.undo()["warnings"]

    assert (any_project.files(), "b" in warning.split(": ")[-1]) == (
        {"a": "old\n", "b": "the person's"},
        True,
    )


@pytest.mark.parametrize("command", ["sed -i s/old/new/ a", "echo new >> a", "chmod +x a", "rm a"])
def test_a_name_outside_is_never_written_and_the_plan_says_so(
    claude, any_project, tmp_path, command
):
    any_project.write({"a": "old\n"})
    os.link(any_project.root / "a", outside := tmp_path / "outside")
    claude.shell(command)
    before = outside.read_text(), outside.stat().st_mode, outside.stat().st_mtime_ns

    (warning,) = any_project.undo()["warnings"]

    assert (any_project.files(), "outside the workspace" in warning) == ({"a": "old\n"}, True)
    assert (outside.read_text(), outside.stat().st_mode, outside.stat().st_mtime_ns) == before


def test_a_copy_has_the_links_too(any_project, linked, tmp_path):
    any_project.restore(any_project.snapshot(), to=str(tmp_path / "copy"))

    assert is_one_file(tmp_path / "copy", "a", "b")
    assert os.stat(linked / "a").st_nlink == 2

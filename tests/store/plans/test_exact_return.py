"""Undos made out of order, among lines that repeat."""

import pytest

# The file at the start and after each call, one letter for each line, and the order of the undos.
STORIES = {
    "a blank line that was typed over": (["a", "ab_", "abc"], [0, 1]),
    "both of two blank lines deleted": (["a_z", "a__z", "az"], [1, 0]),
}


def text(letters):
    return "".join(f"{letter.strip('_')}\n" for letter in letters)


@pytest.mark.parametrize("story", STORIES)
def test_with_everything_undone_the_file_is_as_it_was(project, story):
    (start, *versions), order = STORIES[story]
    project.snapshot({"a.txt": text(start)})
    calls = [project.edit({"a.txt": text(version)}) for version in versions]

    for number in order:
        assert not project.undo(calls[number])["conflicts"]

    assert project.files() == {"a.txt": text(start)}


def test_a_blank_line_that_the_person_added_stays(project):
    project.snapshot({"a.txt": text("xya")})
    first, second = (project.edit({"a.txt": text(version)}) for version in ("xyab", "xyabc"))
    project.snapshot({"a.txt": text("x_yabc")})

    project.undo(first)
    project.undo(second)

    assert project.files() == {"a.txt": text("x_ya")}

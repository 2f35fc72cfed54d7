import os

import pytest

from tests.project import picture


@pytest.mark.parametrize("target", ["a", "pipe"])
def test_a_link_comes_back_in_place_of_a_folder_without_being_followed(project, target):
    os.mkfifo(project.root / "pipe")
    (project.root / "a").symlink_to(target)
    project.snapshot()
    before = picture(project.root)
    with project.call("sh"):
        project.write({"a": None, "a/b/file": "new"})

    project.undo()

    assert picture(project.root) == before

import pytest

from agent_time_machine.store.changes import OnConflict
from tests.store.changes.story import FEE, SHIP, Story, module


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        (OnConflict.LEAVE, "a = 2\n\nf(2, 3)\n\ng(3)\n"),
        (OnConflict.MINE, "a = 1\n\nf(2, 3)\n\ng(3)\n"),
        (OnConflict.OVERRIDE, "a = 1\n\nf(1, 3)\n\ng(1)\n"),
    ],
)
def test_what_becomes_of_a_file_that_conflicts(how, expected):
    story = Story({"a.py": "a = 1\n\nf(1, 1)\n\ng(1)\n"})
    call = story.step({"a.py": "a = 2\n\nf(2, 1)\n\ng(2)\n"})
    story.step({"a.py": "a = 2\n\nf(2, 3)\n\ng(3)\n"})

    assert story.without(call, how=how) == {"a.py": expected}
    overridden = story.resolved(call, how=how).overridden
    assert [one.line for one in overridden] == [5] * (how is OnConflict.OVERRIDE)


def test_markers_have_the_line_ends_of_their_file():
    story = Story({"a": "x\r\n1\r\n"})
    call = story.edit("a", "1", "2")
    story.edit("a", "2", "3")
    id = story.total(call)[0].hunks[0].id

    assert story.without(call, how=OnConflict.MARKERS) == {
        "a": f"x\r\n<<<<<<< today\r\n3\r\n=======\r\n1\r\n>>>>>>> {id}\r\n"
    }


def test_a_file_stays_while_code_that_conflicts_reads_it():
    story = Story({"app.py": "conf = {}\n", "other": "1\n"})
    call = story.step({"app.py": "conf = load('c.json')\n", "c.json": "{}\n", "other": "2\n"})
    story.edit("app.py", "load(", "load_strictly(")

    assert story.without(call) == story.files | {"other": "1\n"}
    assert [tie.kind for tie in story.resolved(call).held.values()] == ["mention"]


def test_a_definition_stays_while_its_use_is_not_selected():
    story = Story({"lib.py": FEE, "app.py": "run()\n"})
    call = story.step({"lib.py": module(FEE, SHIP), "app.py": "run()\nship(1)\n"})

    assert story.without(call, under=[b"lib.py"]) == story.files
    assert story.without(call, under=[b"app.py"]) == story.files | {"app.py": "run()\n"}


@pytest.mark.parametrize("end", [b"a.py", b"b.py"])
def test_one_end_of_a_moved_function_does_not_go_alone(end):
    story = Story({"a.py": module(FEE, SHIP), "b.py": "import os\n"})
    call = story.step({"a.py": FEE, "b.py": "import os\n" + SHIP})

    assert story.without(call, under=[end]) == story.files
    assert [tie.kind for tie in story.resolved(call, under=[end]).held.values()] == ["move"]


def test_a_moved_file_is_not_deleted_while_its_old_name_cannot_be_restored():
    story = Story({"a": "\0data"})
    call = story.step({"a": "\0fresh", "b": "\0data"})
    story.step({"a": "\0later"})

    assert story.without(call) == story.files

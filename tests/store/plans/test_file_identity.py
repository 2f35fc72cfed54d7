"""An undo finds its file, mode or folder again. The referee is the later work without the call."""

import pytest

from tests.project import picture
from tests.server.events.dialects import bash
from tests.store.plans.test_only_copies import conflicts, run

START = """
    seq 100 130 > a; seq 200 230 > b; : > empty; printf '\\0x' > bin
    (seq 100 104; echo X; seq 106 129; echo other) > alike
    mkdir -p d/hollow; seq 300 330 > d/x; seq 400 430 > d/y; chmod +x d/x
"""
EDIT, SWAP = "perl -pi -e s/105/X/ a", "mv a t; mv b a; mv t b"
# Content alone says what happened in these.
PLAIN = [
    (EDIT, SWAP),
    (EDIT, "mv b c; mv a b"),
    (EDIT, "mv a d/a; ln -s d/a a"),
    ("chmod +x a", SWAP),
    ("chmod +x a", "mv a d/a; ln -s d/a a"),
    ("chmod +x a", "rm a | echo mine > a; chmod +x a"),
    ("chmod +x a", "chmod g+w a"),
    ("printf '\\0y' > bin", "mv bin t; mv a bin; mv t a"),
    ("rm d/x", "mv d e"),
    ("rm d/x", "mv d e | mkdir f | mv e f/g"),
    ("rm d/x d/y", "mv d e"),
    ("rm d/x", "mkdir e; seq 9 > e/z | mv d t; mv e d; mv t e"),
    ("rm -r d/hollow", "mv d e"),
    ("mv d/x x", "mv d e"),
    ("mv d/x d/z", "mv d e"),
    ("mkdir d/new", "mv d e"),
    ("chmod 700 d", "mv d e"),
    ("chmod 700 d/hollow", "mv d/hollow hole"),
]
# These need the command.
TOLD = [
    (EDIT, "mv a old; cp alike a"),
    (EDIT, "mv a old; echo more >> old; cp alike a"),
    ("chmod +x a", "mv a d/a; ln -s d/a a"),
    ("chmod +x empty", "mv empty void"),
    (": > a", "cd d && mv ../a z"),
    ("rm d/x", "mv d old; mkdir d"),
]


def later(project, commands, by_hand):
    for command in commands.split("|"):
        if by_hand:
            bash(command, project.root)
            project.snapshot()
        else:
            run(project, command)


@pytest.fixture(autouse=True)
def start(project):
    bash(START, project.root)
    project.snapshot()


@pytest.mark.parametrize(
    ("call", "since", "by_hand"), [*((*c, True) for c in PLAIN), *((*c, False) for c in TOLD)]
)
@pytest.mark.slow
def test_the_result_is_the_later_work_without_the_call(project, tmp_path, call, since, by_hand):
    (referee := tmp_path / "referee").mkdir()
    bash(START + since.replace("|", ";"), referee)
    id = run(project, call)
    later(project, since, by_hand)
    before = picture(project.root)

    assert (conflicts(project.undo(id)), picture(project.root)) == ({}, picture(referee))
    if picture(project.root) != before:
        assert (conflicts(project.redo(id=id)), picture(project.root)) == ({}, before)


@pytest.mark.parametrize(
    ("since", "by_hand"),
    [
        ("cp a a.bak; echo more >> a", True),
        ("cp a a.bak; echo more >> a", False),
        ("mv a a.bak; cat a.bak > a; echo more >> a", False),
    ],
)
def test_a_backup_does_not_draw_the_undo_away(project, since, by_hand):
    original, id = project.files()["a"], run(project, EDIT)
    edited = project.files()["a"]
    later(project, since, by_hand)

    assert not conflicts(project.undo(id))
    assert (project.files()["a"], project.files()["a.bak"]) == (original + "more\n", edited)


@pytest.mark.parametrize(
    ("call", "since"),
    [
        (EDIT, "mv a old; cp alike a"),
        ("chmod +x empty", "mv empty void"),
        ("chmod +x a", "chmod 700 a"),
        ("chmod +x a", "mv d/x a"),
        ("chmod 700 d", "chmod 710 d"),
        ("rm d/x", "echo mine > d/x | mv d e"),
    ],
)
def test_what_cannot_be_told_is_a_conflict(project, call, since):
    id = run(project, call)
    later(project, since, by_hand=True)
    before = picture(project.root)

    assert conflicts(project.undo(id))
    assert picture(project.root) == before


@pytest.mark.parametrize("by_id", [False, True])
def test_a_folder_goes_back_to_its_name_with_what_was_put_in_it(project, tmp_path, by_id):
    added = "echo mine > {0}/hollow/mine; mkdir {0}/new"
    (referee := tmp_path / "referee").mkdir()
    bash(START + added.format("d"), referee)
    id = run(project, "mv d e")
    later(project, added.format("e"), by_hand=True)
    before = picture(project.root)

    assert (conflicts(project.undo(id)), picture(project.root)) == ({}, picture(referee))
    redone = project.redo(id=id) if by_id else project.redo()
    assert (conflicts(redone), picture(project.root)) == ({}, before)


def test_a_private_file_does_not_come_back_where_no_rule_hides_it(project):
    project.snapshot({".gitignore": "/d/private\n", "d/private": "SECRET\n"})
    id = run(project, "rm d/private", "d/private")
    run(project, "mv d e")

    assert [*conflicts(project.undo(id))] == ["e/private"]
    assert "e/private" not in project.files()


def test_a_moved_file_that_a_person_deleted_is_not_brought_back(project):
    id = run(project, "mv a z")
    later(project, "rm z", by_hand=True)

    assert [*conflicts(project.undo(id))] == ["z"]
    assert "a" not in project.files()


@pytest.mark.parametrize("call", ["mv a z", "seq 100 130 > z"])
def test_a_twin_that_took_a_deleted_files_name_is_another_file(project, call):
    later(project, "cp a twin", by_hand=True)
    id = run(project, call)
    later(project, "rm z | mv twin z", by_hand=True)
    before = picture(project.root)

    assert [*conflicts(project.undo(id))] == ["z"]
    assert picture(project.root) == before

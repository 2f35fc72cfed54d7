"""The commands as a person meets them, in a pseudo-terminal."""

import json

import pytest

APPLY = "Apply? [y]es [N]o [d]iff [p]ick:"
GOOD, BROKEN = {"a": "good\n", "b": "good\n"}, {"a": "broken\n", "b": "broken\n"}


@pytest.fixture
def broken(project):
    project.snapshot(GOOD)
    project.edit(BROKEN)


def test_diff_shows_the_patch_and_yes_applies_it(project, terminal, broken):
    with terminal("undo") as tm:
        tm.answer(APPLY, "d\n")
        tm.answer(APPLY, "maybe\n")
        assert project.files() == BROKEN
        tm.answer(APPLY, "Y\n")
        assert tm.finish() == 0

    assert b"\x1b[31m-broken" in tm.raw and b"\x1b[32m+good" in tm.raw
    assert tm.text.endswith("2 files put back and checked. Changed your mind: tm redo\n")
    assert project.files() == GOOD


@pytest.mark.parametrize(("keys", "status"), [("\n", 3), ("\x04", 3), ("\x03", 130)])
def test_enter_ctrl_d_and_ctrl_c_write_nothing(project, terminal, broken, keys, status):
    with terminal("undo") as tm:
        tm.answer(APPLY, keys)
        assert tm.finish() == status

    assert "Traceback" not in tm.text and project.files() == BROKEN


def test_pick_asks_about_each_hunk_of_an_undo(project, terminal, broken):
    with terminal("undo") as tm:
        tm.answer(APPLY, "p\n")
        tm.answer("(1/2) Take back this hunk? [y,n,a,d,q,?]:", "n\n")
        tm.answer("(2/2) Take back this hunk?", "y\n")
        tm.answer(APPLY, "y\n")
        assert tm.finish() == 0

    assert b"\x1b[31m-broken" in tm.raw and b"\x1b[32m+good" in tm.raw
    assert project.files() == {"a": "broken\n", "b": "good\n"}


def test_pick_narrows_a_restore_and_a_slip_chooses_nothing(project, terminal, broken):
    with terminal("restore", "last^") as tm:
        tm.answer(APPLY, "p\n")
        tm.answer("Which of these?", "1 7\n")
        tm.answer("Which of these?", "2\n")
        tm.answer(APPLY, "y\n")
        assert tm.finish() == 0

    assert project.files() == {"a": "broken\n", "b": "good\n"}


def test_a_file_saved_while_the_question_waits_is_not_overwritten(project, terminal, broken):
    with terminal("undo") as tm:
        tm.answer(APPLY, "")
        project.write({"a": "mine\n"})
        tm.answer("", "y\n")
        assert tm.finish() == 3

    assert project.files() == {"a": "mine\n", "b": "broken\n"}


def test_a_path_alone_offers_its_versions(project, terminal):
    for version in "123":
        project.snapshot({"a": version})

    with terminal("restore", "a") as tm:
        tm.answer("Which version? [1-2", "2\n")
        tm.answer(APPLY, "y\n")
        assert tm.finish() == 0

    assert project.files() == {"a": "1"}


def test_bare_undo_asks_which_of_two_active_sessions(project, terminal):
    project.snapshot(GOOD)
    project.edit({"a": "claude\n"})
    project.edit({"b": "codex\n"}, agent="codex", session="s2")

    with terminal("undo") as tm:
        tm.answer("Undo in which?", "2\n")
        assert tm.text.count("just now") == 2
        tm.answer(APPLY, "y\n")
        assert tm.finish() == 0

    assert project.files() == {"a": "good\n", "b": "codex\n"}


def test_json_stays_one_object_while_a_person_is_asked(terminal, broken, tmp_path):
    with open(tmp_path / "out", "w") as out, terminal("undo", "--json", stdout=out) as tm:
        tm.answer(APPLY, "y\n")
        assert tm.finish() == 0

    assert "put back" in tm.text
    assert json.loads((tmp_path / "out").read_text())["applied"]


@pytest.mark.parametrize("arguments", [("diff", "last^"), ("show", "last", "a")])
def test_a_files_content_cannot_drive_the_terminal(project, terminal, arguments):
    project.snapshot({"a": "1\n"})
    project.snapshot({"a": "\x1b[2J\x9b\n"})

    with terminal(*arguments, NO_COLOR="1") as tm:
        assert tm.finish() == 0

    assert b"\x1b" not in tm.raw and rb"\x1b[2J\x9b" in tm.raw

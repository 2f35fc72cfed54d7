"""Taking back part of a call, and what to do about a conflict, as a person asks for them."""

import pytest

from agent_time_machine.server.cli import asking


def numbered(**changed):
    return "".join(f"{name} = {changed.get(name, 0)}\n" for name in "abcdefghijklmnopqrst")


@pytest.fixture
def call(project):
    """Three hunks in one file, and two in another."""
    project.snapshot({"one.py": numbered(), "two.py": "# two\n" + numbered()})
    return project.edit(
        {"one.py": numbered(b=1, j=1, s=1), "two.py": "# two\n" + numbered(c=2, r=2)}
    )


@pytest.fixture
def typing(monkeypatch):
    """Somebody at the keys. It returns the answers that have not been used."""

    def start(*answers):
        left = [*answers]
        monkeypatch.setattr(asking, "can_ask", lambda: True)
        monkeypatch.setattr(asking, "ask", lambda question: left.pop(0))
        return left

    return start


def standing(project):
    return [
        line[0]
        for _, text in sorted(project.files().items())
        for line in text.splitlines()
        if line[-1] in "12"
    ]


def test_hunks_go_one_at_a_time_and_the_state_follows(project, tm, call):
    hunks = tm("undo", "-n", "--json").json["hunks"]
    places = [(one["path"], one["line"], one["added"], one["removed"]) for one in hunks]
    assert places == [("one.py", n, 1, 1) for n in (2, 10, 19)] + [
        ("two.py", n, 1, 1) for n in (4, 19)
    ]
    assert f"{hunks[1]['id']}  one.py:10  +1 -1" in tm("undo", "-n").out
    assert tm("show", call, "--json").json["state"] == "standing"

    tm("undo", call, "--hunk", hunks[1]["id"], "--hunk", hunks[3]["id"], "--yes")

    assert standing(project) == [*"bsr"]
    shown = tm("show", call, "--json").json
    assert (shown["state"], shown["undone"]) == ("partly undone", False)
    assert "partly undone" in tm("list").out and "partly undone" in tm("show", call).out

    tm("undo", call, "--yes")

    assert standing(project) == []
    shown = tm("show", call, "--json").json
    assert (shown["state"], shown["undone"]) == ("undone", True)


def test_the_first_letters_of_a_hunks_id_are_enough(project, tm, call):
    hunks = tm("undo", "-n", "--json").json["hunks"]

    tm("undo", call, "--hunk", hunks[1]["id"][:4], "--hunk", hunks[3]["id"], "--yes")

    assert standing(project) == [*"bsr"]


def test_letters_that_begin_two_hunks_ids_are_refused(project, tm):
    project.snapshot({f"{n}.py": "a\nb\n" for n in range(17)})
    call = project.edit({f"{n}.py": "a\nc\n" for n in range(17)})
    starts = [hunk["id"][0] for hunk in tm("undo", "-n", "--json").json["hunks"]]
    before = project.files()

    said = tm("undo", call, "--hunk", max(starts, key=starts.count), "--yes", status=1).err

    assert "could be hunk" in said and project.files() == before


def test_a_line_of_todays_file_names_its_hunk(project, tm, call):
    project.snapshot({"one.py": "# new\n" + numbered(b=1, j=1, s=1)})

    tm("undo", "--line", "one.py:11", "--yes")

    assert project.files()["one.py"] == "# new\n" + numbered(b=1, s=1)


@pytest.mark.parametrize(
    "words",
    [
        *(["--line", line] for line in ("", "one.py", "one.py:0", "one.py:x", ":3", "one.py:2-3")),
        *(["--line", line] for line in ("one.py:99", "one.py:1", "none.py:1", "../one.py:2")),
        ["--line", "one.py:2", "--turn"],
        ["--line", "one.py:2", "last"],
        ["--hunk", ""],
        ["--hunk", "00000000"],
        ["--conflicts", "theirs"],
        ["--conflicts", "mine", "--force"],
    ],
    ids=" ".join,
)
def test_a_bad_choice_gets_a_next_step_and_nothing_is_written(project, tm, call, words):
    before = project.files()

    said = tm("undo", *words, "--yes", status=2 if "theirs" in words else 1).err

    assert "hint:" in said and project.files() == before


@pytest.mark.parametrize("choice", ["leave", "mine", "markers"])
def test_each_choice_ends_with_4_while_a_conflict_is_left(project, tm, call, choice):
    later = project.edit({"one.py": numbered(b=1, j=5, s=1)})
    (conflict,) = tm("undo", call, "-n", "--json").json["conflicts"]
    assert (conflict["path"], conflict["line"], conflict["caused_by"]) == ("one.py", 10, later)

    said = tm("undo", call, "--conflicts", choice, "--yes", status=4).out

    assert "before      │ j = 0\n  the change  │ j = 1\n  today       │ j = 5\n" in said
    assert ("left alone" in said) == (choice == "leave")
    now = project.files()["one.py"]
    if choice == "markers":
        assert "b = 0\n" in now and "\n<<<<<<< today\nj = 5\n=======\nj = 0\n>>>>>>> " in now
    else:
        assert now == (numbered(j=5) if choice == "mine" else numbered(b=1, j=5, s=1))


@pytest.mark.parametrize(
    ("keys", "left"),
    [("ynyny", "jc"), ("nad", "bcr"), ("d?xa", "bjs"), ("yq", "jscr"), ("aa", "")],
)
def test_p_goes_hunk_by_hunk(project, tm, call, typing, keys, left):
    unused = typing("p", *keys, "y")

    said = tm("undo").err

    assert " a = 0\n-b = 1\n+b = 0\n c = 0\n" in said
    assert ("leave this hunk and all that follow" in said) == ("?" in keys)
    assert standing(project) == [*left] and unused == []


def test_p_stays_within_the_paths_that_were_named(project, tm, call, typing):
    typing("p", "y", "n", "y")

    tm("undo", "--", "two.py")

    assert standing(project) == [*"bjsr"]


def test_turning_down_every_hunk_writes_nothing(project, tm, call, typing):
    typing("p", "", "q")

    assert "No hunk was chosen" in tm("undo", status=3).out
    assert standing(project) == [*"bjscr"]


def test_redo_brings_back_one_call_of_several(project, tm, call):
    other = project.edit({"three.py": "z = 1\n"})
    tm("undo", call, other, "--yes")

    tm("redo", other, "--yes")

    assert standing(project) == ["z"]


def test_a_move_that_cannot_go_back_shows_no_lines(project, tm):
    project.snapshot({"a.py": numbered()})
    moved = project.edit({"a.py": None, "b.py": numbered()})
    project.snapshot({"a.py": "other\n"})

    said = tm("undo", moved, "--yes", status=4).out

    assert "conflict  b.py" in said and "no lines" not in said

"""What an undo takes back when files have moved, are ignored, or were never saved."""

import sqlite3
from contextlib import closing

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.store.model.errors import BadInput
from tests.store.upkeep.stores import prune

LINES = "".join(f"line {number}\n" for number in range(20))
MISTAKE = LINES.replace("line 2\n", "mistake\n")
MINE = LINES.replace("line 2\n", "mine\n")


def move(project, old, new):
    with project.call(f"mv {old} {new}", named=[old, new]) as call:
        (project.root / old).replace(project.root / new)
    return call.id


def test_an_edit_is_taken_back_in_the_file_that_has_been_moved_and_edited_since(project):
    project.snapshot({"lib/a.py": LINES})
    mistake = project.edit({"lib/a.py": MISTAKE})
    move(project, "lib", "src")
    project.snapshot({"src/a.py": None, "src/b.py": MISTAKE + "later\n"})
    later = project.files()

    assert project.undo(mistake)["conflicts"] == []
    assert project.files() == {"src/b.py": LINES + "later\n"}
    project.redo()
    assert project.files() == later


@pytest.mark.parametrize("name", ["lib/a.py", "src/a.py"])
def test_a_moved_file_is_chosen_by_either_of_its_names(project, name):
    project.snapshot({"lib/a.py": LINES, "lib/b.py": "b"})
    mistake = project.edit({"lib/a.py": MISTAKE, "lib/b.py": "changed"})
    move(project, "lib", "src")

    project.undo(mistake, paths=[name])

    assert project.files() == {"src/a.py": LINES, "src/b.py": "changed"}


def test_an_edit_to_a_file_that_was_deleted_is_a_conflict_and_no_other_file_takes_it(project):
    project.snapshot({"a.py": LINES})
    emptied = project.edit({"a.py": ""})
    project.snapshot({"a.py": None, "py.typed": ""})

    assert [each["path"] for each in project.undo(emptied)["conflicts"]] == ["a.py"]
    assert project.files() == {"py.typed": ""}


def test_a_file_that_the_call_created_and_someone_moved_is_a_conflict(project):
    project.snapshot({"a": "1"})
    made = project.edit({"a": "2", "draft.md": LINES})
    project.snapshot({"draft.md": None, "keep.md": LINES})

    (conflict,) = project.undo(made)["conflicts"]

    assert (conflict["path"], conflict["kind"]) == ("keep.md", "created-then-moved")
    assert project.files() == {"a": "1", "keep.md": LINES}
    assert not project.undo(made, force=True)["conflicts"]
    assert project.files() == {"a": "1"}


def test_a_conflict_that_has_its_markers_gets_no_more(project):
    project.snapshot({"a": "one\ntwo\nthree\n"})
    call = project.edit({"a": "one\nTWO\nthree\n"})
    project.snapshot({"a": "one\nmine\nthree\n"})
    project.undo(call, conflicts="markers")
    marked = project.files()

    assert project.undo(call, conflicts="markers")["conflicts"]
    assert project.files() == marked
    assert marked["a"].count("<<<<<<<") == 1


def test_undoing_a_move_carries_later_edits_back(project):
    project.snapshot({"lib/a.py": LINES, "lib/b.py": "b"})
    with project.call("rename the package") as renamed:
        project.write({"lib": None, "src/a.py": MISTAKE, "src/b.py": "b"})
    project.snapshot({"src/a.py": MISTAKE + "later\n"})

    assert project.undo(renamed.id)["conflicts"] == []
    assert project.files() == {"lib/a.py": LINES + "later\n", "lib/b.py": "b"}
    assert not (project.root / "src").exists()


def test_later_edits_that_cannot_be_carried_back_stay_where_they_are(project):
    project.snapshot({"old.py": LINES})
    renamed = project.edit({"old.py": None, "new.py": MISTAKE})
    mine = MISTAKE.replace("mistake", "mine")
    project.snapshot({"new.py": mine})

    assert [each["path"] for each in project.undo(renamed)["conflicts"]] == ["new.py"]
    assert project.files() == {"new.py": mine}


@pytest.fixture
def flushed(project):
    """An agent edits a file, and then runs a command that empties an ignored one."""
    project.snapshot({".git/HEAD": "ref: refs/heads/main\n", ".gitignore": "dev.db*\n", "a": "1"})
    project.snapshot({"dev.db": "rows"})
    project.prompt("start afresh")
    project.edit({"a": "2"})
    with project.call("manage.py flush") as call:
        project.write({"dev.db": ""})
    return call.id


def test_a_bare_undo_takes_the_newest_call_though_it_changed_only_ignored_files(project, flushed):
    project.undo()

    assert (project.files()["dev.db"], project.files()["a"]) == ("rows", "2")


def test_a_turn_goes_back_with_the_ignored_files_that_its_calls_changed(project, flushed):
    project.undo(scope="turn")

    assert (project.files()["dev.db"], project.files()["a"]) == ("rows", "1")
    assert project.ctx.workspace.snapshots.undone(flushed)


@pytest.mark.needs("moving open files")  # This process holds the database.
def test_naming_a_database_names_its_log(project):
    project.snapshot({".git/HEAD": "ref: refs/heads/main\n", ".gitignore": "dev.db*\n", "a": "1"})
    with closing(sqlite3.connect(project.root / "dev.db", isolation_level=None)) as server:
        server.executescript("pragma journal_mode=wal; create table t(x); insert into t values (1)")
        with project.call("sqlite3 dev.db ...; touch a", named=["dev.db", "a"]) as call:
            server.execute("delete from t")
            project.write({"a": "2"})

        plan = plans.undo(project.ctx, call.id)

    assert {step["path"]: step["note"] for step in plan["writes"]} == {
        "a": None,
        "dev.db-wal": None,
    }


@pytest.mark.parametrize("start", [{}, {"big": "small"}])
def test_an_unsaved_file_that_came_and_went_within_a_turn_is_no_loss(project, start):
    project.configure("max_file_mb = 0.001")
    project.snapshot({"a": "1", **start})
    project.prompt("try it")
    project.edit({"a": "2", "big": "x" * 2000})
    project.edit({"big": None})

    plan = project.undo(scope="turn")

    assert (plan["gaps"], plan["conflicts"]) == ([], [])
    assert project.files() == {"a": "1", **start}


def test_two_sessions_are_told_apart_by_the_call_that_each_would_lose(project):
    project.snapshot({"a": "1", "b": "1"})
    one = project.edit({"a": "2"})
    other = project.edit({"b": "2"}, agent="codex", session="s2")

    with pytest.raises(BadInput) as refused:
        plans.undo(project.ctx)

    assert f"claude-code's last call is {one} (Edit a)" in refused.value.message
    assert f"codex's last call is {other} (Edit b)" in refused.value.message


def conflicts(plan):
    return {each["path"]: each["reason"] for each in plan["conflicts"]}


def test_a_file_whose_edit_conflicts_is_not_lost_between_its_two_names(project):
    project.snapshot({"a": LINES})
    project.prompt("go")
    project.edit({"a": MISTAKE})
    move(project, "a", "b")
    move(project, "b", "c")
    project.write({"c": MINE + "later\n"})

    assert conflicts(project.undo(scope="turn"))["c"].endswith("cannot be merged at line 3")
    assert project.files() == {"c": MINE + "later\n"}
    project.undo(scope="turn", force=True)
    assert project.files() == {"a": LINES + "later\n"}


@pytest.mark.parametrize("ignored", ["", "a", "b", "a\nb"])
@pytest.mark.parametrize("beside", [{}, {"b": "replaced"}])
def test_a_moved_file_whose_old_path_is_taken_stays(project, ignored, beside):
    project.snapshot({".gitignore": ignored, "a": LINES, **beside})
    moved = move(project, "a", "b")
    project.edit({"a": "from b import *\n"})
    before = project.files()

    assert conflicts(project.undo(moved)).keys() == {"a", "b"}
    assert project.files() == before


def test_a_moved_file_stays_while_the_shim_that_the_call_left_conflicts(project):
    project.snapshot({"a": LINES})
    moved = project.edit({"a": "from b import *\n", "b": LINES})
    project.write({"a": "from b import mine\n"})

    assert conflicts(project.undo(moved)).keys() == {"a", "b"}
    project.undo(moved, force=True)
    assert project.files() == {"a": LINES}


def test_a_moved_file_whose_old_folder_has_become_a_link_stays(project):
    project.snapshot({"lib/a": LINES, "src/b": "b"})
    moved = move(project, "lib/a", "a")
    (project.root / "lib").rmdir()
    (project.root / "lib").symlink_to("src")

    project.undo(moved)

    assert project.files() == {"a": LINES, "src/b": "b"}


def test_naming_the_new_path_of_a_move_moves_the_file_back(project):
    project.snapshot({"a": LINES})

    project.undo(move(project, "a", "b"), paths=["b"])

    assert project.files() == {"a": LINES}


def test_a_file_that_was_moved_twice_goes_back_with_its_later_edits(project):
    project.snapshot({"a": LINES})
    project.prompt("go")
    move(project, "a", "b")
    move(project, "b", "c")
    project.write({"c": MINE})

    project.undo(scope="turn")

    assert project.files() == {"a": MINE}


@pytest.mark.parametrize("scope", ["call", "turn", "session"])
@pytest.mark.parametrize("by_id", [False, True])
def test_asking_again_with_force_settles_the_conflict_and_no_older_work(project, scope, by_id):
    project.snapshot({"a": LINES, "b": "0", "c": "0"})
    project.prompt("first")
    project.edit({"c": "good"})
    project.prompt("second")
    call = project.edit({"a": MISTAKE, "b": "1"})
    project.write({"a": MINE})
    asked = {"snapshot": call} if by_id else {"session": "s1"}

    assert conflicts(project.undo(scope=scope, **asked)).keys() == {"a"}
    project.write({"b": "mine"})
    project.undo(scope=scope, **asked, force=True)

    assert project.files() == {"a": LINES, "b": "mine", "c": "0" if scope == "session" else "good"}


def test_a_redo_with_force_settles_the_conflict_of_the_redo_before_it(project):
    project.snapshot({"a": LINES, "b": "0", "c": "0"})
    for work in ({"c": "bad"}, {"a": MISTAKE, "b": "1"}):
        project.edit(work)
        project.undo()
    project.write({"a": MINE})

    assert conflicts(project.redo()).keys() == {"a"}
    project.redo(force=True)

    assert project.files() == {"a": MISTAKE, "b": "1", "c": "0"}


@pytest.mark.parametrize(("name", "new"), [("dev.db", "x" * 2000), (".env", "KEY=other")])
def test_an_ignored_file_that_changed_and_is_not_saved_is_named(project, name, new):
    project.configure("max_file_mb = 0.001")
    project.snapshot({".gitignore": f"{name}\n", name: "KEY=1", "a": "0"})
    with project.call("./setup"):
        project.write({name: new, "a": "1"})

    (warning,) = project.undo()["warnings"]

    assert f"stay as they are: {name}." in warning


def test_an_ignored_file_that_a_turn_deleted_and_made_again_comes_back(project):
    project.snapshot({".gitignore": "dev.db\n", "dev.db": "rows"})
    project.prompt("go")
    for command, content in (("./drop", None), ("./migrate", "empty")):
        with project.call(command):
            project.write({"dev.db": content})

    project.undo(scope="turn")

    assert project.files()["dev.db"] == "rows"


def test_a_turn_whose_start_is_pruned_says_so(project):
    project.snapshot(dict.fromkeys("abc", "0"))
    project.prompt("go")
    _, second, _ = (project.edit({name: "1"}) for name in "abc")
    project.configure("keep_last = 2\nretention_days = 0")
    prune(project)

    (warning,) = project.undo(scope="turn")["warnings"]

    assert warning.startswith(f"The history before {second} is pruned")


def test_force_names_a_later_file_that_it_replaces_with_a_folder(project):
    project.snapshot({"lib/a": "a", "lib/b": "b"})
    call = project.edit({"lib/a": None})
    project.write({"lib": None})
    project.write({"lib": "mine"})

    (warning,) = project.undo(call, force=True)["warnings"]

    assert warning.endswith("after being saved: lib.")


def test_the_only_copy_of_a_credential_that_was_renamed_stays(project):
    project.configure("vault = false")
    project.snapshot({".env": "KEY=1"})

    undone = project.undo(move(project, ".env", "settings.old"))

    assert conflicts(undone) == {"settings.old": "it cannot be moved back to .env"}
    assert project.files() == {"settings.old": "KEY=1"}


def test_a_sealed_credential_that_was_renamed_gets_its_name_back(project):
    project.snapshot({".env": "KEY=1"})

    project.undo(move(project, ".env", "settings.old"))

    assert project.files() == {".env": "KEY=1"}


@pytest.mark.parametrize("meanwhile", ["one is settled", "force is taken back", "another session"])
def test_force_still_means_the_conflicts_that_are_open(project, meanwhile):
    project.snapshot({"a": LINES, "b": LINES + "old", "c": "0"})
    project.edit({"b": LINES + "good"})
    project.edit({"a": MISTAKE, "b": MISTAKE + "good", "d": "1"})
    project.edit({"c": "1"}, session="s2")
    project.write({"a": MINE, "b": MINE + "good"})
    project.undo(session="s1")

    if meanwhile == "one is settled":
        project.undo(session="s1", force=True, paths=["a"])
    elif meanwhile == "force is taken back":
        project.undo(session="s1", force=True)
        project.redo()
    else:
        project.undo(session="s2")
    project.undo(session="s1", force=True)

    assert (project.files()["a"], project.files()["b"]) == (LINES, LINES + "good")


def test_a_hunk_outside_the_chosen_paths_is_refused_and_not_dropped(project):
    project.snapshot({"a": "1\n", "b": "2\n"})
    project.edit({"a": "one\n", "b": "two\n"})
    in_a, in_b = (hunk["id"] for hunk in project.json("undo", "--dry-run")["hunks"])

    done = project.tm("undo", "-y", "--hunk", in_a, "--hunk", in_b, "--", "b", status=1)

    assert f"Hunk {in_a} is not in those paths" in done.stderr
    assert project.files() == {"a": "one\n", "b": "two\n"}

"""restore, undo, redo and approve with no terminal: what is written, and the exit status."""

import time

import pytest

from tests.project import picture


@pytest.fixture
def broken(project):
    """An agent broke cart.py, and later work went into tax.py."""
    project.snapshot({"cart.py": "adds up\n", "tax.py": "draft\n"}, label="good")
    project.edit({"cart.py": "broken\n"})
    project.snapshot({"tax.py": "finished\n"})
    return project.files()


def test_undo_keeps_later_work_and_redo_takes_the_undo_back(project, tm, broken):
    assert "1 file put back and checked" in tm("undo", "--yes").out
    assert project.files() == {"cart.py": "adds up\n", "tax.py": "finished\n"}

    tm("redo", "--yes")
    assert project.files() == broken


def test_each_outcome_names_the_command_that_takes_it_back(project, tm, monkeypatch):
    for version in "012":
        project.snapshot({"a": version}, label=f"v{version}")
    tm("restore", "v1", "-y")
    monkeypatch.chdir(project.root.parent)

    said = tm("-C", "project", "restore", "v0", "-y").out
    for expected in "101":
        said = tm(*said.partition("Changed your mind: tm")[2].split(), "-y").out
        assert project.files() == {"a": expected}


def test_repeating_undo_walks_back(project, tm):
    project.snapshot({"a": "0"})
    project.edit({"a": "1"})
    project.edit({"a": "2"})

    for expected in "10":
        tm("undo", "-y")
        assert project.files() == {"a": expected}


def test_a_turn_or_a_session_is_taken_back_whole(project, tm):
    project.snapshot({"base": "0"})
    for prompt, names in (("first", "a"), ("second", "bc")):
        project.prompt(prompt)
        for name in names:
            project.edit({name: "1"})

    tm("undo", "--turn", "-y")
    assert sorted(project.files()) == ["a", "base"]
    tm("undo", "--session", "s1", "-y")
    assert sorted(project.files()) == ["base"]


def test_a_dry_run_writes_and_stages_nothing_even_with_yes(project, tm, broken):
    plan = tm("restore", "good", "--dry-run", "--yes", "--json").json

    assert [step["path"] for step in plan["writes"]] == ["cart.py", "tax.py"]
    assert not plan["applied"] and project.files() == broken
    assert tm("status", "--json").json["staged_plans"] == []


def test_without_a_terminal_the_plan_waits_for_approval_from_any_folder(
    project, tm, broken, monkeypatch, tmp_path
):
    plan = tm("restore", "good", "cart.py", "--json", status=3).json
    assert project.files() == broken
    assert plan["approve_command"] in tm("status").out
    assert plan["approve_command"] in tm().out

    monkeypatch.chdir(tmp_path)
    tm("approve", status=3)
    assert str(project.root) in tm("approve", plan["id"], "--yes").out

    assert project.files() == {"cart.py": "adds up\n", "tax.py": "finished\n"}
    tm("approve", plan["id"], "--yes", status=3)


def test_a_yes_through_a_pipe_is_no_approval(project, broken):
    project.tm("undo", input="y\n", status=3)

    assert project.files() == broken


def test_a_stale_plan_writes_nothing(project, tm, broken):
    plan = tm("restore", "good", "--json", status=3).json
    project.write({"tax.py": "polished\n"})

    error = tm("approve", plan["id"], "--yes", "--json", status=3).json["error"]

    assert error["kind"] == "stale-plan" and "tax.py" in error["message"]
    assert project.files() == {"cart.py": "broken\n", "tax.py": "polished\n"}


def test_a_conflict_exits_4_and_force_overrides_it(project, tm):
    project.snapshot({"a": "0\n", "b": "0\n"})
    edit = project.edit({"a": "agent\n", "b": "agent\n"})
    project.write({"a": "person\n"})

    assert "--force" in tm("undo", edit, "-y", status=4).out
    assert project.files() == {"a": "person\n", "b": "0\n"}
    tm("undo", edit, "-y", "--force")
    assert project.files() == {"a": "0\n", "b": "0\n"}


def test_a_file_that_was_never_saved_exits_4_and_is_named(project, tm):
    project.configure("vault = false")
    project.snapshot({"data/rows": "1", "data/key.pem": "secret"})
    with project.call("rm -rf data"):
        project.write({"data": None})

    said = tm("undo", "-y", status=4).out

    assert project.files() == {"data/rows": "1"}
    assert "data/key.pem" in said and "1 unsaved file could not be put back" in said


def test_a_path_alone_brings_back_its_newest_other_version(project, tm):
    project.snapshot({"a": "1", "b": "1"})
    project.snapshot({"a": "2"})
    project.write({"a": "3", "b": None})

    tm("restore", "a", "-y")
    tm("restore", "b", "-y")

    assert project.files() == {"a": "2", "b": "1"}


def test_a_restore_with_nothing_to_do_points_to_undo(project, tm, broken):
    assert "tm undo" in tm("restore", "last").out


def test_to_writes_a_copy_and_leaves_the_workspace_alone(project, tm, tmp_path):
    project.snapshot({"src/a": "1"}, label="then")
    then = picture(project.root)
    project.write({"src/a": "2"})

    tm("restore", "then", "--to", "../copy", "-y")

    assert picture(tmp_path / "copy") == then and project.files() == {"src/a": "2"}


def test_a_dismissed_plan_stops_waiting_and_writes_nothing(project):
    first = project.snapshot({"a": "1"})
    project.write({"a": "2"})
    staged = project.json("restore", first, status=3)

    assert project.json("approve", "--dismiss")["id"] == staged["id"]

    assert project.json("status")["staged_plans"] == [] and project.files() == {"a": "2"}


def test_a_staged_plan_stops_waiting_once_its_file_has_changed(project, tm, broken):
    stale = tm("--json", "undo", status=3).json["id"]
    fresh = tm("--json", "restore", "good", "tax.py", status=3).json["id"]
    assert tm("--json", "undo", status=3).json["id"] == stale
    project.snapshot({"cart.py": "mended by hand\n"})

    assert tm("--json", "status").json["staged_plans"] == [fresh]
    assert tm("--json", "approve", "-n").json["id"] == fresh
    refused = tm("approve", stale, status=3)
    assert "cart.py has changed since" in refused.err and refused.out == ""


def test_a_plan_that_was_applied_is_not_offered_again(tm, broken):
    applied = tm("--json", "undo", "-y").json["id"]

    assert "has already been applied" in tm("approve", applied, status=3).err


def test_a_file_that_was_never_saved_is_refused_with_the_reason(project, tm):
    project.configure("max_file_mb = 0.001")
    project.snapshot({"a": "1"})
    project.snapshot({"big.bin": "x" * 2000})
    project.snapshot({"big.bin": None})
    project.snapshot({"a": "2"})

    refused = tm("restore", "big.bin", status=1).err

    assert "No version of big.bin was saved: " in refused and "larger than max_file_mb (" in refused
    assert "no snapshot 'last^^'" in tm("restore", "last^^", status=1).err


def test_a_plan_names_the_nearest_folder_of_each_group(project, tm):
    names = [f"{number}.py" for number in range(20)]
    project.snapshot({f"site/polls/{name}": name for name in names} | {"site/manage.py": ""})
    project.snapshot({f"other/{name}/{each}": "" for name in names for each in "ab"})
    with project.call("mv polls surveys", named=["site", "other"]):
        (project.root / "site/polls").rename(project.root / "site/surveys")
        # So many lines that the plan is folded by its top folders.
        project.write({f"other/{name}": None for name in names})

    rows = [line.split() for line in tm("undo", "-n").out.splitlines()]
    assert ["bring", "back", "site/polls/", "20", "files"] in rows
    assert all(["delete", f"site/surveys/{name}"] in rows for name in names)


@pytest.mark.parametrize(("named", "marks"), [([], 0), (["a"], 2)])
def test_files_that_a_command_did_not_name_are_explained_once(project, tm, named, marks):
    project.snapshot({"a": "1", "b": "1"})
    with project.call("format", named=named):
        project.write({"a": "2", "b": "2"})

    shown = tm("undo", "-n").out

    assert shown.count("The command did not name") == 1
    assert shown.count("changed during") == marks


def test_exclude_takes_several_paths_and_refuses_a_pattern(project, tm):
    project.snapshot({"a.log": "1", "b.log": "1", "c": "1"})

    assert "is a pattern" in tm("exclude", "c", "*.log", status=1).err
    assert tm("--json", "exclude", "a.log", "b.log").json["paths"] == ["a.log", "b.log"]

    assert [gap["path"] for gap in tm("--json", "snapshot").json["gaps"]] == ["a.log", "b.log"]


def test_redo_gives_the_age_of_a_restore_that_is_not_recent(project, tm, broken, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda now=time.time: now() - 3.5 * 86400)
        project.undo()

    assert "This restore is from 3 days ago." in tm("redo", "--dry-run").out
    project.redo()
    project.edit({"a": "again\n"})
    project.undo()
    assert "This restore is from" not in tm("redo", "--dry-run").out

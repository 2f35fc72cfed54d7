"""An undo gives a SQLite database and its log from one moment, or leaves both."""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing

import pytest

START = "pragma journal_mode=wal; create table t(x); insert into t values (0)"
MANY = (
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000) "
    "insert into t select i from n"
)
CLIENT = """
import os, sqlite3, sys
database = sqlite3.connect("x.db", isolation_level=None)
database.executescript(sys.argv[1])
database.close() if sys.argv[2] == "True" else os._exit(0)
"""


def run(project, script, *, closes=True):
    """A program that does not close the database leaves its log, as a killed server does."""
    command = [sys.executable, "-S", "-c", CLIENT, script, str(closes)]
    subprocess.run(command, cwd=project.root, check=True)


def rows(project):
    with tempfile.TemporaryDirectory() as copy:
        for file in project.root.glob("x.db*"):
            if not file.name.endswith("-shm"):
                shutil.copy(file, copy)
        with closing(sqlite3.connect(f"{copy}/x.db")) as database:
            assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
            return [x for (x,) in database.execute("select x from t")]


def test_force_takes_the_database_and_its_log_from_before_the_whole_turn(project):
    run(project, START)
    project.snapshot()
    project.prompt("go")
    with project.call("./one"):
        run(project, MANY)
    run(project, MANY, closes=False)
    with project.call("./two"):
        run(project, "insert into t values (-1)", closes=False)

    project.undo(scope="turn", force=True)

    assert rows(project) == [0]


def test_a_write_that_has_gone_from_the_log_into_the_database_is_not_passed_over(project):
    run(project, START)
    project.snapshot({"c": "0"})
    project.edit({"c": "good"})
    with project.call("./wipe"):
        run(project, "delete from t", closes=False)
    run(project, "select * from t")

    assert [each["path"] for each in project.undo()["conflicts"]] == ["x.db"]
    project.undo(force=True)

    assert (rows(project), project.files()["c"]) == ([0], "good")


def test_an_ignored_database_that_one_call_named_goes_back_with_the_whole_turn(project):
    run(project, START)
    project.snapshot({".gitignore": "x.db*\n", "a": "0"})
    project.prompt("go")
    with project.call("sqlite3 x.db", named=["x.db"]):
        run(project, MANY)
    with project.call("./serve"):
        run(project, MANY, closes=False)
        project.write({"a": "1"})

    assert project.undo(scope="turn")["conflicts"] == []
    assert rows(project) == [0]


def test_an_ignored_database_that_a_call_checkpointed_goes_back_with_its_log(project):
    run(project, START, closes=False)
    project.snapshot({".gitignore": "x.db*\n", "a": "0"})
    with project.call("./format"):
        run(project, "insert into t values (1)")
        project.write({"a": "1"})

    assert project.undo()["warnings"] == []
    assert rows(project) == [0]


def test_a_readers_empty_log_is_no_later_change(project):
    run(project, START)
    project.snapshot()
    with project.call("./wipe"):
        run(project, "delete from t")
    run(project, "select * from t", closes=False)

    assert project.undo()["conflicts"] == []
    assert rows(project) == [0]


@pytest.mark.parametrize("force", [False, True])
def test_a_database_that_was_moved_since_is_left_whole(project, force):
    run(project, START, closes=False)
    project.snapshot()
    with project.call("./add") as call:
        run(project, "insert into t values (1)", closes=False)
    (project.root / "data").mkdir()
    for file in list(project.root.glob("x.db*")):
        file.rename(project.root / "data" / file.name)
    moved = project.files()

    assert project.undo(call.id, force=force)["conflicts"]
    assert project.files() == moved

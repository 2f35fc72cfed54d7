"""A call is standing, partly undone or undone, and any order of undos leads to the start."""

import itertools
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.store.model.errors import BadInput

LINES = "".join(f"line {number}\n" for number in range(20))
FIRST = LINES.replace("line 2\n", "first\n")
BOTH = FIRST.replace("line 15\n", "second\n")


def states(project, *ids):
    return [project.ctx.workspace.snapshots.standing(id) for id in ids]


def hunks(project, *ids, **options):
    return [hunk["id"] for hunk in plans.undo(project.ctx, *ids, **options)["hunks"]]


@contextmanager
def held_open(database):
    script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('begin exclusive')"
    command = [sys.executable, "-S", "-c", f"{script}; print(flush=True); input()", database]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as app:
        app.stdout.readline()
        yield
        app.communicate(b"\n")


def sql(project, statement):
    with closing(sqlite3.connect(project.root / "x.db", isolation_level=None)) as database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize("opened", ["before the plan", "after the plan"])
def test_an_undo_that_an_open_database_refused_can_be_asked_for_again(project, opened):
    sql(project, "create table t as select 1")
    project.snapshot({"a": "old"})
    project.edit({"a": "good"})
    with project.call("./wipe") as wipe:
        sql(project, "delete from t")

    early = opened == "after the plan" and plans.undo(project.ctx)
    with held_open(project.root / "x.db"):
        assert project.apply(early or plans.undo(project.ctx))["conflicts"]
    assert states(project, wipe.id) == ["standing"]
    project.undo()

    assert (sql(project, "select * from t"), project.files()["a"]) == ([(1,)], "good")


@pytest.mark.parametrize("scope", ["call", "turn"])
def test_a_call_that_left_a_conflict_is_partly_undone_and_can_be_finished(project, scope):
    project.snapshot({"a": LINES, "b": "0", "c": "0"})
    project.edit({"c": "good"})
    project.prompt("go")
    call = project.edit({"a": FIRST, "b": "1"})
    project.write({"a": FIRST.replace("first", "mine")})

    project.undo(scope=scope)
    assert states(project, call) == ["partly undone"]
    project.write({"a": FIRST})
    project.undo(scope=scope)

    assert project.files() == {"a": LINES, "b": "0", "c": "good"}
    assert states(project, call) == ["undone"]


def test_hunk_by_hunk_ends_in_undone_and_redo_walks_back(project):
    project.snapshot({"a": LINES, "run": "x"})
    with project.call("./change") as call:
        project.write({"a": BOTH, "new": "made\n"})
        os.chmod(project.root / "run", 0o755)
        (project.root / "empty").mkdir()
    ids = hunks(project, call.id)
    assert len(ids) == 5

    for number, id in enumerate(ids):
        assert hunks(project, call.id) == ids[number:]
        project.undo(call.id, hunks=[id])
        assert states(project, call.id) == ["undone" if id == ids[-1] else "partly undone"]
    assert project.files() == {"a": LINES, "run": "x"}
    assert not (project.root / "empty").exists()
    assert not os.access(project.root / "run", os.X_OK)

    for _ in ids:
        project.redo()
    assert (states(project, call.id), project.files()["a"]) == (["standing"], BOTH)


@pytest.mark.parametrize("which", ["unknown", "stale"])
def test_a_hunk_that_is_not_there_to_take_is_an_error(project, which):
    project.snapshot({"a": LINES})
    call = project.edit({"a": BOTH})
    first, second = hunks(project, call)
    project.undo(call, hunks=[first])
    before, bad = project.files(), first if which == "stale" else "0badbeef"

    with pytest.raises(BadInput, match=bad) as refused:
        project.undo(call, hunks=[second, bad])

    assert refused.value.hint
    assert project.files() == before


def test_one_hunk_of_a_turn_undoes_the_call_that_wrote_it(project):
    project.snapshot({"a": LINES})
    project.prompt("go")
    calls = [project.edit({"a": FIRST}), project.edit({"a": BOTH})]

    project.undo(scope="turn", hunks=hunks(project, scope="turn")[:1])
    assert states(project, *calls) == ["undone", "standing"]
    project.undo(scope="turn")

    assert project.files() == {"a": LINES}


def test_a_turn_is_finished_without_taking_back_a_file_twice(project):
    project.snapshot({"a": "0", "b": LINES})
    project.prompt("go")
    calls = [project.edit({"a": "1"}), project.edit({"a": "2", "b": FIRST})]
    project.write({"b": FIRST.replace("first", "mine")})

    project.undo(scope="turn")
    assert states(project, *calls) == ["undone", "partly undone"]
    project.undo(scope="turn", force=True)

    assert project.files() == {"a": "0", "b": LINES}


def test_what_a_person_picked_of_a_plan_is_partly_undone(project):
    project.snapshot({"a": "0", "b": "0"})
    call = project.edit({"a": "1", "b": "1"})

    project.apply(plans.narrow(project.ctx, plans.undo(project.ctx)["id"], ["a"]))
    assert states(project, call) == ["partly undone"]
    project.undo()

    assert (project.files(), states(project, call)) == ({"a": "0", "b": "0"}, ["undone"])


STORIES = {
    "move, delete": [{"b": None, "c": LINES}, {"c": None}],
    "add a line, delete it": [{"b": LINES + "added\n"}, {"b": LINES}],
    "the same, with more": [{"b": FIRST + "added\n"}, {"b": BOTH}],
    "create, delete": [{"c": "new\n", "b": FIRST}, {"c": None}],
    "create, move": [{"c": "new\n"}, {"c": None, "d": "new\n"}],
    "move, move back": [{"b": None, "c": LINES, "d": "x"}, {"c": None, "b": LINES}],
    "delete, create, move there": [{"b": None}, {"c": "new\n"}, {"c": None, "b": "new\n"}],
    "edit, move, edit": [{"b": FIRST}, {"b": None, "c": FIRST}, {"c": BOTH}],
}


@pytest.mark.parametrize(
    ("story", "order"),
    [(n, order) for n, s in STORIES.items() for order in itertools.permutations(range(len(s)))],
)
@pytest.mark.slow
def test_undos_in_any_order_give_the_start(project, story, order):
    project.snapshot({"b": LINES})
    calls = [project.edit(files) for files in STORIES[story]]

    refused = [calls[at] for at in order if project.undo(calls[at])["conflicts"]]
    if story == "add a line, delete it":
        # Alone, the first undo would write nothing, and so could not keep the line out.
        assert bool(refused) == (order == (0, 1))
    elif story == "delete, create, move there":
        assert bool(refused) == (order[0] == 0)
    else:
        assert not refused
    for call in refused:
        project.undo(call)

    assert project.files() == {"b": LINES}


def test_redo_on_a_call_brings_back_that_call_and_nothing_else(project):
    start = project.snapshot({"a": LINES, "b": "0", "c": "0"})
    work = [{"a": FIRST}, {"b": "1"}, {"c": "1"}, {"a": BOTH, "d": "new"}]
    calls = [project.edit(files) for files in work]
    project.restore(start)
    project.restore(calls[1])

    project.apply(plans.redo(project.ctx, calls[3]))

    assert project.files() == {"a": BOTH, "b": "1", "c": "0", "d": "new"}
    assert states(project, *calls) == ["standing", "standing", "undone", "standing"]
    project.undo(calls[3])
    assert project.files() == {"a": FIRST, "b": "1", "c": "0"}
    assert states(project, calls[3]) == ["undone"]


def test_redo_on_a_call_whose_line_was_edited_meanwhile_is_a_conflict(project):
    project.snapshot({"a": LINES})
    call = project.edit({"a": FIRST})
    project.undo()
    project.write({"a": LINES.replace("line 2\n", "mine\n")})

    assert project.apply(plans.redo(project.ctx, call))["conflicts"]
    assert states(project, call) == ["undone"]
    project.apply(plans.redo(project.ctx, call, force=True))

    assert (project.files(), states(project, call)) == ({"a": FIRST}, ["standing"])


def test_redo_on_a_call_that_stands_is_an_error(project):
    project.snapshot({"a": LINES})

    with pytest.raises(BadInput, match="has not been undone"):
        plans.redo(project.ctx, project.edit({"a": FIRST}))


def test_redo_on_a_partly_undone_call_brings_back_only_what_was_taken(project):
    project.snapshot({"a": LINES})
    call = project.edit({"a": BOTH, "new": "made\n"})
    project.write({"a": BOTH.replace("second", "mine"), "new": "made\nmine\n"})
    before = project.files()
    project.undo(call, conflicts="mine")
    assert "first" not in project.files()["a"]

    assert project.apply(plans.redo(project.ctx, call))["conflicts"] == []
    assert (project.files(), states(project, call)) == (before, ["standing"])


@pytest.mark.parametrize("story", ["move, delete", "the same, with more", "create, delete"])
def test_an_undo_and_its_redo_change_nothing_for_later_undos(project, story):
    project.snapshot({"b": LINES})
    calls = [project.edit(files) for files in STORIES[story]]
    project.undo()
    project.redo()

    assert [project.undo(call)["conflicts"] for call in calls] == [[], []]
    assert project.files() == {"b": LINES}


def test_a_call_whose_rest_was_never_saved_names_the_call_before_it(project):
    project.configure("max_file_mb = 0.001")
    project.snapshot({"a": "0", "big": "x" * 2000})
    good = project.edit({"a": "1"})
    call = project.edit({"a": "2", "big": None})
    project.undo()

    again = project.undo()

    assert good in again["warnings"][0]
    assert (project.files(), states(project, call)) == ({"a": "1"}, ["partly undone"])


def test_a_call_that_is_undone_is_not_undone_again(project):
    project.snapshot({"a": LINES})
    moved = project.edit({"a": None, "c": LINES})
    copied = project.edit({"a": LINES})

    for call in (copied, moved, copied):
        project.undo(call)

    assert project.files() == {"a": LINES}


def test_a_log_that_an_undo_left_can_still_be_named(project):
    project.snapshot({".gitignore": "*.log\n", "a": "0", "app.log": "old"})
    with project.call("./run") as call:
        project.write({"a": "1", "app.log": "new"})
    project.undo(call.id)
    assert project.files()["app.log"] == "new"

    project.undo(call.id, paths=["app.log"])

    assert project.files()["app.log"] == "old"


def test_a_call_whose_line_gave_way_to_force_no_longer_stands(project):
    project.snapshot({"a": LINES})
    calls = project.edit({"a": FIRST}), project.edit({"a": FIRST.replace("first", "later")})

    project.undo(calls[0], force=True)

    assert states(project, *calls) == ["undone", "partly undone"]


def test_a_restore_of_one_file_leaves_the_calls_that_changed_it_partly_undone(project):
    start = project.snapshot({"a": LINES, "b": "0"})
    calls = project.edit({"a": FIRST, "b": "1"}), project.edit({"b": "2"})

    project.restore(start, paths=["a"])

    assert states(project, *calls) == ["partly undone", "standing"]


def test_a_move_back_does_not_move_the_file_again_once_the_move_is_undone(project):
    project.snapshot({"a": LINES, "b": "0"})
    move = project.edit({"a": None, "c": LINES, "b": "1"})
    back = project.edit({"c": None, "a": LINES})
    onward = project.edit({"a": None, "d": LINES})
    edit = project.edit({"d": FIRST})

    for call in (onward, move, edit, back):
        assert not project.undo(call)["conflicts"]

    assert project.files() == {"a": LINES, "b": "0"}


def test_a_second_line_is_refused_and_not_dropped(project):
    project.snapshot({"a": LINES})
    project.edit({"a": BOTH})

    done = project.tm("undo", "--yes", "--line", "a:3", "--line", "a:16", status=2)

    assert "one --line at a time" in done.stderr
    assert project.files() == {"a": BOTH}


def test_half_of_a_block_stays_and_names_its_other_half(project):
    project.snapshot({"a.js": "f();\ng();\n"})
    call = project.edit({"a.js": "try {\nf();\ng();\n} finally {}\n"})
    opening, closing = hunks(project, call)
    before = project.files()

    [conflict] = project.undo(call, hunks=[opening])["conflicts"]

    assert conflict["reason"] == f"it goes back only together with hunk {closing} of a.js"
    assert project.files() == before

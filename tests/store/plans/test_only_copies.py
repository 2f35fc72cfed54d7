"""An undo loses no file between two names, and breaks no code that stays."""

import pytest

from agent_time_machine.server.actions import plans
from tests.server.events.dialects import bash

LINES = "".join(f"line {number}\n" for number in range(20))


def run(project, command, *named):
    with project.call(command, named=named) as call:
        assert bash(command, project.root).returncode == 0
    return call.id


def conflicts(plan):
    return {each["path"]: each["reason"] for each in plan["conflicts"]}


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [("dist", "dist-old"), ("node_modules", "kept"), ("build", "src"), ("dist", "x.log")],
)
def test_an_ignored_folder_that_was_moved_is_moved_back(project, old, new, named):
    files = {".gitignore": f"/{old}\n", f"{old}/app.js": LINES, f"{old}/lib/b": "b", "src/a": "a"}
    project.snapshot(files)

    undone = project.undo(run(project, f"mv {old} {new}", *[old, new] * named))

    assert (undone["conflicts"], undone["gaps"], project.files()) == ([], [], files)


@pytest.mark.parametrize("edit", ["", "more\n"])
@pytest.mark.parametrize("picked", ["a", "b"])
def test_picking_one_path_of_a_move_moves_the_file_back(project, picked, edit):
    project.snapshot({"a": LINES, "c": "0"})
    project.edit({"a": None, "b": LINES + edit, "c": "1"})

    project.apply(plans.narrow(project.ctx, plans.undo(project.ctx)["id"], [picked]))

    assert project.files() == {"a": LINES, "c": "1"}


@pytest.mark.parametrize("command", ["cp a b", "cp a b; echo more >> b"])
@pytest.mark.parametrize("is_removed", [False, True])
def test_the_last_copy_is_named_before_it_goes(project, is_removed, command):
    project.snapshot({"a": LINES})
    call = run(project, command)
    project.write({"a": None} if is_removed else {})

    warnings = plans.undo(project.ctx, call)["warnings"]

    assert ["last copy" in one and one.endswith(": b.") for one in warnings] == [True] * is_removed


@pytest.mark.parametrize("force", [False, True])
def test_a_new_file_that_a_person_moved_over_another_stays_and_is_named(project, force):
    project.snapshot({"conf": "old\n"})
    call = project.edit({"conf.new": LINES})
    (project.root / "conf.new").rename(project.root / "conf")

    assert [*conflicts(project.undo(call, force=force))] == ["conf"]
    assert project.files() == {"conf": LINES}


def test_a_file_stays_while_code_that_conflicts_still_reads_it(project):
    code = "import json\n\nlimit = {}\nprint(limit)\n"
    project.snapshot({"app.py": code.format(5), "notes": "old"})
    project.prompt("read the limit from a file")
    project.edit({"c.json": '{"limit": 5}\n'})
    project.edit({"app.py": code.format('json.load(open("c.json"))["limit"]'), "notes": "new"})
    project.write({"app.py": code.format('2 * json.load(open("c.json"))["limit"]')})
    before = project.files()

    undone = project.undo(scope="turn")

    assert conflicts(undone)["c.json"] == "a change to app.py that stays still uses it"
    assert project.files() == before | {"notes": "old"}


@pytest.mark.parametrize("how", [{}, {"force": True}, {"conflicts": "markers"}])
def test_a_private_line_does_not_follow_its_file_and_what_it_needs_stays(project, how):
    secret = "load_key('SECRET', 'keys.json')\n"
    project.snapshot({".gitignore": "priv\n", "priv": LINES + secret, "other": "old"})
    call = project.edit({"priv": LINES + "read('c.json')\n", "c.json": "{}", "other": "new"})
    run(project, "mv priv pub")
    before = project.files()

    undone = project.undo(call, **how)

    assert {one["path"]: one["kind"] for one in undone["conflicts"]} == {
        "pub": "private-lines-moved",
        "c.json": "still-used",
    }
    assert "SECRET" not in str(undone)
    assert project.files() == before | {"other": "old"}

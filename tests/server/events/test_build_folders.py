"""What a call destroys in a folder such as `build/` is saved first, and nothing else there is."""

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.store.scanning import rescue
from tests.server.events.dialects import bash

START = {
    ".gitignore": "build\ndist\nnode_modules\n",
    "a": "source\n",
    "web/build/NOTES.md": "mine\n",
    "web/build/obj/a.o": "object\n",
    "dist/x": "old\n",
    "dist/tracked": "",
}


def outside_changes(claude):
    later = claude.timeline()[1:]
    return {c["change"] for one in later if one["cause"] == "outside" for c in one["changes"]}


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf web/build",
        "rm -rf web",
        "rm -rf */build/* d*",
        "rm -r web/build/obj",
        "git clean -fdx",
        "find . -name build -prune -exec rm -rf {} +",
        "mv dist old",
        "mv web site",
        "mv dist old && mv web/build dist",
        "mv dist old && mkdir dist",
        "rm -rf dist && mkdir dist && cp a dist/",
        "rm -rf dist && mkdir dist && echo new | sh -c 'cat > d$0/x' ist",
    ],
)
@pytest.mark.slow
def test_it_comes_back_even_after_other_work(claude, any_project, command):
    any_project.write(START)
    bash("git init -q && git add -A && git add -f dist/tracked", any_project.root)
    any_project.snapshot()
    claude.shell(command)
    destroyer, left = claude.calls()[-1]["id"], any_project.files()
    claude.write("later", "")

    undone = any_project.undo(destroyer)

    assert any_project.files() == START | {"later": ""}
    assert (undone["conflicts"], undone["gaps"]) == ([], [])
    assert outside_changes(claude) <= {"saved"}
    any_project.redo()
    assert any_project.files() == left | {"later": ""}


def test_hand_made_files_come_first_and_the_rest_is_named(claude, any_project, monkeypatch):
    monkeypatch.setattr(rescue, "MOST_FILES", 1)
    any_project.snapshot(START | {"web/build/NOTES.md": "long " * 99})
    claude.shell("rm -rf web/build")

    undone = any_project.undo()

    assert any_project.files()["web/build/NOTES.md"] == "long " * 99
    assert [(gap["path"], gap["reason"]) for gap in undone["gaps"]] == [
        ("web/build/obj", "over-budget")
    ]


def test_dependencies_stay_out_and_a_credential_is_sealed(claude, any_project):
    inside = {"dist/node_modules/m.js": "dependency", "dist/.env": "KEY=correct-horse"}
    any_project.snapshot(START | inside | {"node_modules/n.js": "dependency"})
    claude.shell("rm -rf dist node_modules")

    undone = any_project.undo()

    assert any_project.files() == START | {"dist/.env": "KEY=correct-horse"}
    assert "dist/node_modules, node_modules" in undone["warnings"][-1]


@pytest.mark.parametrize("undo", [False, True])
def test_later_builds_are_not_recorded(claude, any_project, undo):
    any_project.snapshot(START | {"make.sh": "mkdir -p dist; date +%N | tee dist/x > dist/$$"})
    claude.shell("rm -rf dist; sh make.sh")
    if undo:
        any_project.undo()
    count = any_project.ctx.workspace.snapshots.count()

    for _ in range(3):
        claude.shell("sh make.sh; ls dist; cat dist/x")

    assert any_project.ctx.workspace.snapshots.count() == count
    claude.shell("touch later")
    assert "dist" in [gap["path"] for gap in any_project.json("status")["gaps"]]


def test_a_look_while_the_call_runs_does_not_lose_what_was_saved(claude, any_project):
    any_project.snapshot(START)
    with claude.running("sleep 9; rm -rf dist"):
        claude.write("other", "")
        any_project.ctx.catch_up()
        any_project.write({"dist": None})

    any_project.undo(claude.calls()[-1]["id"])

    assert any_project.files() == START | {"other": ""}


def test_a_file_that_was_built_again_since_is_a_conflict(claude, any_project):
    any_project.snapshot(START)
    claude.shell("rm -rf dist")
    any_project.write({"dist/x": "newer\n"})

    plan = plans.undo(any_project.ctx, by_person=True)

    assert [conflict["path"] for conflict in plan["conflicts"]] == ["dist/x"]
    assert "dist/x" not in [write["path"] for write in plan["writes"]]


def test_a_dependency_folder_that_was_made_anew_is_moved_back_or_named(claude, any_project):
    start = START | {"node_modules/m.js": "dependency"}
    any_project.snapshot(start)

    claude.shell("mv node_modules old && mkdir node_modules")
    assert (any_project.undo()["conflicts"], any_project.files()) == ([], start)
    assert not (any_project.root / "old").exists()
    claude.shell("rm -r node_modules && mkdir node_modules && cp a node_modules/")
    assert any_project.undo()["warnings"][-1].endswith("does not come back: node_modules.")


def test_copying_into_one_shows_no_deletion(claude, any_project):
    any_project.snapshot(START)

    claude.shell("cp a dist/")

    assert outside_changes(claude) <= {"saved"}
    any_project.undo()
    assert any_project.files() == START


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    ["sh clean.sh", "cd web && ../cleanup", "./make -s distclean", "sh -e ship", "./ship"],
)
def test_a_cleaning_task_has_them_saved_first(claude, any_project, command):
    script = 'rm -rf "$(dirname "$0")"/web/build/*\n'
    start = START | dict.fromkeys(["clean.sh", "cleanup", "make"], script.replace("build", "b*"))
    start["ship"] = script
    any_project.write(start)
    bash("chmod +x cleanup make ship", any_project.root)
    any_project.snapshot()
    claude.shell(command)
    assert "web/build/NOTES.md" not in any_project.files()

    any_project.tm("undo", "--yes")

    assert any_project.files() == start


def test_one_that_another_script_deleted_is_a_gap(claude, any_project):
    any_project.snapshot(START | {"release.sh": "rm -r d?st; echo 2 > a"})
    claude.shell("sh release.sh")

    assert "dist" in any_project.tm("undo", "--yes", status=4).stdout
    assert any_project.files()["a"] == START["a"]

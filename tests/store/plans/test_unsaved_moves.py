"""What is not saved, such as `.git`, goes back to its name by a rename on disk."""

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.store.model.errors import RestoreInterrupted, StalePlan
from agent_time_machine.store.plans.disk import Disk
from tests.project import picture
from tests.server.events.dialects import Claude
from tests.store.plans.test_only_copies import conflicts, run


@pytest.fixture
def start(project):
    project.snapshot(
        {
            ".git/HEAD": "ref: refs/heads/main\n",
            ".git/objects/x": "x",
            ".gitignore": "node_modules\n",
            "web/node_modules/m/index.js": "module",
            "web/app.js": "app",
        }
    )
    return picture(project.root)


@pytest.mark.parametrize("by_id", [False, True])
@pytest.mark.parametrize(
    "command",
    [
        "mv .git .git.bak",
        "mv .git web",
        "mkdir -p old/things && mv .git old/things",
        "cd web && mv node_modules ../node_modules",
        "mv web site",
    ],
)
def test_it_is_moved_back_and_a_redo_moves_it_again(project, start, command, by_id):
    call = run(project, command)
    moved = picture(project.root)

    for _ in range(2):
        undone = project.undo(call)
        assert (undone["conflicts"], undone["gaps"], picture(project.root)) == ([], [], start)
        redone = project.redo(id=call) if by_id else project.redo()
        assert (redone["conflicts"], redone["gaps"], picture(project.root)) == ([], [], moved)


def test_the_plan_lists_the_move_and_the_files_are_the_same_files(project, start):
    inode = (project.root / ".git/objects/x").stat().st_ino
    call = run(project, "mv .git .git.bak")

    assert "moved from .git.bak" in project.tm("undo", "--dry-run").stdout
    undone = project.undo(call)

    assert [(one["path"], one["note"]) for one in undone["writes"]] == [
        (".git", "moved from .git.bak")
    ]
    assert undone["deletes"] == []
    assert (project.root / ".git/objects/x").stat().st_ino == inode
    assert project.ctx.workspace.snapshots.undone(call)


@pytest.mark.parametrize("last", ["b", ".git"])
def test_a_turn_that_moved_it_twice_ends_at_the_start(project, start, last):
    project.prompt("go")
    run(project, "mv .git a")
    project.edit({"web/app.js": "edited"})
    run(project, f"mv a {last}")

    undone = project.undo(scope="turn")

    assert (undone["conflicts"], undone["gaps"], picture(project.root)) == ([], [], start)


def test_a_turn_that_edited_it_under_its_new_name_says_so(project, start):
    project.prompt("go")
    run(project, "mv .git a")
    project.edit({"a/objects/x": "edited"})

    assert [*conflicts(project.undo(scope="turn"))] == [".git"]


@pytest.mark.parametrize("force", [False, True])
def test_it_stays_if_its_name_is_in_use_again(project, start, force):
    call = run(project, "mv .git .git.bak && mkdir .git && echo new > .git/HEAD")
    before = picture(project.root / ".git.bak")

    assert conflicts(project.undo(call, force=force)) == {
        ".git.bak": "it cannot be moved back to .git"
    }
    assert picture(project.root / ".git.bak") == before


@pytest.mark.parametrize("change", [{".git/HEAD": "new"}, {".git.bak": None}])
def test_a_plan_is_stale_once_either_name_has_changed(project, start, change):
    plan = plans.undo(project.ctx, run(project, "mv .git .git.bak"))
    project.write(change)
    before = picture(project.root)

    with pytest.raises(StalePlan):
        project.apply(plan)
    assert picture(project.root) == before


@pytest.mark.parametrize("then", ["finish", "undo again", "redo"])
def test_a_plan_cut_short_after_the_move_can_be_finished_or_taken_back(
    project, start, monkeypatch, then
):
    call = run(project, "mv .git .git.bak; echo x > new")
    plan = plans.undo(project.ctx, call)
    moved = picture(project.root)

    def fail(*_):
        raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch, pytest.raises(RestoreInterrupted):
        patch.setattr(Disk, "_remove", fail)
        project.apply(plan)
    if then == "redo":
        outcome = project.redo()
    else:
        outcome = project.apply(plan) if then == "finish" else project.undo(call)

    assert (outcome["conflicts"], picture(project.root)) == ([], moved if then == "redo" else start)


def test_a_new_repository_in_its_place_is_not_taken_for_it(project, start):
    call = run(project, "mv .git .git.bak")
    run(project, "rm -r .git.bak && mkdir .git")

    assert [*conflicts(project.undo(call))] == [".git.bak"]


def through_hooks(project, *commands):
    """With the paths that each command names, as an agent's hook reads them."""
    agent = Claude(project)
    agent.prompt("go")
    for command in commands:
        agent.shell(command)


@pytest.mark.parametrize(
    "commands",
    [
        ["mv web/ site/"],
        ["mv web/node_modules/ kept/"],
        ["mv .git web/ && mv web site"],
        ["mv .git web/", "mv web site"],
        ["mkdir old; mv web/* old"],
        ["mv web/node_modules/m vendor"],
        ["mv .git web/node_modules/g"],
    ],
    ids=" then ".join,
)
def test_a_move_goes_back_however_it_was_spelt(project, start, commands):
    through_hooks(project, *commands)
    moved = picture(project.root)

    undone = project.undo(scope="turn")

    assert (undone["conflicts"], undone["gaps"], picture(project.root)) == ([], [], start)
    assert (project.redo()["conflicts"], picture(project.root)) == ([], moved)


@pytest.mark.parametrize(
    "command",
    [
        'mv .git "$(echo kept)"',
        'mv web/node_modules "$(echo kept)"',
        "perl -e 'rename q(.git), q(kept)'",
        "cp -r .git kept && rm -rf .git",
        "tar cf kept .git && rm -rf .git",
        "mv web/node_modules kept && ln -s ../kept web/node_modules",
    ],
)
def test_what_may_be_its_only_copy_stays(project, start, command):
    through_hooks(project, command)
    before = picture(project.root)

    assert "kept" in conflicts(project.undo())
    # A `.git` comes back from the store, and the copy may hold more than that does.
    assert picture(project.root).items() >= before.items()


def test_a_plain_removal_keeps_back_nothing_that_the_call_made(project, start):
    through_hooks(project, "rm -rf .git web/node_modules; mv web/app.js a; perl -e 'mkdir q(made)'")

    assert project.undo()["conflicts"] == [] and not (project.root / "made").exists()


@pytest.mark.parametrize(
    "commands",
    [
        ["mv web/node_modules kept && echo bad > kept/m/index.js"],
        ["echo bad > web/node_modules/m/index.js", "mv web/node_modules kept"],
    ],
)
def test_what_the_work_changed_inside_it_is_not_passed_over(project, start, commands):
    through_hooks(project, *commands)

    assert [*conflicts(project.undo(scope="turn"))] == ["web/node_modules"]


def test_a_copy_that_stays_in_an_unsaved_folder_is_named(project, start):
    project.snapshot({"lib/a": "a"})
    through_hooks(project, "mv lib web/node_modules/")

    [warning] = project.undo()["warnings"]

    assert "web/node_modules/lib" in warning and project.files()["lib/a"] == "a"

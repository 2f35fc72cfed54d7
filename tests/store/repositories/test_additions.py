"""What a call only added to git stays, unless asked for, and what it staged is unstaged."""

import pytest

from agent_time_machine.server.actions import plans, recording
from agent_time_machine.store.model.errors import StalePlan
from tests.store.repositories.shop import is_whole, rows

pytestmark = pytest.mark.slow


def test_a_commit_stays_and_git_takes_it_back_too(shop):
    was = shop.state()
    id = shop.call("git checkout -qb f; echo agent >> a; git commit -qam work; git tag t")
    refs = shop.text("for-each-ref")

    plan = shop.project.undo()

    assert is_whole(plan) and not rows(plan) and shop.text("for-each-ref") == refs
    assert "stays: f at" in plan["warnings"][0] and "--git" in plan["warnings"][0]
    assert shop.text("status", "--short") == " M a"
    assert is_whole(shop.project.undo(id, git=True)) and shop.state() == was


def test_a_bare_undo_of_a_commit_takes_nothing_older_in_its_place(shop):
    shop.call("echo agent >> a")
    was = shop.state()
    id = shop.call("git commit -qam work")

    assert f"tm undo {id} --git" in shop.project.tm("undo", "--yes", status=1).stderr
    assert shop.text("status", "--short") == ""
    shop.project.tm("undo", "--git", "--yes")
    assert shop.state() == was


def test_a_turn_goes_back_whole_with_git(shop):
    was = shop.state()
    shop.agent.prompt("try it on a branch")
    for command in ("git checkout -qb f", "echo 1 >> a", "git commit -qam 1", "git checkout feat"):
        shop.call(command)

    assert is_whole(shop.project.undo(scope="turn", git=True)) and shop.state() == was


def test_a_turns_commit_and_its_amendment_only_add(shop):
    shop.agent.prompt("commit it")
    shop.call("echo 1 >> a; git commit -qam 1")
    shop.call("git commit -q --amend -m better")

    assert not rows(shop.project.undo(scope="turn"))
    assert shop.text("log", "-1", "--format=%s") == "better"


def test_a_commit_that_others_build_on_is_a_conflict(shop):
    id = shop.call("echo agent > n; git add n; git commit -qm work")
    shop.by_hand("git commit -q --allow-empty -m mine")
    head = shop.text("rev-parse", "HEAD")

    plan = shop.project.undo(id, git=True)

    assert [one["path"] for one in plan["conflicts"]] == [".git/refs/heads/main"]
    assert shop.text("rev-parse", "HEAD") == head
    assert next(one for one in shop.snapshots() if one["id"] == id)["state"] == "partly undone"


def test_what_the_person_staged_stays_staged_even_in_the_same_file(shop):
    shop.by_hand("echo mine > m; git add m")
    id = shop.call("echo agent >> a; echo agent > n; git add a n")
    shop.by_hand("sed -i 's/^3$/mine/' a; git add a")

    assert is_whole(shop.project.undo(id))

    assert shop.text("status", "--short") == "M  a\nA  m"
    assert shop.text("show", ":a").split() == ["mine", *map(str, range(4, 13))]
    shop.assert_sound()


def test_naming_a_file_unstages_only_that(shop):
    id = shop.call("echo agent >> a; echo agent > n; git add a n; git branch -D feat")

    shop.project.undo(id, paths=["n"])

    assert shop.text("status", "--short") == "M  a" and "feat" not in shop.text("branch")
    assert is_whole(shop.project.undo()) and "feat" in shop.text("branch")


def test_an_edit_that_the_person_staged_is_said_to_stay_staged(shop):
    id = shop.call("echo agent >> a")
    shop.by_hand("git add a")

    assert shop.project.undo(id)["warnings"] == [
        "This work has been staged since, and stays staged: a."
    ]


def test_a_clone_goes_only_with_git_and_redo_brings_it_back(shop):
    shop.by_hand("git clone -q . ../lib")
    id = shop.call("git clone -q ../lib lib")

    assert is_whole(shop.project.undo(id, git=True)) and not (shop.folder / "lib").exists()
    assert is_whole(shop.project.redo()) and shop.text("-C", "lib", "status", "--short") == ""


@pytest.mark.parametrize("place", ["../w", "w"])
@pytest.mark.parametrize("more", [[], ["echo agent > PLACE/new"]])
def test_a_worktree_goes_with_git_and_redo_brings_it_back(shop, place, more):
    was, tree = shop.state(), shop.folder / place
    shop.agent.prompt("try it in a worktree")
    for command in ("git worktree add -q PLACE -b x", *more):
        shop.call(command.replace("PLACE", place))
    left = shop.state(), shop.text("-C", place, "status", "--short", "--branch")

    assert is_whole(shop.project.undo(scope="turn", git=True))

    assert shop.state() == was and not tree.exists()
    assert is_whole(shop.project.redo())
    assert (shop.state(), shop.text("-C", place, "status", "--short", "--branch")) == left


def test_a_worktree_with_someone_elses_work_goes_only_by_force(shop):
    id = shop.call("git worktree add -q ../w -b x")
    shop.by_hand("echo mine > ../w/notes")

    assert ".git/worktrees/w" in [
        one["path"] for one in shop.project.undo(id, git=True)["conflicts"]
    ]
    assert shop.text("-C", "../w", "status", "--short") == "?? notes"
    assert is_whole(shop.project.undo(id, git=True, force=True))
    assert not (shop.folder / "../w").exists()
    assert is_whole(shop.project.redo()) and shop.text("-C", "../w", "status", "-s") == "?? notes"


def test_a_repository_with_files_that_are_not_saved_is_never_removed(shop):
    id = shop.call("git init -q lib; echo notes > lib/.git/notes.txt")

    assert [gap["path"] for gap in shop.project.undo(id, git=True)["gaps"]] == ["lib/.git"]
    assert (shop.folder / "lib/.git/notes.txt").exists()


def test_a_branch_never_moves_under_a_later_checkout(shop):
    id = shop.call("git branch -f feat main")
    shop.by_hand("git worktree add -q ../w feat")

    assert [*rows(shop.project.undo(id))] == [".git/refs/heads/recovered-feat"]
    assert shop.text("-C", "../w", "status", "--short") == ""


def test_a_switch_that_cannot_go_back_keeps_its_files_and_gives_back_the_branch(shop):
    shop.by_hand("git checkout -q feat")
    id = shop.call("git checkout -q main && git branch -D feat")
    shop.by_hand("git commit -q --allow-empty -m mine")

    plan = shop.project.undo(id)

    assert {one["path"] for one in plan["conflicts"]} == {".git/HEAD", "g1", "g2"}
    assert shop.text("status", "--short") == "" and "feat" in shop.text("branch")


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
def test_a_running_gits_lock_is_respected(shop, lock):
    was = shop.state()
    shop.call("git reset --hard HEAD~")
    left = shop.state()
    (held := shop.folder / ".git" / lock).write_text("")

    assert str(held) in shop.project.tm("undo", "--yes", status=1).stderr

    held.unlink()
    assert shop.state() == left
    assert is_whole(shop.project.undo()) and shop.state() == was


@pytest.mark.parametrize("since", ["git commit -q --allow-empty -m mine", "git checkout -q feat"])
def test_a_plan_is_stale_once_git_has_moved(shop, since):
    shop.call("git reset -q --soft HEAD~; git reset -q")
    plan = plans.undo(shop.project.ctx, by_person=True)
    shop.by_hand(f"git stash -qu; {since}")
    left = shop.state()

    with pytest.raises(StalePlan):
        shop.project.apply(plan)

    assert shop.state() == left


def test_a_snapshot_does_not_call_a_saved_repository_unsaved(shop):
    gaps = recording.snapshot(shop.project.ctx, by_person=True)["gaps"]

    assert [gap["detail"] for gap in gaps if gap["path"] == ".git"] == [
        "only its reflogs and caches: git's own state is saved"
    ]


def test_a_copy_of_a_repositorys_files_is_whole_without_git(shop, tmp_path):
    shop.project.tm("restore", shop.project.snapshot(), "--to", tmp_path / "copy", "--yes")

    assert [*(tmp_path / "copy").iterdir()] and not (tmp_path / "copy/.git").exists()

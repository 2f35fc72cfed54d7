"""Git's state where it meets switches, moves, paths, shallow clones, credentials and forgetting."""

import pytest

from agent_time_machine.server.actions import plans
from tests.server.mcp.clients import YES, in_memory
from tests.store.repositories.shop import is_whole, rows
from tests.store.stock_git import git

pytestmark = pytest.mark.slow

PASSWORD = "hunter2pass"
CLONE = """git clone -q --bare . ../up; find . -mindepth 1 -delete
    git clone -q {} "file://$PWD/../up" .; echo mine > m; git add m; git commit -qm mine"""
UPSTREAM_MOVES_ON = """git clone -q ../up ../other; cd ../other
    for n in 1 2 3; do git commit -q --allow-empty -m $n; done; git push -q"""


def stored(project):
    """Every object of the project's store."""
    return git(project.ctx.workspace.objects.path, "cat-file", "--batch-all-objects", "--batch")


@pytest.mark.parametrize("also", ["true", "git reset --hard origin/main"])
def test_a_history_that_was_cut_short_comes_back_whole(shop, also):
    shop.by_hand(CLONE.format(""))
    was = shop.text("log", "--all", "--format=%H")
    shop.call(f"{also}; git fetch --depth 1")
    shop.collect_garbage()

    assert is_whole(shop.project.undo())

    assert shop.text("log", "--all", "--format=%H") == was
    shop.assert_sound()


def test_what_a_shallow_fetch_added_stays_cut_off(shop):
    shop.by_hand(f"{CLONE.format('--depth 1')}; {UPSTREAM_MOVES_ON}")
    mine = shop.text("rev-parse", "main")
    shop.call("git fetch --depth 1; git reset --hard origin/main")
    shop.collect_garbage()

    assert is_whole(shop.project.undo()) and shop.text("rev-parse", "main") == mine
    shop.assert_sound()


def test_a_stash_stays_if_a_file_of_its_does_not_come_back(shop):
    shop.project.write({".gitignore": "node_modules", "node_modules/m.js": "patched", "a": "mine"})
    shop.call("git stash -a")

    shop.project.undo()

    assert shop.project.files()["a"] == "mine"
    assert shop.text("show", "stash^3:node_modules/m.js") == "patched"


def test_a_stash_stays_if_only_dot_git_is_named(shop):
    shop.by_hand("echo mine > a")
    id = shop.call("git stash")

    assert "the stash" in shop.project.tm("undo", id, "--yes", "--", ".git", status=None).stdout
    assert shop.text("show", "stash:a") == "mine"


def test_a_stash_that_another_worktree_made_meanwhile_stays(shop):
    shop.by_hand("git worktree add -q ../w feat; echo theirs > ../w/a")
    with shop.agent.running("./generate.sh"):
        shop.by_hand("echo made > f1; git -C ../w stash -q")

    shop.project.undo()

    assert shop.project.files()["f1"] == "1\n" and shop.text("show", "stash:a") == "theirs"


@pytest.mark.parametrize(
    "commands",
    [
        ["git checkout -f feat"],
        ["git checkout -f feat", "git branch -D main"],
        ["git restore . && git switch feat", "echo agent > g1"],
        ["git stash", "git switch feat", "git reset --hard @~", "git switch -", "git stash drop"],
    ],
)
def test_a_turn_that_lost_work_goes_back_with_its_switches(shop, commands):
    shop.by_hand("echo mine >> f2")
    was = shop.state()
    shop.agent.prompt("tidy up")
    for command in commands:
        shop.call(command)
    shop.collect_garbage()

    shop.project.tm("undo", "--turn", "--yes")

    assert shop.state() == was


def test_a_reset_of_another_branch_puts_none_of_its_files_here(shop):
    shop.by_hand("git checkout -q feat")
    id = shop.call("git reset --hard HEAD~")
    shop.by_hand("git checkout -q main")
    was = shop.state()

    assert "That is on feat" in shop.project.tm("undo", id, "--yes", status=None).stderr
    assert shop.state() == was


def test_a_path_in_dot_git_means_only_that(shop):
    was, start = shop.state(), shop.project.snapshot()
    id = shop.call("git reset --hard HEAD~; git branch -D feat; git tag -d v1; git config a.b c")

    assert [*rows(shop.project.undo(id, paths=[".git/refs/heads/feat"]))] == [
        ".git/refs/heads/feat"
    ]
    assert [*rows(shop.project.restore(start, paths=[".git/config"]))] == [".git/config"]
    shop.project.tm("restore", start, "--yes", "--", ".git/refs/heads/typo", status=4)
    assert is_whole(shop.project.undo(id)) and shop.state() == was


def test_the_history_comes_back_though_a_new_repository_has_its_name(shop):
    refs = shop.text("for-each-ref")
    shop.call("mv .git old.git; git init -qb fresh; git add a; git commit -qm fresh")

    plan = shop.project.undo()

    assert shop.text("for-each-ref") == refs
    assert [one["path"] for one in plan["conflicts"]] == ["old.git"]
    assert git(shop.folder / "old.git", "for-each-ref").decode().strip() == refs


def test_a_reset_in_a_repository_that_is_moved_back_is_not_called_undone(shop):
    shop.by_hand("git clone -q . n")
    shop.call("mv n m; git -C m reset --hard HEAD~")

    assert [one["path"] for one in shop.project.undo()["conflicts"]] == ["n/.git"]


@pytest.mark.parametrize("is_taken", [False, True])
def test_a_worktree_that_a_script_moved_goes_back_with_all_its_files(shop, is_taken):
    shop.by_hand("git worktree add -q ../w feat; echo 'git worktree move ../w ../w2' > ../script")
    id = shop.call("sh ../script")
    shop.by_hand("echo mine > ../w2/notes" + "; mkdir ../w" * is_taken)
    assert shop.snapshots()[0]["git"] == [f"moved worktree w to {shop.folder.parent}/w2"]

    assert bool(shop.project.undo(id)["conflicts"]) == is_taken
    assert shop.text("-C", "../w2" if is_taken else "../w", "status", "--short") == "?? notes"
    assert "prunable" not in shop.text("worktree", "list")


def test_a_model_moves_no_worktree_that_is_out_of_its_reach(shop):
    shop.by_hand("git worktree add -q ../w feat; echo 'git worktree move ../w ../w2' > ../script")
    shop.call("sh ../script")
    persons = plans.undo(shop.project.ctx, by_person=True)

    with in_memory(shop.folder, answer=YES) as model:
        assert "tm approve" in model.error("apply", plan_id=persons["id"])
        assert [one["kind"] for one in model.call("undo")["conflicts"]] == ["out-of-reach"]
    assert (shop.folder / "../w2/a").exists()


@pytest.mark.parametrize("command", ["rm .git", "rm -rf .git PLACE", "rm .git; git init -q"])
@pytest.mark.parametrize("place", ["../real", "real"])
def test_a_dot_git_that_is_a_link_comes_back_as_one(shop, place, command):
    shop.by_hand(f"mv .git {place}; ln -s {place} .git")
    shop.project.snapshot()
    refs = shop.text("for-each-ref")
    shop.call(command.replace("PLACE", place))

    assert is_whole(shop.project.undo())

    assert str((shop.folder / ".git").readlink()) == place and shop.text("for-each-ref") == refs
    shop.assert_sound()
    assert is_whole(shop.project.redo()) and not (shop.folder / ".git").is_symlink()


def test_a_dot_git_that_a_script_made_a_link_is_a_folder_again(shop):
    shop.by_hand("echo 'mv .git ../real; ln -s ../real .git' > ../script")
    was = shop.state()
    shop.call("sh ../script")

    assert is_whole(shop.project.undo()) and shop.state() == was
    assert not (shop.folder / ".git").is_symlink()


def test_garbage_that_git_prunes_is_no_damage(shop):
    shop.call("echo once > n; git add n; git rm -qf n; git branch -D feat")

    assert not shop.call("git reflog expire --expire=now --all; git prune; true > /dev/null")
    status = shop.project.json("status")
    assert not status["warnings"]
    assert [gap["detail"].endswith("state is saved") for gap in status["gaps"]] == [True]


@pytest.mark.parametrize("command", ["cp -r .git .git.bak", "mv .git old", "cp .git/config saved"])
def test_a_copy_of_a_config_with_a_password_is_sealed(shop, command):
    shop.by_hand(f"git remote add up https://me:{PASSWORD}@example.invalid/shop")
    was = shop.state()
    shop.call(command)

    assert PASSWORD not in shop.project.tm("diff").stdout
    assert PASSWORD.encode() not in stored(shop.project)
    assert is_whole(shop.project.undo()) and shop.state() == was


def test_a_password_that_a_command_sets_in_the_config_is_not_stored(shop):
    shop.call(f"git config --local sendemail.smtppass {PASSWORD}")

    assert PASSWORD not in shop.project.tm("--json", "list").stdout
    assert PASSWORD.encode() not in stored(shop.project)


def test_spoilt_objects_are_mended_and_gits_spoilt_caches_go(shop):
    shop.by_hand("git gc -q")
    shop.call("find .git/objects -type f -exec sed -i 's/[PG]/x/g' {} +")

    assert is_whole(shop.project.undo())
    shop.assert_sound()


def test_a_stopped_patch_to_a_credential_is_sealed(shop):
    shop.by_hand(f"""git checkout -q feat; echo PW={PASSWORD} > .env; echo theirs > a; git add .
        git commit -qm env; git format-patch -1 --stdout > ../patch; git checkout -q main
        echo ours > a; git commit -qam ours; ! git am ../patch""")
    shop.call("git am --abort")

    assert PASSWORD.encode() not in stored(shop.project)
    assert is_whole(shop.project.undo())
    assert PASSWORD in shop.text("am", "--show-current-patch")


@pytest.mark.parametrize("path", [".git", "n", "n/.git"])
def test_forgetting_a_repository_erases_its_state(shop, path):
    folder = "." if path == ".git" else "n"
    shop.by_hand(f"git clone -q . n; git -C {folder} config my.note behind-the-clock")
    id = shop.call("git branch -D feat")
    assert b"behind-the-clock" in stored(shop.project)

    shop.project.tm("forget", path, "--yes")
    shop.call("echo more >> a")

    assert b"behind-the-clock" not in stored(shop.project)
    assert len([*(shop.project.home.path / "repositories").iterdir()]) == 1
    shop.project.tm("doctor")
    if folder == "n":
        assert [*rows(shop.project.undo(id))] == [".git/refs/heads/feat"]

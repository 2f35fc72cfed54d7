"""What a call destroyed in git comes back, even after git has collected its garbage."""

import shutil

import pytest

from tests.project import picture
from tests.sampling import slow
from tests.store.git.checkouts import Checkout
from tests.store.repositories.shop import Shop, is_whole, rows

STAGED = "echo staged >> a; echo new > n; git add .; echo unstaged >> a"
STASHES = "for n in 1 2 3; do echo $n >> a; git stash push -qm try$n; done"
SIDE = "git checkout -qb side HEAD~; echo side > s; git add .; git commit -qm side"
CLASH = "git checkout -qb side HEAD~; echo side > f3; git add .; git commit -qm side"
# A word that stands in the middle of a pack, which keeps its size and its last bytes.
PACKED_WORD = """git config core.compression 0; echo swordfish > w; git add w; git commit -qm w
    git gc -q"""
REMOTE = "git clone -q . ../up; git remote add up ../up; git fetch -q up"
NEW_PACK = "git repack -qd; echo 'ls .git/objects/pack/* | grep -vFf ../old | xargs rm' > ../s"


def script(text):
    """So that the command, `sh ../s`, names nothing."""
    return f"echo '{text}' > ../s"


def lose(name):
    return f'rm .git/objects/$(git rev-parse "{name}" | sed "s|..|&/|")'


CASES = [
    ("", "git branch -D feat"),
    (STAGED, "git reset --hard HEAD~2"),
    (STASHES, "git stash clear"),
    (STAGED, "rm -rf .git"),
    slow("git pack-refs --all", "git branch -D feat; git tag -d v1"),
    slow("git branch -u main feat", "git branch -D feat"),
    slow("", "git tag -f v1"),
    slow("", "git branch -f feat main"),
    slow("", "git branch -m main trunk"),
    slow("", "git branch -m feat feat/old"),
    slow("", "git update-ref -d refs/heads/main"),
    slow("", "git rev-parse HEAD~ > .git/refs/heads/feat"),
    slow(STASHES, "git stash drop 'stash@{1}'"),
    slow(STASHES, "git stash pop"),
    slow(STAGED, "git stash -u"),
    slow(STAGED, "git commit --amend -qm other"),
    slow(STAGED, "git reset --hard"),
    slow(STAGED, "git reset"),
    slow(STAGED, "git add -A"),
    slow(STAGED, "git rm -rf --cached ."),
    slow(STAGED, "git checkout -f feat"),
    slow(STAGED, "git checkout HEAD -- a"),
    slow("", "git reset --soft HEAD~"),
    slow("", "git mv a b"),
    slow(SIDE, "git rebase main"),
    slow(CLASH, "git rebase main"),
    slow(CLASH, "git merge main"),
    slow(CLASH, "git cherry-pick main"),
    slow(f"{CLASH}; ! git merge main; echo mended > f3", "git merge --abort"),
    slow(f"{CLASH}; ! git rebase main; echo mended > f3; git add f3", "git rebase --abort"),
    slow("git checkout -q feat", "git checkout main && git branch -D feat"),
    slow("git checkout -q --detach; git commit --allow-empty -qm loose", "git checkout main"),
    slow("", "git checkout --orphan x && git commit -qm x && git branch -D main"),
    slow(STASHES, "rm -rf .git && git init -qb main && git add . && git commit -qm start"),
    slow("", "rm -rf .git && git init -qb master && git add . && git commit -qm start"),
    slow("", "rm -rf .git && git init -q"),
    slow("", "rm -rf .git && git init -q --object-format=sha256"),
    slow("git gc -q", "rm -rf .git/objects"),
    slow("git gc -q", "rm -rf .git/objects/pack"),
    slow("", "rm -rf .git/objects/??"),
    slow("", "find .git/objects -type f -delete"),
    slow("", "find . -type f -exec sed -i s/x/y/g {} +"),
    slow("git gc -q; rm -r .git/logs", "find . -type f -exec sed -i s/a/b/g {} +"),
    slow(PACKED_WORD, "grep -rl swordfish . | xargs sed -i s/swordfish/SWORDFISH/"),
    slow("git worktree add -q ../w feat", "git worktree move ../w ../w2"),
    slow("git worktree add -q t/w feat", "git worktree move t/w t/w2"),
    slow(f"git worktree add -q ../w feat; {script('git worktree move ../w ../w2')}", "sh ../s"),
    slow(f"git worktree add -q t/w feat; {script('git worktree move t/w ../w')}", "sh ../s"),
    slow(f"git worktree add -q ../w feat; {script('mv ../w w; git worktree repair w')}", "sh ../s"),
    slow(script(lose("HEAD~2:f1")), "sh ../s"),
    slow(script(lose("feat~^{tree}")), "sh ../s"),
    slow(f"{STAGED}; {script(lose(':n'))}", "sh ../s"),
    slow(f"{STASHES}; {script(lose('stash@{2}:a'))}", "sh ../s"),
    slow(f"git gc -q; {SIDE}; git checkout -q main; {script(lose('side:s'))}", "sh ../s"),
    slow(
        f"git gc -q; ls .git/objects/pack/* > ../old; {SIDE}; git checkout -q main; {NEW_PACK}",
        "sh ../s",
    ),
    slow(REMOTE, "git remote rename up old"),
    slow(
        f"{REMOTE}; git remote set-head up main; git branch -u up/main", "git remote rename up a/b"
    ),
    slow(f"{REMOTE}; git -C ../up branch new", "git remote rename up old; git fetch -q old"),
    slow("", "rm -rf .git/*"),
    slow("", "rm -rf .git/refs"),
    slow(STAGED, "rm .git/index"),
    slow(STAGED, "truncate -s 70 .git/index"),
    slow("", "echo nonsense > .git/HEAD"),
    slow("", "echo nonsense > .git/refs/heads/feat"),
    slow("", "rm .git/HEAD"),
    slow("", "rm .git/config"),
    slow("", "mv .git .git.bak && git init -q && rm -rf .git.bak"),
    slow(REMOTE, "git remote remove up"),
    slow("", "git config user.email agent@example.invalid"),
    slow("git worktree add -q ../w feat", "rm -rf .git"),
    slow("echo 'rm -rf \"$PWD\"' > ../wipe", "sh ../wipe"),
]


@pytest.mark.parametrize(("before", "command"), CASES)
def test_undo_gives_the_repository_as_it_was_and_redo_as_the_call_left_it(shop, before, command):
    shop.by_hand(before)
    was = shop.state()
    shop.call(command)
    is_usable = (shop.folder / ".git/config").exists() and not shop.run("fsck").returncode
    is_usable = is_usable and not shop.run("status").returncode
    if is_usable:
        shop.collect_garbage()
        left = shop.state()

    assert is_whole(shop.project.undo())

    assert shop.state() == was
    shop.assert_sound()
    if is_usable:
        assert is_whole(shop.project.redo()) and shop.state() == left


@pytest.mark.slow
@pytest.mark.parametrize("command", ["git branch -D feat; git reset --hard HEAD~", "rm -rf .git"])
def test_sha_256(project, monkeypatch, command):
    shop = Shop(project, monkeypatch, "--object-format=sha256")
    shop.by_hand(f"{STASHES}; {STAGED}")
    was = shop.state()
    shop.call(f"{command}; git gc -q --prune=now")

    assert is_whole(project.undo()) and shop.state() == was
    shop.assert_sound()


def test_the_timeline_and_the_plan_say_what_it_is(shop):
    tip = shop.text("rev-parse", "--short=7", "feat")
    shop.call("git branch -D feat")

    assert shop.snapshots()[0]["git"] == ["deleted branch feat, 2 commits"]
    assert "deleted branch feat, 2 commits" in shop.project.tm("list").stdout
    said = shop.project.tm("undo", "--yes").stdout
    assert f".git/refs/heads/feat  branch feat at {tip}, 2 commits" in said
    assert [one["state"] for one in shop.snapshots() if one["call"]] == ["undone"]


def test_a_branch_that_has_moved_on_stays_and_the_lost_commits_get_a_new_one(shop):
    lost = shop.text("rev-parse", "main")
    shop.by_hand("git branch -D feat")
    id = shop.call("git reset --hard HEAD~")
    shop.by_hand("echo mine > m; git add .; git commit -qm mine")
    mine = shop.text("rev-parse", "main")
    shop.collect_garbage()

    plan = shop.project.undo(id)

    assert is_whole(plan) and "recovered-main" in plan["warnings"][0]
    assert shop.text("rev-parse", "main", "recovered-main").split() == [mine, lost]
    assert shop.text("diff", "--cached") == ""
    shop.assert_sound()


@pytest.mark.slow
def test_a_dropped_stash_goes_back_among_those_made_since(shop):
    shop.by_hand(STASHES)
    id = shop.call("git stash drop 'stash@{1}'")
    shop.by_hand("echo 4 >> a; git stash push -qm try4")

    assert rows(shop.project.undo(id)) == {".git/refs/stash": "1 stash back"}
    listed = shop.text("stash", "list", "--format=%gs").splitlines()
    assert listed == [f"On main: try{number}" for number in (4, 3, 2, 1)]


@pytest.mark.slow
def test_settings_made_since_stay(shop):
    shop.by_hand("git branch -u main feat")
    id = shop.call("git branch -D feat")
    shop.by_hand("git remote add up ../up")

    assert is_whole(shop.project.undo(id))
    assert shop.text("config", "branch.feat.merge") == "refs/heads/main"
    assert shop.text("remote") == "up"


@pytest.mark.slow
def test_hooks_come_back_as_they_were(shop):
    shop.by_hand("cd .git/hooks; echo 'exit 0' > pre-push; chmod 750 pre-push; ln -s ../../a x")
    shop.call("rm -rf .git/hooks")

    assert is_whole(shop.project.undo())
    hooks = shop.folder / ".git/hooks"
    assert (hooks / "pre-push").stat().st_mode & 0o777 == 0o750
    assert str((hooks / "x").readlink()) == "../../a"


@pytest.mark.slow
def test_a_force_push_is_not_taken_for_undone(shop):
    shop.by_hand("git clone -q --bare . ../up; git remote add up ../up; git fetch -q up")
    shop.by_hand("git branch -D feat")
    lost = shop.text("rev-parse", "up/feat")
    shop.call("git push -f up main:feat")

    plan = shop.project.undo()

    assert "No remote is touched" in plan["warnings"][0]
    assert shop.text("rev-parse", "recovered-up-feat") == lost
    assert shop.text("ls-remote", "up", "feat").startswith(shop.text("rev-parse", "up/feat"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    ["rm -rf lib", "rm -rf .git", "git -C lib branch -D spare", "git submodule deinit -f lib"],
)
@pytest.mark.parametrize("kind", ["submodule", "clone"])
def test_a_repository_inside(shop, kind, command):
    add = "git -c protocol.file.allow=always submodule add" if kind == "submodule" else "git clone"
    shop.by_hand(f"git clone -q . ../lib; {add} -q ../lib lib; git add .; git commit -qm lib")
    shop.by_hand("cd lib; git checkout -qb spare; git commit --allow-empty -qm own")
    shop.by_hand("cd lib; git checkout -q main; echo dirty >> a; git add a")
    shop.project.snapshot()
    questions = [("-C", "lib", one) for one in ("for-each-ref", "status", "fsck")]
    was = shop.state(), [shop.text(*one) for one in questions]

    if shop.call(command):
        assert is_whole(shop.project.undo())

    assert (shop.state(), [shop.text(*one) for one in questions]) == was


@pytest.mark.slow
@pytest.mark.parametrize("command", ["rm -rf .git", "git branch -D feat; git reset --hard HEAD~"])
def test_a_restore_brings_back_what_git_has_lost(shop, command):
    shop.by_hand(STAGED)
    was = shop.state()
    id = shop.call(command)

    assert is_whole(shop.project.restore(f"{id}^")) and shop.state() == was


@pytest.mark.slow
def test_a_restore_takes_no_commit_off_a_branch_unless_dot_git_is_named(shop):
    start, was = shop.project.snapshot(), shop.state()
    shop.call("echo more >> a; git commit -qam more")
    head = shop.text("rev-parse", "HEAD")

    assert not rows(shop.project.restore(start)) and shop.text("rev-parse", "HEAD") == head
    assert is_whole(shop.project.restore(start, paths=[".git"])) and shop.state() == was


@pytest.mark.slow
@pytest.mark.parametrize("seen", ["", ".git/refs,.git", ".git/refs/tags,a .git", "a,.git/hooks"])
def test_a_deleted_project_comes_back_with_its_repository_and_last_commit(shop, seen):
    """`seen` has the parts of the deletion that were recorded on the way."""
    for step in ("echo more >> a; git branch -D feat", "git commit -qam more"):
        shop.by_hand(step)
        shop.project.tm("undo", "last", "--dry-run")
    was = shop.state()
    for part in filter(None, seen.split(",")):
        shop.by_hand(f"rm -rf {part}")
        shop.project.tm("undo", "last", "--dry-run")
    shutil.rmtree(shop.folder)

    assert is_whole(shop.project.restore("last", ignored=True)) and shop.state() == was
    shop.assert_sound()


@pytest.mark.slow
@pytest.mark.parametrize("place", ["../w", "trees/w"])
@pytest.mark.parametrize(
    "command", ['w=PLACE; git worktree remove --force "$w"', "rm -rf PLACE; git worktree prune"]
)
def test_a_dirty_worktree_comes_back_as_a_working_one(shop, place, command):
    shop.by_hand(f"git worktree add -q {place} feat; cd {place}; {STAGED}; echo loose > untracked")
    tree = Checkout(shop.folder / place)
    was = picture(tree.folder), tree.git("status", "--porcelain=v2", "--branch"), shop.state()
    shop.call(command.replace("PLACE", place) + "; git branch -D feat")
    shop.collect_garbage()

    assert is_whole(shop.project.undo())

    now = picture(tree.folder), tree.git("status", "--porcelain=v2", "--branch"), shop.state()
    assert now == was
    tree.assert_sound()
    assert is_whole(shop.project.redo()) and "feat" not in shop.text("branch")
    assert not (tree.folder / "a").exists() and len(shop.text("worktree", "list").split("\n")) == 1

"""Git's state is recorded whoever changes it, and recording leaves git alone."""

import pytest

from agent_time_machine.server.actions.status import status
from tests.project import Project, picture
from tests.server.events.dialects import Claude
from tests.store.repositories.shop import Shop, is_whole
from tests.store.stock_git import git
from tests.store.upkeep.stores import assert_sound, prune
from tests.waiting import eventually

TOKEN = "k3y0fTheBu1ldServer"


def stamps(shop):
    paths = (shop.folder / ".git").rglob("*")
    return picture(shop.folder / ".git"), {path: path.stat().st_mtime_ns for path in paths}


def test_no_byte_changes_in_recording_or_in_the_undo_of_an_edit_that_is_committed(shop):
    id = shop.call("echo agent >> a")
    shop.by_hand("git commit -qam mine")
    was, head = stamps(shop), shop.text("rev-parse", "--short=7", "HEAD")

    [warning] = shop.project.undo(id)["warnings"]

    assert stamps(shop) == was and "agent" not in shop.project.files()["a"]
    assert f"already committed (HEAD is {head})" in warning
    commits = [one for one in shop.snapshots() if one["git"]]
    assert [(c["cause"], c["git"]) for c in commits] == [("outside", [f"committed {head} on main"])]


@pytest.mark.parametrize(
    "command",
    [
        "touch -d yesterday a; git status",
        pytest.param("git gc -q", marks=pytest.mark.slow),
        pytest.param(
            "git reset --hard; git update-index --index-version 4", marks=pytest.mark.slow
        ),
    ],
)
def test_what_only_tidies_git_makes_no_snapshot(shop, command):
    before = shop.snapshots()

    shop.call(command)
    shop.project.snapshot()

    assert shop.snapshots() == before


@pytest.mark.slow
def test_a_script_an_alias_and_a_call_from_another_project_are_seen(shop, tmp_path):
    shop.by_hand("git config alias.drop 'branch -D'; git branch b; git branch c")
    shop.by_hand("echo 'git branch -D b' > ../tidy")
    shop.call("git drop feat")
    shop.call("sh ../tidy")
    with Project(tmp_path / "other") as other:
        Claude(other).shell(f"git -C {shop.folder} branch -D c")

    calls = [one["git"] for one in shop.snapshots() if one["call"]]
    assert calls == [["deleted branch c"], ["deleted branch b"], ["deleted branch feat, 2 commits"]]


@pytest.mark.slow
def test_the_persons_commit_during_a_test_run_is_not_the_calls(shop):
    with shop.agent.running("pytest"):
        shop.by_hand("git commit -q --amend -m mine")

    assert [one["cause"] for one in shop.snapshots() if one["git"]] == ["outside"]


@pytest.mark.slow
def test_what_another_worktree_does_on_its_branch_is_no_news_here(shop):
    shop.by_hand("git worktree add -q ../w feat")
    shop.project.snapshot()
    before = shop.snapshots()

    with shop.agent.running("./anything"):
        shop.by_hand("cd ../w; echo more >> g1; git commit -qa --amend -m theirs")
    tip = shop.text("rev-parse", "feat")
    assert shop.snapshots() == before

    shop.call("git worktree remove ../w && git branch -D feat")
    shop.collect_garbage()
    plan = shop.project.undo()
    assert (plan["conflicts"], plan["gaps"]) == ([], []) and shop.text("rev-parse", "feat") == tip


@pytest.mark.slow
def test_the_recorder_saves_a_commit_that_changes_no_file(tmp_path, monkeypatch):
    with Project(tmp_path / "shop", recorder=True) as project:
        shop = Shop(project, monkeypatch)
        shop.by_hand("git commit -q --allow-empty -m empty")

        eventually(lambda: project.ctx.workspace.snapshots.latest().git_changes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "path"),
    [
        ("truncate -s 70 .git/index", ".git/index"),
        ("echo nonsense > .git/refs/heads/feat", ".git/refs/heads/feat"),
        ("echo nonsense > .git/packed-refs", ".git/packed-refs"),
        ("rm .git/HEAD", ".git/HEAD"),
        ("rm -rf .git/objects", ".git/objects"),
        ("rm -rf .git; mkdir .git", ".git/HEAD"),
        ("rm -rf .git; echo 'gitdir: ../nowhere' > .git", ".git"),
    ],
)
def test_a_damaged_repository_is_a_named_gap_and_files_are_still_recorded(shop, damage, path):
    shop.by_hand(damage)
    files = shop.project.files()
    shop.call("echo agent >> a")
    was = picture(shop.folder / ".git")

    gaps = {gap["path"]: gap["reason"] for gap in status(shop.project.ctx)["gaps"]}

    assert gaps[path] == "git-damaged" and path in shop.project.tm().stdout
    assert is_whole(shop.project.undo()) and shop.project.files() == files
    assert picture(shop.folder / ".git") == was


@pytest.mark.slow
@pytest.mark.parametrize("vault", ["true", "false"])
def test_a_token_in_the_config_is_never_stored_in_the_clear(shop, vault):
    shop.project.configure(f"vault = {vault}")
    shop.by_hand(f"git remote add up https://ci:{TOKEN}@example.invalid/shop")
    refs = shop.text("for-each-ref")
    shop.call("rm -rf .git")

    plan = shop.project.undo()

    assert shop.text("for-each-ref") == refs
    if vault == "true":
        assert is_whole(plan) and TOKEN in shop.text("remote", "get-url", "up")
    else:
        assert [gap["path"] for gap in plan["gaps"]] == [".git/config"]
    prune(shop.project)
    store = shop.project.ctx.workspace.objects.path
    assert TOKEN.encode() not in git(store, "cat-file", "--batch-all-objects", "--batch")
    stored = (path for path in shop.project.home.path.rglob("*") if path.is_file())
    assert not any(TOKEN.encode() in path.read_bytes() for path in stored)


@pytest.mark.slow
def test_none_of_it_is_pushed(shop, tmp_path):
    shop.by_hand("git config user.name 'Kept At Home'; git branch unspoken; git branch -D unspoken")
    shop.by_hand("git branch also-unspoken")
    shop.call("echo agent >> a")
    git(tmp_path, "init", "-q", "--bare", "remote")

    shop.project.tm("push", str(tmp_path / "remote"))

    sent = git(tmp_path / "remote", "cat-file", "--batch-all-objects", "--batch")
    assert b"agent" in sent and b"unspoken" not in sent and b"Kept At Home" not in sent


@pytest.mark.slow
def test_pruning_keeps_the_states_and_stock_git_reads_the_store(shop):
    was = shop.state()
    id = shop.call("git reset --hard HEAD~; git branch -D feat")
    prune(shop.project)
    store = shop.project.ctx.workspace.objects.path

    assert b"files/f3" in git(store, "show", "--stat", f"refs/time-machine/{id}")
    assert_sound(shop.project)
    assert is_whole(shop.project.undo()) and shop.state() == was


@pytest.mark.slow
def test_an_excluded_dot_git_is_not_read(shop):
    shop.project.configure('exclude = [".git"]')
    shop.project.snapshot()

    assert shop.call("git branch -D feat") is None

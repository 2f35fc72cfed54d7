import os
import random
import shutil

import pytest

from agent_time_machine.store.git.repository import Repository, checkout_kind
from agent_time_machine.store.git.settings import Settings
from agent_time_machine.store.model.timeline import Position
from tests.store.stock_git import git, run_git


def commit(folder, *names, text="text"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "checkout: moving from a to b")
    return git(folder, "rev-parse", "HEAD").decode().strip()


def create(folder, *options):
    folder.mkdir()
    git(folder, "init", "-qb", "main", *options)
    return folder


@pytest.fixture
def shop(tmp_path):
    """On main, with a branch feat/tax that has gone its own way."""
    folder = create(tmp_path / "shop")
    commit(folder, "cart.py")
    git(folder, "checkout", "-qb", "feat/tax")
    commit(folder, "tax.py")
    git(folder, "checkout", "-q", "main")
    commit(folder, "price.py")
    return folder


def divider(folder, *commands):
    repository = Repository.at(bytes(folder))
    old = repository.position()
    for command in commands:
        git(folder, *command.split())
    return repository.moved_since(old, repository.position())


def tracked(folder):
    found = Repository.at(bytes(folder)).tracked()
    return {parent: set(names[1:-1].split(b"/")) for parent, names in found.items()}


def listed_by_git(folder):
    folders = {}
    for path in git(folder, "ls-files", "-z").split(b"\0")[:-1]:
        parts = path.split(b"/")
        for depth, name in enumerate(parts):
            folders.setdefault(b"/".join(parts[:depth]), set()).add(name)
    return folders


def test_each_kind_of_checkout_is_told_apart(tmp_path, shop):
    git(shop, "worktree", "add", "-q", "../linked")
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", str(shop), "worktrees/lib")
    apart = create(tmp_path / "apart", "--separate-git-dir", str(tmp_path / "apart.git"))

    assert checkout_kind(bytes(shop)) == checkout_kind(bytes(apart)) == "main"
    assert checkout_kind(bytes(shop / "worktrees/lib")) == "submodule"
    assert checkout_kind(bytes(tmp_path / "linked")) == "worktree"
    assert checkout_kind(bytes(tmp_path)) is Repository.at(bytes(tmp_path)) is None

    shutil.rmtree(shop)
    assert checkout_kind(bytes(tmp_path / "linked")) == "worktree"


def test_the_position_follows_unborn_loose_packed_and_detached_heads(tmp_path):
    folder = create(tmp_path / "new")
    repository = Repository.at(bytes(folder))
    assert repository.position() == Position("main", "", 0)

    for name in "ab":
        head = commit(folder, name)
        assert repository.position()[:2] == ("main", head)
        git(folder, "pack-refs", "--all")
        assert repository.position()[:2] == ("main", head)

    git(folder, "checkout", "-q", "--detach")
    assert repository.position() == Position("", head, (folder / ".git/logs/HEAD").stat().st_size)


def test_a_worktree_has_its_own_head_and_index(tmp_path, shop):
    git(shop, "worktree", "add", "-q", "../linked", "feat/tax")
    linked = Repository.at(bytes(tmp_path / "linked"))

    assert linked.position()[:2] == ("feat/tax", git(shop, "rev-parse", "feat/tax").decode()[:40])
    assert linked.tracked() == {b"": b"/cart.py/tax.py/"}


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (["checkout feat/tax"], "main → feat/tax"),
        (["switch feat/tax", "commit --allow-empty -m x"], "main → feat/tax"),
        (["pull --no-rebase --no-edit . feat/tax"], "pull on main"),
        (["pull --rebase . feat/tax"], "pull on main"),
        (["rebase feat/tax"], "rebase on main"),
        (["merge --no-edit feat/tax"], "merge on main"),
        (["commit --allow-empty -m pull"], ""),
        (["commit --amend -m rebase"], ""),
        (["reset --hard HEAD^"], ""),
        (["rm cart.py", "stash"], ""),
        (["checkout -b new"], ""),
        (["checkout -b new", "commit --allow-empty -m x"], ""),
        (["checkout feat/tax", "checkout main", "commit --allow-empty -m x"], ""),
    ],
)
def test_only_bringing_in_other_commits_makes_a_divider(shop, commands, expected):
    assert divider(shop, *commands) == expected


def test_a_detached_head_is_named_by_its_commit(shop):
    parent = git(shop, "rev-parse", "HEAD^").decode()[:7]

    assert divider(shop, "checkout HEAD^") == f"main → {parent}"


def test_a_rebase_that_stops_on_a_conflict_keeps_its_branchs_name(shop):
    commit(shop, "tax.py", text="another")
    repository = Repository.at(bytes(shop))
    old = repository.position()

    assert run_git(shop, "rebase", "feat/tax").returncode == 1
    assert repository.moved_since(old, repository.position()) == "rebase on main"
    assert divider(shop, "rebase --abort") == "rebase on main"


def test_without_a_reflog_only_a_switch_makes_a_divider(shop):
    git(shop, "config", "core.logAllRefUpdates", "false")
    shutil.rmtree(shop / ".git/logs")

    assert divider(shop, "commit --allow-empty -m x") == ""
    assert divider(shop, "checkout -b new") == ""
    assert divider(shop, "checkout feat/tax") == "new → feat/tax"


def test_a_repository_is_busy_while_its_index_is_locked(shop):
    repository = Repository.at(bytes(shop))
    assert not repository.busy()

    (shop / ".git/index.lock").touch()
    assert repository.busy()


@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
@pytest.mark.parametrize("version", ["2", "4"])
@pytest.mark.parametrize("split", ["--no-split-index", "--split-index"])
def test_tracked_names_match_git_in_every_index_format(tmp_path, hashing, version, split):
    folder = create(tmp_path / "repo", f"--object-format={hashing}")
    many = [f"many/{number}" for number in range(200)]
    head = commit(folder, "a/b/c/deep", "a/b.txt", "l" * 200, "new\nline", "z/é", "gone", *many)
    git(folder, "config", "splitIndex.maxPercentChange", "100")
    git(folder, "update-index", "--index-version", version, split)
    git(folder, "rm", "-qr", "gone", "many")
    (folder / "a/b.txt").write_text("changed")
    (folder / "later").touch()
    git(folder, "add", "a/b.txt")
    assert tracked(folder) == listed_by_git(folder)

    git(folder, "add", "--intent-to-add", "later")  # takes version 2 to 3
    assert tracked(folder) == listed_by_git(folder)
    assert Repository.at(bytes(folder)).position().head == head


def test_a_sparse_index_names_the_folders_that_it_left_out(shop):
    commit(shop, "in/a", "out/deep/b")
    git(shop, "sparse-checkout", "set", "--cone", "--sparse-index", "in")

    assert tracked(shop)[b""] == {b"cart.py", b"price.py", b"in", b"out"}
    assert tracked(shop)[b"in"] == {b"a"}


def test_a_damaged_repository_never_raises(shop):
    rng = random.Random(0)
    git(shop, "pack-refs", "--all")
    git(shop, "update-index", "--index-version", "4", "--split-index")
    git(shop, "config", "core.excludesFile", "mine")
    for name in ["HEAD", "index", "config", "packed-refs", "logs/HEAD", "commondir"]:
        file = shop / ".git" / name
        sound = file.read_bytes() if file.exists() else b"."
        for _ in range(100):
            cut = rng.randrange(len(sound))
            file.write_bytes(sound[:cut] + rng.randbytes(3) + rng.choice([b"", sound[cut + 3 :]]))
            repository = Repository.at(bytes(shop))
            assert isinstance(repository.tracked(), dict)
            assert Settings(b"/none", b"/none", repository).ignoring(bytes(shop)).files
            assert isinstance(
                repository.moved_since(Position("a", "b"), repository.position()), str
            )
        file.write_bytes(sound)


def test_a_head_that_cannot_be_read_is_no_position(shop):
    (shop / ".git/HEAD").write_text("ref: refs/heads/.invalid\n")  # as reftable leaves it
    assert Repository.at(bytes(shop)).position() == Position()

    (shop / ".git/HEAD").unlink()
    os.mkfifo(shop / ".git/HEAD")
    assert Repository.at(bytes(shop)).position()[:2] == ("", "")

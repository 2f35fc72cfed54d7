"""What git has dropped comes back, and `git fsck` agrees."""

import os
import shutil

import pytest

from agent_time_machine.store.kept import bringing_back
from agent_time_machine.store.model.errors import Damaged
from tests.store.kept.repositories import Repo, add_lfs, forbid_links
from tests.store.stock_git import git

TEXT = b"".join(b"line %d\n" % number for number in range(2000))


def test_a_deleted_branch_tag_and_staged_file_outlive_gc(any_repo):
    repo = any_repo
    repo.commit({"a/b/one": TEXT, "two": b"2"})
    repo.git("checkout", "-qb", "feat")
    repo.commit({"a/b/one": TEXT + b"more"})
    repo.commit({"a/b/one": TEXT + b"more still"})
    repo.gc()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 2 * repo.pool.hash_size},sub")
    repo.git("commit", "-qm", "a submodule")
    repo.git("tag", "-am", "release", "v1")
    tag, staged = repo.git("rev-parse", "v1"), repo.git("hash-object", "-w", "--stdin", stdin=b"s")
    before = repo.state()
    assert repo.keep()
    repo.bring_back(tag, staged)
    assert repo.state() == before

    repo.git("checkout", "-q", "main")
    repo.git("branch", "-D", "feat")
    repo.git("tag", "-d", "v1")
    repo.gc()
    assert not repo.has(tag)
    assert repo.missing(tag, staged, unknown := b"e" * len(tag)) == [unknown]
    repo.bring_back(tag, staged)
    assert len(repo.packs()) == 2
    before = repo.state()
    repo.bring_back(tag, staged)
    assert repo.state() == before
    repo.assert_whole(tag, staged)


@pytest.mark.parametrize("linked", [True, False])
@pytest.mark.slow
def test_a_deleted_repository_gets_its_packs_and_lfs_objects_whole(any_repo, linked, monkeypatch):
    repo = any_repo
    if not linked:
        forbid_links(monkeypatch)
    repo.line(20)
    tip, packs, video = repo.commit({"new": b"n"}), repo.packs(), add_lfs(repo, b"video")[0]
    assert repo.keep()
    shutil.rmtree(repo.root / ".git")
    assert repo.missing(tip) == []
    repo.bring_back(tip)
    repo.init()
    assert (repo.packs(), video.read_bytes()) == (packs, b"video")
    repo.assert_whole(tip)


@pytest.mark.slow
def test_a_lost_commit_brings_the_lfs_object_that_it_points_to(repo):
    repo.commit({"a": b"a"})
    (video, pointer), (other, _) = add_lfs(repo, b"video"), add_lfs(repo, b"other")
    tip = repo.commit({"video": pointer})
    repo.keep()
    repo.git("reset", "-q", "--hard", "HEAD^")
    shutil.rmtree(repo.root / ".git/lfs")
    repo.bring_back(tip)
    assert (video.read_bytes(), other.exists()) == (b"video", False)


@pytest.mark.slow
def test_a_long_history_is_not_walked_because_one_commit_was_made_since(repo, monkeypatch):
    monkeypatch.setattr(bringing_back, "MOST_PICKED_COMMITS", 10)
    tip, packs = repo.line(30)[-1], repo.packs()
    repo.keep()
    repo.start_again()
    repo.commit({"a": b"a"})
    repo.bring_back(tip)
    assert repo.packs() == packs
    repo.assert_whole(tip)


def test_a_commit_that_is_present_is_not_taken_to_have_its_ancestors(repo):
    repo.commit({"a": b"0"})
    middle, tip = repo.commit({"a": b"1"}), repo.commit({"a": b"2"})
    repo.keep()
    repo.git("reset", "-q", "--hard", "HEAD~2")
    os.unlink(repo.objects / middle[:2].decode() / middle[2:].decode())
    repo.bring_back(tip)
    repo.assert_whole(tip)


@pytest.mark.slow
def test_refs_that_outlived_the_packs_are_not_trusted(repo):
    repo.line(5)
    tip = repo.commit({"a": b"a"})
    repo.keep()
    shutil.rmtree(repo.objects / "pack")
    repo.bring_back(tip)
    repo.assert_whole(tip)


def test_what_cannot_come_back_whole_is_named_and_nothing_is_written(repo):
    repo.commit({"a": b"0"})
    good, bad = repo.commit({"a": b"1"}), repo.commit({"d/b": b"2"})
    child, blob = repo.commit({"a": b"3"}), repo.git("rev-parse", "HEAD:d/b").decode()
    repo.keep()
    repo.git("reset", "-q", "--hard", "HEAD~3")
    repo.gc()
    os.unlink(repo.pool.path / blob[:2] / blob[2:])
    assert repo.missing(good, bad, child) == [bad, child]
    before = repo.state()
    with pytest.raises(Damaged):
        repo.bring_back(good, child)
    assert repo.state() == before


def clone(tmp_path, origin, *options):
    origin.git("config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--template=", *options, "clone")
    return Repo(tmp_path / "clone")


@pytest.mark.slow
def test_a_shallow_clone_lacks_ancestors_by_right(tmp_path, repo):
    repo.line(6)
    copy = clone(tmp_path, repo, "--depth=2", f"file://{repo.root}")
    tip, cut = copy.git("rev-parse", "HEAD"), (copy.root / ".git/shallow").read_bytes()
    copy.keep()
    copy.start_again()
    copy.commit({"a": b"a"})
    assert (copy.missing(tip), copy.missing(tip, shallow=cut.split())) == ([tip], [])
    copy.bring_back(tip, shallow=cut.split())
    (copy.root / ".git/shallow").write_bytes(cut)
    copy.assert_whole(tip)


@pytest.mark.slow
def test_history_that_a_shallow_fetch_cut_off_comes_back(tmp_path, repo):
    tip = repo.line(6)[-1]
    copy = clone(tmp_path, repo, f"file://{repo.root}")
    copy.keep()
    copy.git("fetch", "-q", "--depth=1")
    copy.gc()
    copy.bring_back(tip)
    (copy.root / ".git/shallow").unlink()
    copy.assert_whole(tip)


@pytest.mark.slow
def test_a_partial_clone_lacks_blobs_by_right(tmp_path, repo):
    tip = repo.line(6)[-1]
    blob = repo.git("rev-parse", "HEAD:d0/f0")
    copy = clone(tmp_path, repo, "--filter=blob:none", "--no-checkout", f"file://{repo.root}")
    config = (copy.root / ".git/config").read_bytes()
    copy.keep()
    copy.start_again()
    copy.commit({"a": b"a"})
    assert copy.missing(tip, blob, b"e" * 40) == [b"e" * 40]
    copy.bring_back(tip, blob)
    (copy.root / ".git/config").write_bytes(config)
    shutil.rmtree(repo.root)
    copy.assert_whole(tip)


@pytest.mark.slow
def test_what_an_alternate_lent_outlives_the_lender(tmp_path, repo):
    tip = repo.line(4)[-1]
    copy = clone(tmp_path, repo, "--shared", str(repo.root))
    copy.keep()
    shutil.rmtree(repo.root)
    copy.bring_back(tip)
    (copy.objects / "info/alternates").unlink()
    copy.assert_whole(tip)
